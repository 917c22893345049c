use ccam_protocol::{Lane, ask};

use super::LaneArg;
use crate::context::Context;
use crate::render::{Ui, lane};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl clear fix-login";

/// Empty a lane's stage and notes, and mark it idle
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(ask::clear(self.target.into()), print)
    }
}

fn print(ui: &mut Ui, cleared: Lane) {
    ui.out.line(lane::did("Cleared", cleared.id, &cleared.slug));
}
