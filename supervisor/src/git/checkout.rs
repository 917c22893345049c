//! Writing a commit's files into a worktree.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{Config, Git};
use crate::failure::{Context, Result};
use crate::{files, parallel};

const LONGEST_TICK: Duration = Duration::from_millis(12);
const HOOK_DEADLINE: Duration = Duration::from_secs(600);

/// Its time is that of the last checkout: a tracked file that changed later may differ from what git would write,
/// even where git calls it clean.
pub fn stamp_path(admin_dir: &Path) -> PathBuf {
    admin_dir.join("ccam-checkout")
}

/// File times move in ticks of a few milliseconds, and the stamp must fall in a later one than the index, which git
/// writes last. Where they are coarser still, some files only count as changed and are saved needlessly.
pub fn stamp(admin_dir: &Path) -> Result<()> {
    let (path, started) = (stamp_path(admin_dir), Instant::now());
    let time_of = |path: &Path| files::lstat(path).map(|found| found.as_ref().map(files::modified_ns));
    let checked_out_at = time_of(&admin_dir.join("index"))?;
    loop {
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(&path)
            .and_then(|mut it| it.write_all(b"."))
            .at("write", &path)?;
        if time_of(&path)? > checked_out_at || started.elapsed() > LONGEST_TICK {
            return Ok(());
        }
        std::thread::sleep(LONGEST_TICK / 40);
    }
}

fn workers() -> String {
    format!("checkout.workers={}", parallel::cores().min(8))
}

/// Fills an empty worktree. The index is written last, so its presence shows that this finished.
pub fn fill(git: &Git, commit: &str) -> Result<()> {
    git.run(["read-tree", "-u", "--reset", commit]).config([workers()]).done()
}

/// Detaches HEAD at `commit`, overwriting whatever is in the way.
pub fn force(git: &Git, commit: &str) -> Result<()> {
    let checkout = git.run(["checkout", "--quiet", "--force", "--detach", commit, "--"]);
    checkout.config([&workers(), "core.hooksPath=/dev/null"]).done()
}

/// Runs git's `post-checkout` hook, as git would have. A failure is only a warning, which this returns.
pub fn run_hook(git: &Git, config: &Config, git_dir: &Path, from: Option<&str>, to: &str) -> Option<String> {
    let is_installed = files::lstat(&git_dir.join("hooks/post-checkout")).is_ok_and(|found| found.is_some());
    if !is_installed && config.get("core.hookspath").is_none() && config.each("hook", "event").next().is_none() {
        return None;
    }
    let nothing = "0".repeat(to.len());
    let hook = git.run(["hook", "run", "--ignore-missing", "post-checkout", "--", from.unwrap_or(&nothing), to, "1"]);
    hook.deadline(HOOK_DEADLINE).done().err().map(|failure| format!("git's post-checkout hook failed: {failure}"))
}
