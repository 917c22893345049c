use ccam_protocol::ask::{self, Removed};
use ccam_protocol::{Discarded, request};

use super::{Consent, LaneArg};
use crate::confirm;
use crate::context::Context;
use crate::render::{Ui, batch, preflight, runtime};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl remove fix-login
  ccamctl remove --merged
  ccamctl remove 3 --yes --force=unpushed-commits";

/// Take away a lane, its worktree and the branch that was made for it
///
/// All that it discards is counted and saved first, and `undo` brings it back.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    /// Fetch, and remove every lane whose work has been merged
    #[arg(long, conflicts_with = "lane")]
    merged: bool,
    #[command(flatten)]
    pub consent: Consent,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let Self { target: LaneArg { lane }, merged, consent } = self;
        let force = consent.force();
        let request = |confirm, expect| {
            ask::remove(request::Remove { lane: lane.clone(), merged, confirm, force: force.clone(), expect })
        };
        confirm::run(cx, consent.yes, consent.expect, request, print_any)
    }
}

pub(super) fn print_any(ui: &mut Ui, answer: Removed) {
    match answer {
        Removed::Lane(discarded) => print(ui, *discarded),
        Removed::Merged(outcomes) if outcomes.lanes.is_empty() => ui.err.line("No lane's work is merged.".into()),
        Removed::Merged(outcomes) => batch::print(ui, outcomes),
    }
}

pub(super) fn print(ui: &mut Ui, discarded: Discarded) {
    ui.notices(&discarded.notices);
    ui.out.lines(preflight::discarded(&discarded));
    ui.out.lines(discarded.runtime.iter().flat_map(runtime::urls));
}
