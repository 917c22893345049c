use ccam_protocol::{Force, Reply, Request, request};
use clap::builder::NonEmptyStringValueParser;

use crate::context::Context;
use crate::render::{Line, Ui, lane, records};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl undo
  ccamctl undo u7
  ccamctl undo --list";

/// Bring back what a reset or remove discarded
///
/// Newer work that is in the way is saved first. Prints the lane's path.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A record's id, or a lane's slug for its latest [default: the current lane's latest, else the only record]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    record: Option<String>,
    /// List the records, newest first
    #[arg(long, conflicts_with = "record")]
    list: bool,
    /// Go on although another agent session is live in the lane
    #[arg(long, conflicts_with = "list")]
    force: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let force = if self.force { Force::all() } else { Force::default() };
        crate::shell::run_and_enter(
            cx,
            Request::Undo(request::Undo { record: self.record, list: self.list, force }),
            print,
        )
    }
}

fn print(ui: &mut Ui, reply: Reply) {
    match reply {
        Reply::Records(all) if all.is_empty() => ui.err.line(Line::from("Nothing to undo.")),
        Reply::Records(all) => ui.out.lines(records::table(&all, ui.now).lines(ui.out.width())),
        Reply::Prepared(prepared) => {
            ui.err.line(lane::prepared("Restored", &prepared));
            ui.err.lines(prepared.saved.map(records::saved_first));
            ui.notices(&prepared.notices);
            ui.out.path(&prepared.lane.cwd);
        }
        _ => {}
    }
}
