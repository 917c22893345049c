use std::ffi::OsString;
use std::path::Path;

use ccam_protocol::{Agent, Code, Error, Reply, Request, Root, ask, request, settings};

use super::{add, remove};
use crate::agent::payload::Payload;
use crate::context::Context;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl agent-worktree";

/// Make or remove a lane for Claude Code's WorktreeCreate or WorktreeRemove payload on stdin
///
/// `agent install claude --worktrees` makes it run this. It never forces, and a removal can be undone.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Use this LANES_ROOT
    #[arg(long, value_name = "DIR")]
    root: Option<OsString>,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let payload = Payload::read(std::io::stdin().lock()).map_err(|cause| unexpected(&cause.to_string()))?;
        if let Some(root) = self.root {
            cx.set_variable(settings::ROOT, root);
        }
        // So that the session is not its own blocker, even if its pid is unknown.
        cx.set_variable(Agent::Claude.session_variable(), payload.session_id.into());
        match (payload.hook_event_name.as_str(), payload.name, payload.worktree_path) {
            ("WorktreeCreate", title @ Some(_), _) => {
                let add = request::Add { title, repo: Some(payload.cwd), wait: true, ..Default::default() };
                cx.run(ask::add(add), add::print)
            }
            ("WorktreeRemove", _, Some(path)) => remove(cx, path),
            (event, ..) => Err(unexpected(&format!("it is {event}, or names no worktree"))),
        }
    }
}

fn remove(cx: &mut Context, worktree: String) -> Result {
    let shown = cx.call(Request::Show(request::Show::brief(Some(worktree.clone()))))?;
    // A path selects the lane around it, and a worktree that Claude Code made itself may lie inside one.
    let id = match shown {
        Reply::Show(listed) if listed.lane.cwd == Root::real_path(Path::new(&worktree)) => listed.lane.id,
        _ => {
            return Err(Error::new(Code::NoLane, format!("{worktree} is not a lane, so it was left alone"))
                .hint("remove it with `git worktree remove`"));
        }
    };
    let remove = request::Remove { lane: Some(id.to_string()), confirm: true, ..Default::default() };
    cx.run(ask::remove(remove), remove::print_any)
}

fn unexpected(problem: &str) -> Error {
    Error::new(Code::Usage, format!("stdin is not a WorktreeCreate or WorktreeRemove payload: {problem}"))
        .hint("this command is for Claude Code to run; see `ccamctl agent install claude --worktrees`")
}
