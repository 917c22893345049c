use ccam_protocol::{Reply, Request};

use super::LaneArg;
use crate::context::Context;
use crate::render::{Ui, lane};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl show fix-login";

/// Show one lane in full
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(Request::Show(self.target.into()), print)
    }
}

fn print(ui: &mut Ui, reply: Reply) {
    let Reply::Show(listed) = reply else { return };
    ui.out.lines(lane::details(&listed, ui.now));
    ui.err.lines(lane::problem(&listed));
}
