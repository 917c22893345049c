use ccam_protocol::{Request, request};

use super::LaneArg;
use crate::Result;
use crate::confirm::{self, Consent};
use crate::context::Context;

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
        confirm::discard(cx, &consent, |confirm, expect| {
            Request::Remove(request::Remove { lane: lane.clone(), confirm, force: consent.force(), expect })
        })
    }
}
