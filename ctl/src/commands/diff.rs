use std::process::Command;

use ccam_protocol::{Code, Error, ask, request};

use super::arguments::LaneArg;
use crate::context::Context;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl diff fix-login
  ccamctl diff -- --stat
  ccamctl diff -- --word-diff -- src";

/// Show all that a lane has changed since its merge base, untracked files included
///
/// Git shows it, with your own pager and diff settings.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    /// Options and paths for `git diff`
    #[arg(last = true, value_name = "GIT-OPTION")]
    options: Vec<String>,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let request = request::Diff { lane: self.target.lane, options: self.options.clone(), hold: !cx.ui.is_json() };
        let ask = ask::diff(request.clone());
        if !request.hold {
            return cx.run(ask, |_, _| ());
        }
        // The daemon keeps the objects for as long as this connection is open.
        let (reply, _connection) = cx.stream(ask.request.clone())?;
        let diff = ask.answer(reply)?;

        // Inside the lane, a path means what it does to any git command there.
        let here = std::env::current_dir().ok().filter(|here| here.starts_with(&diff.cwd));
        let mut git = Command::new("git");
        git.arg("--work-tree").arg(&diff.cwd).arg("--git-dir").arg(diff.cwd.join(".git"));
        git.args(["diff", &diff.from, &diff.to]).args(&self.options).current_dir(here.unwrap_or(diff.cwd));
        let status = git.envs(diff.objects.map(|folder| ("GIT_OBJECT_DIRECTORY", folder))).status();
        let status = status.map_err(|cause| Error::new(Code::Git, format!("cannot run git: {cause}")))?;
        // Git has said what there is to say, and its status has a meaning after `--exit-code`. A signal means that its
        // reader left.
        match status.code().filter(|code| *code != 0) {
            Some(code) => std::process::exit(code),
            None => Ok(()),
        }
    }
}
