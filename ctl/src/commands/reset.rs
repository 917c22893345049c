use ccam_protocol::{ask, request};

use super::{Consent, LaneArg, remove};
use crate::confirm;
use crate::context::Context;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl reset fix-login
  ccamctl reset --title \"New header\" --up";

/// Put a lane back at its base, with a clean tree
///
/// Its path, ports and ignored files stay. All that it discards is counted and saved first, and `undo` brings it back.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    /// Start the next piece of work: its title, which gives a new slug and branch as in `add`
    #[arg(long)]
    title: Option<String>,
    /// Start the next piece of work on a new branch of this name; without --title, it is the title too
    #[arg(long)]
    slug: Option<String>,
    /// Bring the stack up afterwards, and print its URLs
    #[arg(long)]
    up: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let Self { target: LaneArg { lane }, title, slug, up, consent } = self;
        let force = consent.force();
        let request = |confirm, expect| {
            ask::reset(request::Reset {
                lane: lane.clone(),
                confirm,
                force: force.clone(),
                expect,
                slug: slug.clone(),
                title: title.clone(),
                up,
            })
        };
        confirm::run(cx, consent.yes, consent.expect, request, remove::print)
    }
}
