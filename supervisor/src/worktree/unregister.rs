//! Takes a worktree and its branch away from git.

use std::fs;

use super::Destroyable;
use crate::failure::{Context, Result};
use crate::git::{Config, refs};
use crate::host::Ours;
use crate::turns::{Repositories, Subject};

/// One rename frees the path, however much lies under it.
pub fn move_to_trash(lane: &Destroyable, trash: &Ours) -> Result<()> {
    if !lane.checkout().is_present {
        return Ok(());
    }
    crate::host::ours::make_writable(lane.path());
    fs::rename(lane.path(), trash.path()).at("move aside", lane.path())
}

pub fn take_back(lane: &Destroyable, trash: &Ours) -> Result<()> {
    if trash.is_vacant() {
        return Ok(());
    }
    fs::rename(trash.path(), lane.path()).at("move back", trash.path())
}

/// Has git remove this one worktree. `git worktree prune` and `repair` are never used, since they touch the others.
pub fn worktree(repositories: &dyn Repositories, lane: &Destroyable) -> Result<()> {
    let checkout = lane.checkout();
    if checkout.admin_dir.is_none() {
        return Ok(());
    }
    let _turn = repositories.take_turn(&checkout.git_dir, Subject::Refs)?;
    // Twice, for a lock, which the caller has already weighed.
    checkout.repo.run(["worktree", "remove", "--force", "--force", "--"]).arg(lane.path()).done()
}

/// Only a branch that we made, that nothing else needs, and that is still at `tip`.
pub fn branch(repositories: &dyn Repositories, lane: &Destroyable, config: &Config, tip: Option<&str>) -> Result<()> {
    let (Some(branch), Some(tip), true) =
        (&lane.lane().own_branch, tip, lane.checkout().may_delete_branch(lane.record()))
    else {
        return Ok(());
    };
    let _turn = repositories.take_turn(&lane.checkout().git_dir, Subject::Refs)?;
    refs::delete_branch(&lane.checkout().repo, branch, tip)?;
    refs::clear_branch_config(&lane.checkout().repo, config, branch)
}
