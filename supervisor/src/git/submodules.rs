//! Filling a lane's submodules. Each worktree has its own clones of them, under its admin folder.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Config, Git, fields};
use crate::failure::{Context, Result};

const DEADLINE: Duration = Duration::from_secs(300);

/// Fills those that the user has initialised, from the source's own clones where they have the commit, so that no
/// network is needed. Failures are only warnings, which this returns.
pub fn populate(lane: &Git, source: Option<&Path>) -> Vec<String> {
    if !lane.dir().join(".gitmodules").is_file() {
        return Vec::new();
    }
    match initialised(lane) {
        Ok(all) => all.iter().flat_map(|(path, url)| populate_one(lane, source, path, url)).collect(),
        Err(failure) => vec![format!("submodules were left empty: {failure}")],
    }
}

fn initialised(lane: &Git) -> Result<Vec<(PathBuf, String)>> {
    let config = Config::read(lane)?;
    let listing = lane.run(["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"]);
    let listing = listing.bytes_if_any()?.unwrap_or_default();
    let entry = |field: &[u8]| {
        let (key, path) = std::str::from_utf8(field).ok()?.split_once('\n')?;
        Some((path.into(), config.get(&format!("{}url", key.strip_suffix("path")?))?.into()))
    };
    Ok(fields(&listing).filter_map(entry).filter(|(path, _): &(PathBuf, _)| crate::files::stays_inside(path)).collect())
}

fn populate_one(lane: &Git, source: Option<&Path>, path: &Path, url: &str) -> Vec<String> {
    let update = || {
        let command = lane.run(["submodule", "--quiet", "update", "--force", "--checkout", "--"]).arg(path);
        command.literally().deadline(DEADLINE)
    };
    let twin = source.map(|source| source.join(path)).filter(|twin| twin.join(".git").exists());
    let from_twin = twin.as_ref().is_some_and(|twin| {
        let redirect = format!("url.{}.insteadOf={url}", twin.display());
        update().config([&redirect, "protocol.file.allow=always"]).done().is_ok()
    });
    if !from_twin && let Err(failure) = update().done() {
        return vec![format!("submodule {} was left empty: {failure}", path.display())];
    }
    let inner = lane.at(&lane.dir().join(path));
    if !inner.dir().join(".git").exists() || !inner.dir().join(".gitmodules").is_file() {
        return Vec::new();
    }
    // A fresh clone has initialised none of its own.
    match inner.run(["submodule", "--quiet", "init"]).done() {
        Ok(()) => populate(&inner, twin.as_deref()),
        Err(failure) => vec![format!("the submodules of {} were left empty: {failure}", path.display())],
    }
}

/// Points a submodule's folder and its clone at each other, wherever they now lie.
pub fn reconnect(git: &Git, folder: &Path, clone: &Path) -> Result<()> {
    let pointer = folder.join(".git");
    let content = format!("gitdir: {}\n", relative(clone, folder).display());
    crate::files::remove_file(&pointer)?;
    std::fs::write(&pointer, content).at("write", &pointer)?;
    let set = git.at(Path::new("/"));
    set.run(["config", "--file"]).arg(clone.join("config")).arg("core.worktree").arg(relative(folder, clone)).done()
}

fn relative(target: &Path, from: &Path) -> PathBuf {
    pathdiff::diff_paths(target, from).unwrap_or_else(|| target.into())
}

/// The commits in a submodule's clone that neither its remotes nor the source's clone of it hold. A tag holds nothing
/// here, since it goes with the clone.
pub fn own_commits(git: &Git, clone: &Path, twin: Option<&Path>) -> Result<Vec<String>> {
    let git = git.on(clone);
    let commits = git.run(["rev-list", "--ignore-missing", "HEAD", "--branches", "refs/stash", "--not", "--remotes"]);
    // Git will not start if the folder that the clone names as its worktree is gone.
    let mut commits: Vec<String> = commits.env("GIT_WORK_TREE", clone).text()?.lines().map(Into::into).collect();
    if let Some(twin) = twin.filter(|_| !commits.is_empty()) {
        // A clone that cannot be read holds nothing.
        let known = super::unpushed::existing(&git.on(twin), commits.iter().map(String::as_str)).unwrap_or_default();
        let known: std::collections::HashSet<_> = known.into_iter().map(|(object, _)| object).collect();
        commits.retain(|commit| !known.contains(commit));
    }
    Ok(commits)
}

/// Every clone under a worktree's admin folder, checked out or not, relative to that folder.
pub fn clones(admin_dir: &Path) -> Vec<PathBuf> {
    let is_clone = |folder: &Path| folder.join("HEAD").is_file() && folder.join("objects").is_dir();
    let leads_on = |entry: &walkdir::DirEntry| {
        entry.file_type().is_dir() && (entry.file_name() == "modules" || !entry.path().parent().is_some_and(is_clone))
    };
    let folders = walkdir::WalkDir::new(admin_dir.join("modules")).into_iter().filter_entry(leads_on).flatten();
    let clones = folders.filter(|entry| is_clone(entry.path()));
    clones.filter_map(|entry| entry.path().strip_prefix(admin_dir).ok().map(Into::into)).collect()
}
