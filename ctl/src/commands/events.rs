use ccam_protocol::{Request, request};

use crate::context::Context;
use crate::render::event;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl events
  ccamctl events fix-login --json";

/// Print changes and hook output as they happen
///
/// With --json, each event is one object on one line.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A lane's id, slug, repo/slug, branch or path [default: every lane]
    lane: Option<String>,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let (_, events) = cx.stream(Request::Events(request::Events { lane: self.lane, git: false }))?;
        cx.ui.follow(events, |ui, event| ui.out.line(event::line(event)))
    }
}
