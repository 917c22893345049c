use ccam_protocol::{Code, Error};

use crate::context::Context;
use crate::dash;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl dash";

/// Watch and manage every lane in a live dashboard
///
/// Press ? there for the keys, and q to leave.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        if !cx.ui.can_take_screen() {
            return Err(Error::new(Code::Usage, "the dashboard needs a terminal, and has no JSON form")
                .hint("in a script, use `ccamctl list --git` and `ccamctl events`"));
        }
        dash::run(cx)
    }
}
