//! The slug, folder and branch of a new lane.

use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error, Slug, repository_name};

use crate::failure::Result;
use crate::files;
use crate::git::refs::Refs;
use crate::git::remote;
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

/// Whether the branch exists already. It is an error if a lane at `path` could not have it.
pub fn check_branch(refs: &Refs, worktrees: &Worktrees, branch: &str, path: &Path) -> Result<bool> {
    if let Some(other) = refs.in_the_way_of(branch) {
        return Err(Error::new(
            Code::Git,
            format!("git cannot make the branch {branch} while a branch named {other} exists"),
        )
        .hint(format!(
            "rename {other}, or for a branch of the lane's own set another LANE_BRANCH_PREFIX, such as lane/"
        )));
    }
    if let Some(holder) = worktrees.holder(branch, path) {
        return Err(Error::new(
            Code::BranchBusy,
            format!("the branch {branch} is checked out in {}", holder.path.display()),
        )
        .hint("switch that worktree to another branch, or start a new branch under another name with --slug"));
    }
    Ok(refs.branch(branch).is_some())
}

/// The pattern that finds the remotes' branches for a slug and its numbered variants.
pub fn on_remotes(prefix: &str, slug: &Slug) -> String {
    remote::on_any(&format!("{prefix}{slug}*"))
}

/// Says so if a new branch will have the name of one on a remote.
pub fn shadowing(refs: &Refs, branch: &str) -> Option<String> {
    refs.remote_with(branch).map(|remote| {
        format!(
            "{branch} is a new branch, although {remote} has one of that name; \
             `ccamctl add --branch {branch}` is the way to continue {remote}'s"
        )
    })
}
