use ccam_protocol::{Listed, ask, request};

use super::LaneArg;
use crate::context::Context;
use crate::render::{Ui, lane, message};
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
        cx.run(ask::show(request::Show { lane: self.target.lane, brief: false }), print)
    }
}

fn print(ui: &mut Ui, listed: Listed) {
    ui.out.lines(lane::details(&listed, ui.now));
    ui.err.lines(message::half_done(&listed));
    ui.err
        .lines(listed.git_error.iter().flat_map(|cause| message::warning(&format!("cannot count its work: {cause}"))));
}
