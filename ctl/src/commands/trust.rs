use ccam_protocol::{Trusted, ask, request};

use super::LaneArg;
use crate::context::Context;
use crate::render::{Line, Ui};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl trust
  ccamctl trust fix-login --revoke";

/// Let a profile's hooks run when a lane is added, reset or removed
///
/// Trust is for the profile's present content, in this repository; `up` and `profile init` give it too. Outside a lane,
/// it is for the checkout that you are in, and may start the install for the next lane. It runs
/// nothing in a lane: `up` finishes a set-up that was skipped. For a lane on
/// someone else's branch, it is also your agreement to run their code.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    /// Withdraw trust from every version of the repository's profile
    #[arg(long)]
    revoke: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(ask::trust(request::Trust { lane: self.target.lane, revoke: self.revoke, ..Default::default() }), print)
    }
}

fn print(ui: &mut Ui, trusted: Trusted) {
    ui.out.line(Line::from(match trusted.profile {
        Some(profile) => format!("Trusted {}", profile.display()),
        None if trusted.trusted => "Trusted the lane's commits".into(),
        None => format!("No profile of {} is trusted now", trusted.repository.display()),
    }));
    ui.notices(&trusted.notices);
}
