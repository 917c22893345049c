use ccam_protocol::{Purged, ask, request};

use super::{Consent, LaneArg};
use crate::confirm;
use crate::context::Context;
use crate::render::{Ui, history};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl purge fix-login
  ccamctl purge 3 --yes";

/// Delete a lane's finished agent sessions, with their events and token counts
///
/// This cannot be undone. A live session is kept, and so are the agents' own transcripts.
#[derive(Debug, clap::Args)]
// Nothing blocks a purge, so --force is taken and changes nothing.
#[command(after_help = EXAMPLES, mut_arg("force", |force| force.hide(true)))]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    #[command(flatten)]
    consent: Consent,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let Self { target: LaneArg { lane }, consent } = self;
        let request = |confirm, expect| ask::purge(request::Purge { lane: lane.clone(), confirm, expect });
        confirm::run(cx, consent.yes, consent.expect, request, print)
    }
}

fn print(ui: &mut Ui, purged: Purged) {
    ui.out.lines(history::purged(&purged));
}
