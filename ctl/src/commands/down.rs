use ccam_protocol::{Stopped, ask, request};

use super::LaneArg;
use crate::context::Context;
use crate::render::{Line, Ui, lane};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl down fix-login
  ccamctl down --all";

/// Stop a lane's stack
///
/// Runs the `stop` hook, then ends every process that the lane's boot started, and no other.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    /// Stop the stack of every lane
    #[arg(long, conflicts_with = "lane")]
    all: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(ask::down(request::Down { lane: self.target.lane, all: self.all }), print)
    }
}

fn print(ui: &mut Ui, lanes: Vec<Stopped>) {
    if !lanes.iter().any(|stopped| stopped.was_running) {
        ui.out.line(Line::from("Nothing was running."));
    }
    for stopped in &lanes {
        ui.out.lines(stopped.was_running.then(|| lane::did("Stopped", stopped.lane, &stopped.slug)));
        ui.notices(&stopped.notices);
    }
}
