use std::path::PathBuf;

use ccam_protocol::ask::{self, Added, Awaited};
use ccam_protocol::{Prepared, Reply, Review, request};

use super::{absolute_path, adopt};
use crate::context::Context;
use crate::render::{Ui, lane, runtime};
use crate::result::Result;
use crate::{review, shell};

const EXAMPLES: &str = "\
Examples:
  ccamctl add \"Fix login\" --up
  ccamctl add --slug hotfix --base release --fetch
  ccamctl add --branch alice/fix-cart --fetch
  ccamctl add --pr 412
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
    /// The branch to start from, or a lane to stack this one on [default: LANE_BASE_BRANCH, else the repository's
    /// default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Check out this existing branch, local or a remote's, instead of making one; it is never deleted
    #[arg(long)]
    branch: Option<String>,
    /// Open the pull or merge request of this number, on a branch pr/N
    #[arg(long, value_name = "N", conflicts_with = "branch")]
    pr: Option<u32>,
    /// Move this checkout's uncommitted work into the lane; `undo` puts it back
    #[arg(long, conflicts_with_all = ["branch", "pr"])]
    take: bool,
    /// The name in the lane's path, branch and host [default: made from the title]
    #[arg(long)]
    slug: Option<String>,
    /// Fetch from the base's remote first
    #[arg(long)]
    fetch: bool,
    /// Trust the lane's profile, and run its code even if the branch is someone else's
    #[arg(long)]
    trust: bool,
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
    #[arg(conflicts_with_all = ["repo", "base", "branch", "pr", "take", "slug", "fetch", "trust", "up", "no_wait", "dry_run"])]
    cwd: Option<PathBuf>,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let Self { name, title, repo, base, branch, pr, take, slug, fetch, trust, up, no_wait, dry_run, cwd } = self;
        let title = title.or(name);
        if cwd.is_some() {
            return adopt::Args { dir: cwd, title }.run(cx);
        }
        let request =
            request::Add { title, repo, base, branch, pr, take, slug, fetch, trust, up, wait: !no_wait, dry_run };
        let ask = ask::add(request);
        let reply = match cx.call(ask.request.clone()) {
            Ok(reply) => reply,
            Err(error) => match review::due(cx, &error) {
                Some(review) if review::ask(cx, &review, false)? => start(cx, &review)?,
                _ => return Err(error),
            },
        };
        match reply {
            Reply::Prepared(mut prepared)
                if cx.ui.can_ask()
                    && let Some(review) = prepared.review.clone() =>
            {
                // The warnings are about the set-up that was skipped, and would be wrong once it is done.
                if review::ask(cx, &review, true)? {
                    prepared.notices.retain(|notice| !notice.warning || !notice.message.contains("trust"));
                }
                shell::enter(cx, &ask, Reply::Prepared(prepared), print)
            }
            reply => shell::enter(cx, &ask, reply, print),
        }
    }
}

/// The rest of an `add --up` that had to wait for the user's agreement.
fn start(cx: &mut Context, review: &Review) -> Result<Reply> {
    let lane = Some(review.lane.to_string());
    let (mut runtime, mut notices) = (None, Vec::new());
    if let Awaited::Done(mut started) = cx.ask(ask::up(request::Up { lane: lane.clone(), ..Default::default() }))? {
        notices = std::mem::take(&mut started.notices);
        runtime = Some(started);
    }
    let lane = cx.ask(ask::show(request::Show::brief(lane)))?.lane;
    let prepared = Prepared { lane, head: None, from_spare: false, runtime, saved: None, review: None, notices };
    Ok(Reply::Prepared(prepared.into()))
}

pub(super) fn print(ui: &mut Ui, answer: Added) {
    match answer {
        Added::DryRun(plan) => {
            ui.out.lines(lane::plan(&plan));
            ui.notices(&plan.notices);
        }
        Added::Lane(prepared) => {
            ui.err.line(lane::prepared("Added", &prepared));
            ui.notices(&prepared.notices);
            ui.out.path(&prepared.lane.cwd);
            ui.out.lines(prepared.runtime.iter().flat_map(runtime::urls));
        }
    }
}
