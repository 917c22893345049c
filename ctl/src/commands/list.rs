use ccam_protocol::{Listed, ask, request};

use crate::context::Context;
use crate::render::{Line, Ui, lane, message};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl list
  ccamctl list --git --json";

/// List the lanes
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Also show the state of each lane's work, its conflicts and tests, and count its dirty files (~), untracked files
    /// (+) and unpushed commits (↑)
    #[arg(long)]
    git: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(ask::list(request::List { git: self.git }), print)
    }
}

fn print(ui: &mut Ui, lanes: Vec<Listed>) {
    if lanes.is_empty() {
        return ui.err.line(Line::from("No lanes yet. In a git repository, run: ccamctl add \"Fix login\""));
    }
    ui.out.lines(lane::table(&lanes, ui.out.width()));
    for listed in &lanes {
        ui.err.lines(message::half_done(listed));
        if let Some(cause) = &listed.git_error {
            ui.err.lines(message::warning(&format!("cannot count the work in lane {}: {cause}", listed.lane.id)));
        }
    }
}
