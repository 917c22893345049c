//! Writing a commit's files into a worktree.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::index_file::{Entry, Index};
use super::{Config, Git};
use crate::failure::{Context, Result};
use crate::files::{self, LONGEST_TICK};
use crate::parallel;

const HOOK_DEADLINE: Duration = Duration::from_secs(600);

/// Its time is that of the last checkout: a tracked file that changed later may differ from what git would write,
/// even where git calls it clean.
pub fn stamp_path(admin_dir: &Path) -> PathBuf {
    admin_dir.join("ccam-checkout")
}

/// The index as that checkout left it. Git replaces its index by a rename, so a second name keeps this one for free.
pub fn index_path(admin_dir: &Path) -> PathBuf {
    admin_dir.join("index.ccam-checkout")
}

/// File times move in ticks of a few milliseconds, and the stamp must fall in a later one than the index, which git
/// writes last. Where they are coarser still, some files only count as changed and are saved needlessly.
pub fn stamp(admin_dir: &Path) -> Result<()> {
    let (index, kept) = (admin_dir.join("index"), index_path(admin_dir));
    files::remove_file(&kept)?;
    // Where there are no hard links, the stamp alone decides.
    let _ = std::fs::hard_link(&index, kept);
    stamp_after(admin_dir, files::lstat(&index)?.as_ref().map(files::modified_ns))
}

pub fn stamp_after(admin_dir: &Path, checked_out_at: Option<i64>) -> Result<()> {
    let (path, started) = (stamp_path(admin_dir), Instant::now());
    let time_of = |path: &Path| files::lstat(path).map(|found| found.as_ref().map(files::modified_ns));
    loop {
        let is_last_try = started.elapsed() > LONGEST_TICK;
        File::options()
            .create(true)
            .append(true)
            .open(&path)
            .and_then(|mut it| it.write_all(b"."))
            .at("write", &path)?;
        if time_of(&path)? > checked_out_at || is_last_try {
            return Ok(());
        }
        std::thread::sleep(LONGEST_TICK / 40);
    }
}

/// The earliest time there is, for a worktree that has no stamp.
pub fn stamped_at(admin_dir: &Path) -> Result<i64> {
    Ok(files::lstat(&stamp_path(admin_dir))?.as_ref().map_or(i64::MIN, files::modified_ns))
}

/// Git reads every file that was written in the same second as the index, at each `git status`, in case it was edited
/// in that second too. Where we know that none was, a later time on the index says so.
pub fn outdate_racy_entries(index: &Path) -> Result<()> {
    File::open(index).and_then(|index| index.set_modified(SystemTime::now() - LONGEST_TICK)).at("write", index)
}

/// The same for a fresh checkout that is in use: it waits for that second to end, and looks at each file. It takes no
/// lock, and touches only the index that it was given, so one that git has written since is left alone.
pub fn refresh_later(git: &Git, admin_dir: &Path) -> Result<impl FnOnce() -> Result<()> + Send + use<>> {
    const SECOND: i64 = 1_000_000_000;
    let (git, path, checked_out_at) = (git.clone(), admin_dir.join("index"), stamped_at(admin_dir)?);
    let (admin_dir, given) = (admin_dir.to_owned(), path.metadata().at("read", &path)?);
    let next_second = (files::modified_ns(&given) / SECOND + 1) * SECOND;
    Ok(move || {
        let then = SystemTime::UNIX_EPOCH + Duration::from_nanos(next_second.try_into().unwrap_or(0));
        let wait = then.duration_since(SystemTime::now()).unwrap_or_default().min(Duration::from_secs(1));
        std::thread::sleep(wait + LONGEST_TICK);
        let is_doubtful = |entry: Entry| {
            let found = git.dir().join(entry.path).symlink_metadata();
            found.is_ok_and(|file| !file.is_dir() && (checked_out_at..next_second).contains(&files::changed_ns(&file)))
        };
        if !git.dir().exists() || Index::read(&git, &admin_dir)?.entries().any(is_doubtful) {
            return Ok(());
        }
        // It is not held open meanwhile, since on NFS and FUSE that would keep git from deleting its folder.
        let index = File::open(&path).at("read", &path)?;
        if files::Version::of(&index.metadata().at("read", &path)?) != files::Version::of(&given) {
            return Ok(());
        }
        index.set_modified(SystemTime::now()).at("write", &path)
    })
}

fn workers() -> String {
    format!("checkout.workers={}", parallel::cores().min(8))
}

/// Fills an empty worktree. The index is written last, so its presence shows that this finished.
pub fn fill(git: &Git, commit: &str) -> Result<()> {
    git.run(["read-tree", "-u", "--reset", commit]).config([workers()]).interruptible().done()
}

/// Fills an empty worktree whose index is still there.
pub fn fill_from_index(git: &Git) -> Result<()> {
    git.run(["checkout-index", "--all", "--index"]).config([workers()]).interruptible().done()
}

/// Writes these files as the index has them.
pub fn restore<'a>(git: &Git, paths: impl Iterator<Item = &'a Path>) -> Result<()> {
    let input = super::with_nuls(paths);
    if input.is_empty() {
        return Ok(());
    }
    git.run(["checkout-index", "--force", "--index", "-z", "--stdin"])
        .config([workers()])
        .interruptible()
        .input(input)
        .done()
}

/// From one commit to another, touching only the files that differ.
pub fn advance(git: &Git, from: &str, to: &str) -> Result<()> {
    git.run(["read-tree", "-u", "-m", from, to]).config([workers()]).interruptible().done()
}

/// Detaches HEAD at `commit`, overwriting whatever is in the way. No hook runs, from a folder or from `config`.
pub fn force(git: &Git, config: &Config, commit: &str) -> Result<()> {
    let checkout = git.run(["checkout", "--quiet", "--force", "--detach", commit, "--"]);
    let without_events = config.each("hook", "event").map(|(name, _)| format!("hook.{name}.event="));
    checkout.config([&workers(), "core.hooksPath=/dev/null"]).config(without_events).interruptible().done()
}

/// Whether git may have a `post-checkout` hook to run in the worktree at `top`.
pub fn has_hook(config: &Config, git_dir: &Path, top: &Path) -> bool {
    let is_installed = match config.get("core.hookspath") {
        Some(folder) if folder.starts_with(['~', '%']) => true,
        Some(folder) => top.join(folder).join("post-checkout").exists(),
        None => git_dir.join("hooks/post-checkout").exists(),
    };
    is_installed || config.each("hook", "event").any(|(_, event)| event == "post-checkout")
}

/// Runs git's `post-checkout` hook. A failure is only a warning, which this returns.
pub fn run_hook(git: &Git, from: Option<&str>, to: &str) -> Option<String> {
    let nothing = "0".repeat(to.len());
    let hook = git.run(["hook", "run", "--ignore-missing", "post-checkout", "--", from.unwrap_or(&nothing), to, "1"]);
    hook.deadline(HOOK_DEADLINE)
        .interruptible()
        .done()
        .err()
        .map(|failure| format!("git's post-checkout hook did not succeed: {failure}"))
}
