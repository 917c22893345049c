//! A lane as git sees it.

use std::path::{Path, PathBuf};

use ccam_protocol::{Kind, Root};
use ccam_state::{Record, StoredLane};

use crate::failure::Result;
use crate::git::worktrees::{self, Worktree, Worktrees};
use crate::git::{Git, Location, base};
use crate::parallel;

/// A file in the admin folder, and what it shows to be under way.
pub const OPERATIONS: [(&str, &str); 8] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase or `git am`"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("sequencer", "a cherry-pick or revert"),
    ("BISECT_LOG", "a bisect"),
    ("index.lock", "another git command"),
];

#[derive(Clone)]
pub struct Checkout {
    pub path: PathBuf,
    /// Whether the directory is there.
    pub is_present: bool,
    pub git_dir: PathBuf,
    /// Absent if git has no registration for it.
    pub admin_dir: Option<PathBuf>,
    pub worktree: Worktree,
    pub worktrees: Worktrees,
    /// The branches that were made for the repository's other lanes.
    pub other_lanes_branches: Vec<String>,
    /// Runs on the repository, outside any worktree.
    pub repo: Git,
}

impl Checkout {
    /// The worktree that holds `dir`, if one does.
    pub fn around(git: &Git, dir: &Path) -> Result<Option<Self>> {
        let git = git.at(dir);
        let (location, worktrees) = parallel::both(|| Location::of(&git), || Worktrees::read(&git));
        let Location { git_dir, admin_dir, top: Some(path) } = location? else { return Ok(None) };
        let worktrees = worktrees?;
        let worktree = worktrees.linked(&path).cloned().unwrap_or_else(|| worktrees.main());
        let repo = git.on(&git_dir);
        let (admin_dir, other_lanes_branches) = (Some(admin_dir), Vec::new());
        Ok(Some(Self { path, is_present: true, git_dir, admin_dir, worktree, worktrees, other_lanes_branches, repo }))
    }

    /// What the repository at `git_dir` knows of `path`, without looking there.
    pub fn listed(git: &Git, git_dir: &Path, path: &Path) -> Result<Self> {
        Self::among(Worktrees::read(&git.on(git_dir))?, git, git_dir, path)
    }

    pub fn among(worktrees: Worktrees, git: &Git, git_dir: &Path, path: &Path) -> Result<Self> {
        let repo = git.on(git_dir);
        let worktree = worktrees.linked(path).cloned();
        Ok(Self {
            path: path.into(),
            is_present: path.exists(),
            git_dir: git_dir.into(),
            admin_dir: if worktree.is_some() { worktrees::admin_dir(git_dir, path)? } else { None },
            worktree: worktree.unwrap_or_default(),
            worktrees,
            other_lanes_branches: Vec::new(),
            repo,
        })
    }

    pub fn beside(self, lanes: &[Record]) -> Self {
        let is_sibling = |it: &&Record| it.git_dir.as_ref() == Some(&self.git_dir) && it.lane.cwd != self.path;
        let owners = lanes.iter().filter(is_sibling).filter(|it| it.owns_branch);
        Self { other_lanes_branches: owners.filter_map(|it| it.lane.own_branch.clone()).collect(), ..self }
    }

    /// Whether git, run in the folder, found this very worktree.
    pub fn is_at(&self, seen_inside: &Location) -> bool {
        let Location { git_dir, admin_dir, top } = seen_inside;
        *git_dir == self.git_dir
            && self.admin_dir.as_deref().map(Root::real_path).as_ref() == Some(admin_dir)
            && top.as_ref() == Some(&self.path)
    }

    /// The operation that git has left for the user to finish, if any. A command that is merely running is none.
    pub fn operation(&self) -> Option<&'static str> {
        let admin_dir = self.admin_dir.as_ref()?;
        let lasting = OPERATIONS.into_iter().filter(|(name, _)| !name.ends_with(".lock"));
        lasting.filter(|(name, _)| admin_dir.join(name).exists()).map(|(_, what)| what).next()
    }

    /// The branch that is checked out; where git knows nothing of the worktree, the lane's own.
    pub fn head_branch(&self, lane: &StoredLane) -> Option<String> {
        if self.admin_dir.is_some() { self.worktree.branch.clone() } else { lane.own_branch.clone() }
    }

    /// The branch whose commits count as the lane's: its own, or in an adopted lane the one that is checked out.
    pub fn counted_branch<'a>(&'a self, lane: &'a StoredLane) -> Option<&'a str> {
        if lane.kind == Kind::Adopted { self.worktree.branch.as_deref() } else { lane.own_branch.as_deref() }
    }

    /// We made the lane's branch, and nothing else needs it.
    pub fn may_delete_branch(&self, Record { lane, owns_branch, .. }: &Record) -> bool {
        let is_needed = |name: &str| {
            base::is_protected(name, lane.base_branch.as_deref()) || self.worktrees.holder(name, &self.path).is_some()
        };
        *owns_branch && !lane.own_branch.as_deref().is_none_or(is_needed)
    }

    /// Git in the worktree; or, once that is gone, on what is left of it.
    pub fn git(&self) -> Git {
        match &self.admin_dir {
            Some(_) if self.is_present => self.repo.at(&self.path),
            Some(admin_dir) => self.repo.on(admin_dir),
            None => self.repo.clone(),
        }
    }
}
