use ccam_protocol::{Runtime, ask};

use super::LaneArg;
use crate::context::Context;
use crate::render::{Ui, runtime};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl runtime fix-login";

/// Show a lane's services, ports and last error, as they are now
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(ask::runtime(self.target.into()), print)
    }
}

fn print(ui: &mut Ui, stack: Runtime) {
    ui.out.lines(runtime::report(&stack, ui.out.width(), ui.now));
}
