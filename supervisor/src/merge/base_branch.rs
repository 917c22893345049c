//! The local branch that lanes are merged into. This is the only code that moves a base.

use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error};
use ccam_state::Record;

use crate::failure::Result;
use crate::git::refs::{self, Refs, head_ref};
use crate::git::remote::Upstream;
use crate::git::worktrees::Worktrees;
use crate::git::{Config, Git, base};
use crate::turns::{Repositories, Subject};
use crate::worktree::UsersCheckout;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BaseBranch {
    pub git_dir: PathBuf,
    /// The main worktree, or the bare directory.
    pub source: PathBuf,
    pub name: String,
}

/// Where the branch is at one moment, here and on its remote.
#[derive(Clone, PartialEq)]
pub struct Position {
    pub local: Option<String>,
    pub remote: Option<String>,
    pub upstream: Upstream,
    /// What a merge builds on: the local branch, unless it is only behind the remote's.
    pub start: String,
    /// Each has commits that the other lacks.
    pub has_diverged: bool,
}

impl BaseBranch {
    pub fn of(record: &Record, name: &str) -> Self {
        let (git_dir, source) = (record.git_dir.clone(), record.lane.source_repo.clone());
        Self { git_dir: git_dir.unwrap_or_default(), source: source.unwrap_or_default(), name: name.into() }
    }

    pub fn position(&self, git: &Git, config: &Config) -> Result<Position> {
        let (git, name) = (git.on(&self.git_dir), &self.name);
        let refs = Refs::read(&git, &base::patterns(name))?;
        let local = refs.branch(name).map(String::from);
        let (mut upstream, mut remote) = (base::upstream(config, name), None);
        for candidate in Upstream::candidates(config, name) {
            if let Some(commit) = candidate.commit(&git, &refs, name)? {
                (upstream, remote) = (candidate, Some(commit));
                break;
            }
        }
        let (start, has_diverged) = match (&local, &remote) {
            (Some(local), Some(remote)) if refs::holds(&git, local, remote)? => (local, false),
            (Some(local), Some(remote)) if !refs::holds(&git, remote, local)? => (local, true),
            (_, Some(only)) | (Some(only), None) => (only, false),
            (None, None) => return Err(Error::new(Code::BadBase, format!("{name} is not a branch to merge into"))),
        };
        Ok(Position { start: start.clone(), local, remote, upstream, has_diverged })
    }

    /// The worktree that has the branch checked out, if one does.
    pub fn checkout(&self, git: &Git) -> Result<Option<UsersCheckout>> {
        let worktrees = Worktrees::read(&git.on(&self.git_dir))?;
        let Some(holder) = worktrees.holder(&self.name, Path::new("")) else { return Ok(None) };
        // Where the git directory lies apart from the main checkout, git lists it in the checkout's place.
        let top = if holder.path == worktrees.main().path { &self.source } else { &holder.path };
        top.exists().then(|| UsersCheckout::check(git, &self.git_dir, top)).transpose()
    }

    /// Fast-forwards it, with its checkout. False if it is no longer at `from`, or its checkout has left it.
    pub fn advance(&self, repositories: &dyn Repositories, git: &Git, from: Option<&str>, to: &str) -> Result<bool> {
        self.go(repositories, git, from, to, |checkout| checkout.fast_forward(&self.name, to))
    }

    pub fn step_back(&self, repositories: &dyn Repositories, git: &Git, from: &str, to: &str) -> Result<bool> {
        self.go(repositories, git, Some(from), to, |checkout| checkout.step_back(&self.name, to))
    }

    fn go(
        &self,
        repositories: &dyn Repositories,
        git: &Git,
        from: Option<&str>,
        to: &str,
        in_checkout: impl FnOnce(&UsersCheckout) -> Result<()>,
    ) -> Result<bool> {
        let repo = git.on(&self.git_dir);
        let attempt = match self.checkout(git)? {
            Some(checkout) if from.is_some_and(|from| checkout.is_on(&self.name, from)) => in_checkout(&checkout),
            Some(_) => return Ok(false),
            None => {
                let _turn = repositories.take_turn(&self.git_dir, Subject::Refs)?;
                refs::move_branch(&repo, &self.name, from, to, "ccam merge")
            }
        };
        // Git may fail after it has moved the branch, as when a hook does.
        match refs::commit_of(&repo, &head_ref(&self.name))? {
            Some(tip) if tip == to => Ok(true),
            tip if tip.as_deref() == from => attempt.map(|()| false),
            // Somebody has committed, just before or just after.
            Some(tip) => Ok(attempt.is_ok() && refs::holds(&repo, &tip, to)?),
            None => Ok(false),
        }
    }

    /// New lanes start from the local branch for as long as this commit has not been pushed.
    pub fn note_last_merge(&self, repositories: &dyn Repositories, git: &Git, commit: Option<&str>) -> Result<()> {
        let _turn = repositories.take_turn(&self.git_dir, Subject::Refs)?;
        base::set_last_merge(&git.on(&self.git_dir), &self.name, commit)
    }
}

impl Position {
    /// What `git rev-list` must leave out to show only what a push would publish.
    pub fn published(&self) -> String {
        format!("--remotes={}", self.upstream.remote)
    }

    pub fn divergence(&self, base: &BaseBranch) -> Option<String> {
        let (name, theirs) = (&base.name, self.upstream.short_name());
        self.has_diverged.then(|| format!("{name} and {theirs} each have commits that the other lacks"))
    }

    pub fn check_can_push(&self, base: &BaseBranch) -> Result<()> {
        let Some(fact) = self.divergence(base) else { return Ok(()) };
        Err(Error::new(Code::Blocked, format!("{fact}, so a push would need force"))
            .hint(format!("run `git pull --rebase` on {} first", base.name)))
    }
}
