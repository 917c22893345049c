use ccam_protocol::{Reply, Request};

use super::LaneArg;
use crate::Result;
use crate::context::Context;
use crate::render::Ui;

const EXAMPLES: &str = "\
Examples:
  ccamctl path 3
  cd \"$(ccamctl path fix-login)\"";

/// Print a lane's directory
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(Request::Path(self.target.into()), print)
    }
}

fn print(ui: &mut Ui, reply: Reply) {
    let Reply::Path { path } = reply else { return };
    ui.out.path(&path);
}
