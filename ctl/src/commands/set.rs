use ccam_protocol::{Lane, ask, request};

use super::LaneArg;
use crate::context::Context;
use crate::render::{Ui, lane};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl set --stage review
  ccamctl set fix-login --notes \"waiting for the API key\"";

/// Set a lane's title, stage, notes or base
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("fields").required(true).multiple(true))]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    /// A new title; the slug, path and branch stay
    #[arg(long, group = "fields")]
    title: Option<String>,
    /// Where the work stands, in your own words; empty clears it
    #[arg(long, group = "fields")]
    stage: Option<String>,
    /// Free text; empty clears it
    #[arg(long, group = "fields", allow_hyphen_values = true)]
    notes: Option<String>,
    /// The branch or lane that `sync`, `merge` and `reset` go to; no commit moves until then
    #[arg(long, group = "fields", value_name = "BRANCH")]
    base: Option<String>,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let Self { target, title, stage, notes, base } = self;
        cx.run(ask::set(request::Set { lane: target.lane, title, stage, notes, base }), print)
    }
}

fn print(ui: &mut Ui, updated: Lane) {
    ui.out.line(lane::did("Updated", updated.id, &updated.slug));
}
