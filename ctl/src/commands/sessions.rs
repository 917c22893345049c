use ccam_protocol::{Session, ask};

use super::LaneArg;
use crate::context::Context;
use crate::render::{Line, Ui, history};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl sessions fix-login
  ccamctl sessions --json";

/// List a lane's agent sessions, newest first, and their tokens by model
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(ask::sessions(self.target.into()), print)
    }
}

fn print(ui: &mut Ui, sessions: Vec<Session>) {
    if sessions.is_empty() {
        return ui.err.line(Line::from("No sessions in this lane. To record them, run: ccamctl agent install claude"));
    }
    ui.out.lines(history::sessions(&sessions, ui.out.width(), ui.now));
}
