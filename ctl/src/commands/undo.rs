use ccam_protocol::ask::{self, Undone};
use ccam_protocol::{Code, Details, Error, Force, Request, UndoId, request};
use clap::builder::NonEmptyStringValueParser;

use crate::context::Context;
use crate::render::{Line, Ui, batch, lane, message, records};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl undo
  ccamctl undo u7
  ccamctl undo --list";

/// Take back a reset, a remove, a sync, a merge or an `add --take`
///
/// Newer work that is in the way is saved first. Prints the lane's path.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A record's id, or a lane's slug for its latest [default: the newest record]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    record: Option<String>,
    /// List the records, newest first
    #[arg(long, conflicts_with = "record")]
    list: bool,
    /// Go on although another agent session is live in the lane
    #[arg(long, conflicts_with = "list")]
    force: bool,
    /// Do not ask before displacing unpushed commits, taking back a merge, or taking another lane's record
    #[arg(long, short, conflicts_with = "list")]
    yes: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let force = if self.force { Force::all() } else { Force::default() };
        let request = request::Undo { record: self.record, list: self.list, force, confirm: self.yes };
        let ask = ask::undo(request.clone());
        let reply = match cx.call(ask.request.clone()) {
            Err(refusal) if refusal.code == Code::Confirm => {
                let record = Some(agree(cx, refusal)?.to_string());
                cx.call(Request::Undo(request::Undo { record, confirm: true, ..request }))?
            }
            outcome => outcome?,
        };
        crate::shell::enter(cx, &ask, reply, print)
    }
}

/// The record that the user agreed to restore.
fn agree(cx: &mut Context, refusal: Error) -> Result<UndoId> {
    let Some(Details::Records { records }) = refusal.details.as_deref().filter(|_| cx.ui.can_ask()) else {
        return Err(refusal.hint("add --yes, or name another record; `ccamctl undo --list` shows them"));
    };
    cx.ui.err.lines(message::warning(&refusal.message));
    cx.ui.err.lines(records::table(records, cx.ui.now).lines(cx.ui.err.width()));
    let agreed = records.first().filter(|_| cx.ui.ask(Line::from("Restore it?")));
    agreed.map(|record| record.id).ok_or_else(|| Error::new(Code::Confirm, "not confirmed, so nothing was changed"))
}

fn print(ui: &mut Ui, answer: Undone) {
    match answer {
        Undone::List(all) if all.is_empty() => ui.err.line(Line::from("Nothing to undo.")),
        Undone::List(all) => ui.out.lines(records::table(&all, ui.now).lines(ui.out.width())),
        Undone::Take(outcomes) => batch::print(ui, outcomes),
        Undone::Lane(prepared) => {
            ui.err.line(lane::prepared("Restored", &prepared));
            ui.err.lines(prepared.saved.map(records::saved_first));
            ui.notices(&prepared.notices);
            ui.out.path(&prepared.lane.cwd);
        }
    }
}
