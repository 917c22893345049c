use ccam_protocol::ask::{self, Awaited};
use ccam_protocol::{Runtime, request};

use super::LaneArg;
use crate::context::Context;
use crate::render::{Line, Ui, lane, runtime};
use crate::result::Result;
use crate::review;

const EXAMPLES: &str = "\
Examples:
  ccamctl up
  ccamctl up fix-login --build";

/// Start a lane's stack, and wait until it is healthy
///
/// A stack that is running is stopped first. Prints the URLs, one a line.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    /// Run the `build` hook before `boot`
    #[arg(long)]
    build: bool,
    /// Return at once; `runtime` shows how it went
    #[arg(long)]
    no_wait: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let request = ask::up(request::Up { lane: self.target.lane, build: self.build, no_wait: self.no_wait });
        cx.run(request.clone(), print).or_else(|error| match review::due(cx, &error) {
            Some(review) if review::ask(cx, &review, false)? => cx.run(request, print),
            _ => Err(error),
        })
    }
}

fn print(ui: &mut Ui, answer: Awaited<Runtime>) {
    match answer {
        Awaited::Done(stack) => {
            ui.notices(&stack.notices);
            let has_started = stack.healthy || !stack.services.is_empty();
            ui.err.line(lane::did(if has_started { "Started" } else { "Set up" }, stack.lane, &stack.slug));
            ui.out.lines(runtime::urls(&stack));
        }
        Awaited::Accepted(lane) => {
            ui.err.line(Line::from(format!("Starting lane {lane}. To check: ccamctl runtime {lane}")))
        }
    }
}
