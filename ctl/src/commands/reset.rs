use ccam_protocol::{Request, request};

use super::LaneArg;
use crate::Result;
use crate::confirm::{self, Consent};
use crate::context::Context;

const EXAMPLES: &str = "\
Examples:
  ccamctl reset fix-login
  ccamctl reset --slug new-header --yes";

/// Put a lane back at its base, with a clean tree
///
/// Its path, ports and ignored files stay. All that it discards is counted and saved first, and `undo` brings it back.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    /// Start the next piece of work on a new branch of this name
    #[arg(long)]
    slug: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let Self { target: LaneArg { lane }, slug, consent } = self;
        confirm::discard(cx, &consent, |confirm, expect| {
            Request::Reset(request::Reset {
                lane: lane.clone(),
                confirm,
                force: consent.force(),
                expect,
                slug: slug.clone(),
            })
        })
    }
}
