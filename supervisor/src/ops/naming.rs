//! The slug, folder and branch of a new lane.

use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error, Slug};

use crate::failure::Result;
use crate::files;
use crate::git::refs::Refs;
use crate::git::worktrees::Worktrees;
use crate::host::Host;

/// The first variant of `wanted` that no lane of this repository has and whose folder is free, with that folder.
pub fn free_slug(host: &Host, git_dir: &Path, worktrees: &Worktrees, wanted: &Slug) -> Result<(Slug, PathBuf)> {
    let (records, repository) = (host.records()?, repository_name(&worktrees.main().path));
    for slug in wanted.variants() {
        let path = host.root.path().join(format!("{repository}__{slug}"));
        let mut lanes = records.iter();
        let is_a_lane =
            lanes.any(|it| it.lane.cwd == path || it.lane.slug == slug && it.git_dir.as_deref() == Some(git_dir));
        if !is_a_lane && worktrees.linked(&path).is_none() && files::lstat(&path)?.is_none() {
            return Ok((slug, path));
        }
    }
    unreachable!("there are more variants than folders")
}

/// `app` for `app/`, `app.git/` and `app/.bare/`.
fn repository_name(main: &Path) -> String {
    let mut names = main.iter().rev().map(|name| name.to_string_lossy());
    let name = names.find(|name| ![".git", ".bare", "/"].contains(&&**name)).unwrap_or("repo".into());
    // The path is printed, pasted and shown in prompts, so it holds nothing that a terminal would act on.
    let is_plain = |c: &char| if c.is_ascii() { !c.is_control() } else { c.is_alphanumeric() };
    name.strip_suffix(".git").unwrap_or(&name).chars().filter(is_plain).take(48).collect()
}

/// Whether the branch exists already. It is an error if a lane at `path` could not have it.
pub fn check_branch(refs: &Refs, worktrees: &Worktrees, branch: &str, path: &Path) -> Result<bool> {
    if let Some(other) = refs.in_the_way_of(branch) {
        return Err(Error::new(
            Code::Git,
            format!("git cannot make the branch {branch} while a branch named {other} exists"),
        )
        .hint(format!("set LANE_BRANCH_PREFIX to something else, such as lane/, or rename {other}")));
    }
    if let Some(holder) = worktrees.holder(branch, path) {
        return Err(Error::new(
            Code::BranchBusy,
            format!("the branch {branch} is checked out in {}", holder.path.display()),
        )
        .hint("choose another name with --slug, or switch that worktree to another branch"));
    }
    Ok(refs.branch(branch).is_some())
}
