use std::path::PathBuf;

use ccam_protocol::{Reply, Request, request};

use super::{absolute_path, adopt};
use crate::Result;
use crate::context::Context;
use crate::render::{Ui, lane, runtime};

const EXAMPLES: &str = "\
Examples:
  ccamctl add \"Fix login\" --up
  ccamctl add --slug hotfix --base release --fetch
  ccamctl add --branch alice/fix-cart --fetch
  cd \"$(ccamctl add \"New header\")\"";

/// Make a lane: a new worktree and branch
///
/// Prints the lane's path, then with --up its URLs, one a line. All else goes to stderr.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What the work is; it gives the slug and the branch
    #[arg(value_name = "TITLE")]
    name: Option<String>,
    /// The title, as an option
    #[arg(long, conflicts_with = "name")]
    title: Option<String>,
    /// Any folder of the repository [default: the current directory]
    #[arg(long, value_name = "DIR", value_parser = absolute_path())]
    repo: Option<PathBuf>,
    /// The branch to start from [default: LANE_BASE_BRANCH, else the repository's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Check out this existing branch, local or a remote's, instead of making one; it is never deleted
    #[arg(long)]
    branch: Option<String>,
    /// The name in the lane's path, branch and host [default: made from the title]
    #[arg(long)]
    slug: Option<String>,
    /// Fetch from the base's remote first
    #[arg(long)]
    fetch: bool,
    /// Bring the stack up as well
    #[arg(long)]
    up: bool,
    /// Return at once, while the lane is still provisioning
    #[arg(long)]
    no_wait: bool,
    /// Show the path, branch, base and disk use, and make nothing
    #[arg(long)]
    dry_run: bool,
    /// Adopt this existing directory instead, as `adopt` does
    #[arg(long, value_name = "DIR", value_parser = absolute_path())]
    #[arg(conflicts_with_all = ["repo", "base", "branch", "slug", "fetch", "up", "no_wait", "dry_run"])]
    cwd: Option<PathBuf>,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let Self { name, title, repo, base, branch, slug, fetch, up, no_wait, dry_run, cwd } = self;
        let title = title.or(name);
        if cwd.is_some() {
            return adopt::Args { dir: cwd, title }.run(cx);
        }
        crate::shell::run_and_enter(
            cx,
            Request::Add(request::Add { title, repo, base, branch, slug, fetch, up, wait: !no_wait, dry_run }),
            print,
        )
    }
}

pub(super) fn print(ui: &mut Ui, reply: Reply) {
    match reply {
        Reply::Plan(plan) => {
            ui.out.lines(lane::plan(&plan));
            ui.notices(&plan.notices);
        }
        Reply::Prepared(prepared) => {
            ui.err.line(lane::prepared("Added", &prepared));
            ui.notices(&prepared.notices);
            ui.out.path(&prepared.lane.cwd);
            ui.out.lines(prepared.runtime.iter().flat_map(runtime::urls));
        }
        _ => {}
    }
}
