//! The guard for a checkout that may be the user's own. A [`UsersCheckout`] exists only if git, run there, finds that
//! very worktree with no operation in progress. Its methods are all that we ever do to one, and none overwrites an
//! edit, an untracked file or an ignored one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ccam_protocol::{Code, Error};
use ccam_state::Trees;

use super::Checkout;
use super::carry::{self, would_overwrite};
use super::content::LargeFiles;
use crate::failure::Result;
use crate::git::trees::{self, Change};
use crate::git::{Git, index};

/// Git runs the user's hooks when it moves a checkout.
const HOOK_DEADLINE: Duration = Duration::from_secs(600);

pub struct UsersCheckout(Checkout);

impl UsersCheckout {
    pub fn check(git: &Git, git_dir: &Path, top: &Path) -> Result<Self> {
        let found = Checkout::around(git, top)?.filter(|found| found.path == top && found.git_dir == git_dir);
        let checkout = found.ok_or_else(|| {
            Error::new(Code::NotWorktree, format!("{} is no longer a checkout of this repository", top.display()))
                .hint("if it was moved, run `git worktree repair` in it")
        })?;
        if let Some(operation) = checkout.operation() {
            return Err(Error::new(Code::Blocked, format!("{operation} is in progress in {}", top.display()))
                .hint("finish or abort it first"));
        }
        Ok(Self(checkout))
    }

    pub fn checkout(&self) -> &Checkout {
        &self.0
    }

    /// Whether it has the branch checked out, at that commit.
    pub fn is_on(&self, branch: &str, commit: &str) -> bool {
        self.0.worktree.branch.as_deref() == Some(branch) && self.0.worktree.head.as_deref() == Some(commit)
    }

    /// Those of the paths in `changes` at which the user has work of their own.
    pub fn obstacles(&self, changes: &[Change]) -> Result<Vec<PathBuf>> {
        let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        let is_changed = |path: &PathBuf| changes.iter().any(|change| change.path == *path && !change.is_submodule);
        let edited = index::changes_among(&self.0.git(), &paths)?.into_iter().map(|change| change.path);
        let mut found: Vec<_> = edited.filter(is_changed).chain(carry::in_the_way(&self.0.path, changes)?).collect();
        found.sort();
        found.dedup();
        Ok(found)
    }

    pub fn check_can_go_to(&self, commit: &str) -> Result<()> {
        let head = self.0.worktree.head.as_deref().unwrap_or(commit);
        match &self.obstacles(&trees::changes(&self.0.repo, head, commit)?)?[..] {
            [] => Ok(()),
            paths => Err(would_overwrite(&self.0.path, paths)),
        }
    }

    /// Moves the branch that is checked out, and its files. No setting can make this a squash, or stash the user's
    /// edits.
    pub fn fast_forward(&self, branch: &str, commit: &str) -> Result<()> {
        let git = self.0.git();
        let merge = git.run(["merge", "--ff-only", "--quiet", "--no-autostash", "--no-overwrite-ignore", commit]);
        let merge = merge.config([format!("branch.{branch}.mergeOptions=")]).env("GIT_REFLOG_ACTION", "ccam merge");
        merge.deadline(HOOK_DEADLINE).done().or_else(|refusal| self.check_can_go_to(commit).and(Err(refusal)))
    }

    /// Takes a fast-forward back. What is staged stays so.
    pub fn step_back(&self, branch: &str, commit: &str) -> Result<()> {
        let git = self.0.git();
        let checkout = git.run(["checkout", "--quiet", "--no-overwrite-ignore", "-B", branch, commit, "--"]);
        checkout.deadline(HOOK_DEADLINE).done()
    }

    /// For edits that an undo record holds.
    pub fn carry(&self, from: &Trees, to: &Trees) -> Result<()> {
        carry::carry(&self.0, from, to, LargeFiles::Copied)
    }
}
