//! The slug, folder and branch of a new lane.

use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error, Kind, LaneId, Root, Slug, Status, Verb, repository_name};
use ccam_state::Record;

use crate::failure::Result;
use crate::files;
use crate::git::refs::Refs;
use crate::git::remote;
use crate::git::worktrees::Worktrees;
use crate::host::Host;
use crate::turns::Turn;

/// The names that the repository's other lanes have, or are about to get.
#[derive(Default)]
pub struct Taken {
    slugs: Vec<Slug>,
    branches: Vec<(LaneId, String)>,
    /// Those of every repository's lanes.
    folders: Vec<PathBuf>,
}

impl Taken {
    /// It stays true for as long as `turn` lasts.
    pub fn read(host: &Host, turn: &Turn, git_dir: &Path, except: Option<LaneId>) -> Result<Self> {
        let mut taken = Self::default();
        let mut note = |lane: LaneId, slug: &Slug, branch: Option<&String>| {
            if Some(lane) != except {
                taken.slugs.push(slug.clone());
                taken.branches.extend(branch.map(|branch| (lane, branch.clone())));
            }
        };
        turn.reservations.iter().for_each(|it| note(it.lane, &it.slug, Some(&it.branch)));
        let (records, plans) = host.store.read(|tables| Ok((tables.lanes()?, tables.unfinished_rewinds()?)))?;
        for Record { lane, .. } in records.iter().filter(|it| it.git_dir.as_deref() == Some(git_dir)) {
            let has_branch = lane.kind == Kind::Managed && lane.status != Status::Failed;
            note(lane.id, &lane.slug, lane.own_branch.as_ref().filter(|_| has_branch));
            // After a crash, only the journal knows what the lane is about to be called.
            for (_, plan) in plans.iter().filter(|(id, _)| *id == lane.id) {
                note(lane.id, &plan.slug, Some(&plan.branch));
            }
        }
        Ok(Self { folders: records.into_iter().map(|it| it.lane.cwd).collect(), ..taken })
    }

    pub fn has_slug(&self, slug: &Slug) -> bool {
        self.slugs.contains(slug)
    }

    pub fn owner_of(&self, branch: &str) -> Option<LaneId> {
        self.branches.iter().find(|(_, name)| name.eq_ignore_ascii_case(branch)).map(|(lane, _)| *lane)
    }

    pub fn is_free_folder(&self, worktrees: &Worktrees, path: &Path) -> Result<bool> {
        Ok(!self.folders.iter().any(|it| it == path)
            && worktrees.linked(path).is_none()
            && files::lstat(path)?.is_none())
    }

    /// The first of `slugs` that is free and whose folder is, with that folder.
    pub fn first_free(
        &self,
        root: &Root,
        worktrees: &Worktrees,
        slugs: impl Iterator<Item = Slug>,
    ) -> Result<(Slug, PathBuf)> {
        let repository = repository_name(&worktrees.main().path);
        for slug in slugs.filter(|slug| !self.has_slug(slug)) {
            let path = root.path().join(format!("{repository}__{slug}"));
            if self.is_free_folder(worktrees, &path)? {
                return Ok((slug, path));
            }
        }
        unreachable!("there are more variants than folders")
    }
}

/// Whether the branch exists already. It is an error if a lane at `path` could not have it.
pub fn check_branch(refs: &Refs, worktrees: &Worktrees, taken: &Taken, branch: &str, path: &Path) -> Result<bool> {
    let variant = || refs.variant_of(branch).filter(|_| refs.branch(branch).is_none());
    if let Some(other) = refs.in_the_way_of(branch).or_else(variant) {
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
    if let Some(owner) = taken.owner_of(branch) {
        return Err(Error::new(Code::BranchBusy, format!("the branch {branch} belongs to lane {owner}"))
            .hint("work in that lane, or start a new branch under another name with --slug"));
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
            "{branch} is a new branch, although {remote} has one of that name; {} is the way to \
             continue {remote}'s",
            Verb::Add.with("--branch").with(branch)
        )
    })
}
