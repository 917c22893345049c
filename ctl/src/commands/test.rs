use ccam_protocol::{ask, request};

use super::arguments::LaneArgs;
use crate::context::Context;
use crate::render::batch;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl test
  ccamctl test fix-login new-header
  ccamctl test --all";

/// Run the profile's test hook, and remember the result for the lane's present content
///
/// At most LANE_JOBS runs go at once, over all lanes. `install` runs first if its inputs have changed.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    targets: LaneArgs,
    /// Test every lane
    #[arg(long, conflicts_with = "lanes")]
    all: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(ask::test(request::Lanes { lanes: self.targets.lanes, all: self.all }), batch::print)
    }
}
