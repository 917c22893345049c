use ccam_protocol::{ask, request};

use super::arguments::LaneArgs;
use crate::confirm;
use crate::context::Context;
use crate::render::batch;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl merge fix-login
  ccamctl merge fix-login new-header --push
  ccamctl merge --commit \"Fix the redirect\" --squash";

/// Put lanes' commits on their base once the tests pass, and remove the lanes
///
/// The lanes are tested together, apart from any of them. One that conflicts or fails is left exactly as it was, and
/// the rest go in. `undo` brings a lane back, and takes its commits off the base.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    targets: LaneArgs,
    /// Make one commit of each lane
    #[arg(long)]
    squash: bool,
    /// Commit the uncommitted work with this message; with --squash, it is the squash's message
    #[arg(long, value_name = "MESSAGE", allow_hyphen_values = true)]
    commit: Option<String>,
    /// Push the base as well, never by force
    #[arg(long)]
    push: bool,
    /// Keep the lanes
    #[arg(long)]
    keep: bool,
    /// Move the base without running its test hook
    #[arg(long)]
    no_test: bool,
    /// Do not ask; needed without a terminal
    #[arg(long, short)]
    yes: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let Self { targets: LaneArgs { lanes }, squash, commit, push, keep, no_test, yes } = self;
        let asked = request::Merge { lanes, squash, commit, push, keep, no_test, ..Default::default() };
        let request = |confirm, expect| ask::merge(request::Merge { confirm, expect, ..asked.clone() });
        confirm::run(cx, yes, None, request, batch::print)
    }
}
