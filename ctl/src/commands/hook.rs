use ccam_protocol::ask::{self, Awaited};
use ccam_protocol::{HookRan, request};

use super::LaneArg;
use crate::context::Context;
use crate::render::{Line, Ui};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl hook migrate fix-login
  ccamctl hook test -- -k login";

/// Run one of the profile's hooks in a lane, and print its output
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// One of install, bootstrap, db-status, migrate, seed, build, boot, health, stop, teardown and test
    name: String,
    #[command(flatten)]
    target: LaneArg,
    /// Return at once; `logs --service NAME` shows the output
    #[arg(long)]
    no_wait: bool,
    /// Arguments for the hook
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let Self { name, target, no_wait, args } = self;
        let request = request::Hook { name: name.clone(), lane: target.lane, args, no_wait };
        cx.run(ask::hook(request), |ui, answer| print(ui, answer, &name))
    }
}

fn print(ui: &mut Ui, answer: Awaited<HookRan>, name: &str) {
    let Awaited::Accepted(lane) = answer else { return };
    ui.err.line(Line::from(format!("Running {name}. To watch: ccamctl logs {lane} --service {name} --follow")));
}
