use ccam_protocol::{Discarded, ask, request};

use super::{Consent, LaneArg};
use crate::confirm;
use crate::context::Context;
use crate::render::{Ui, preflight, runtime};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl remove fix-login
  ccamctl remove 3 --yes --force=unpushed-commits";

/// Take away a lane, its worktree and the branch that was made for it
///
/// All that it discards is counted and saved first, and `undo` brings it back.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    #[command(flatten)]
    pub consent: Consent,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let Self { target: LaneArg { lane }, consent } = self;
        let force = consent.force();
        let request = |confirm, expect| {
            ask::remove(request::Remove { lane: lane.clone(), confirm, force: force.clone(), expect })
        };
        confirm::run(cx, consent.yes, consent.expect, request, print)
    }
}

pub(super) fn print(ui: &mut Ui, discarded: Discarded) {
    ui.notices(&discarded.notices);
    ui.out.lines(preflight::discarded(&discarded));
    ui.out.lines(discarded.runtime.iter().flat_map(runtime::urls));
}
