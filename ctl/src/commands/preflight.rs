use ccam_protocol::ask::{self, Counted};
use ccam_protocol::{Action, request};
use strum::IntoEnumIterator;

use super::{LaneArg, one_of};
use crate::context::Context;
use crate::render::{Ui, history, preflight};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl preflight remove fix-login
  ccamctl preflight reset --json";

/// Count what a reset, remove or purge would discard, changing nothing
///
/// Give the fingerprint to the verb's --expect, and it refuses if the lane has changed since.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The verb to count for
    #[arg(value_parser = one_of(Action::iter()))]
    action: Action,
    #[command(flatten)]
    target: LaneArg,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(ask::preflight(request::Preflight { action: self.action, lane: self.target.lane }), print)
    }
}

fn print(ui: &mut Ui, answer: Counted) {
    match answer {
        Counted::Work(facts) => ui.out.lines(preflight::report(&facts)),
        Counted::History(facts) => ui.out.lines(history::report(&facts)),
    }
}
