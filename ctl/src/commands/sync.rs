use ccam_protocol::{ask, request};

use super::arguments::LaneArgs;
use crate::context::Context;
use crate::render::batch;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl sync fix-login
  ccamctl sync --all";

/// Fetch, and rebase lanes on their base
///
/// Uncommitted work is carried over. A lane that would conflict, or has an agent at work, is left exactly as it was. A
/// branch that was pushed is merged with its base instead. `undo` takes a sync back.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    targets: LaneArgs,
    /// Sync every managed lane
    #[arg(long, conflicts_with = "lanes")]
    all: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(ask::sync(request::Lanes { lanes: self.targets.lanes, all: self.all }), batch::print)
    }
}
