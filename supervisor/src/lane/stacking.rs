//! Lanes whose base is another lane's branch.

use std::path::Path;

use ccam_protocol::{Kind, LaneId, UndoId};
use ccam_state::{Footing, FormerFooting, Record};

use crate::failure::Result;
use crate::git::base::{self, Wanted};
use crate::git::refs::{self, head_ref};
use crate::git::standing::Standing;
use crate::host::{Host, label, shown};
use crate::job::Job;
use crate::worktree::{Destroyable, footing};

/// A lane to stack on.
pub struct Parent {
    pub branch: String,
    pub footing: Footing,
}

impl Parent {
    pub fn wanted(&self) -> Wanted {
        if self.footing.parent.is_some() {
            Wanted::Stacked(self.branch.clone())
        } else {
            Wanted::Exactly(self.branch.clone())
        }
    }
}

/// The lane of that repository which a base's name means, by its branch or its slug. A branch or a tag of that name
/// comes before a slug.
pub fn parent_named(host: &Host, repository: &Path, name: &str, is_known_to_git: bool) -> Result<Option<Parent>> {
    let mut lanes = host.records()?;
    lanes.retain(|it| it.lane.source_repo.as_deref() == Some(repository));
    let by_branch = lanes.iter().find(|it| it.lane.own_branch.as_deref() == Some(name));
    let by_slug = || lanes.iter().find(|it| !is_known_to_git && it.lane.slug.as_str() == name);
    let Some(record) = by_branch.or_else(by_slug) else { return Ok(None) };
    let branch = match record.lane.kind {
        Kind::Managed => record.lane.own_branch.clone(),
        Kind::Adopted => shown(record.clone()).branch,
    };
    let parent = |branch: String| {
        // A lane that sits on the base itself has nothing to be stacked on.
        let is_stack = !base::is_protected(&branch, record.lane.base_branch.as_deref());
        let stacked = Footing {
            parent: Some(record.lane.id),
            parents_base: record.lane.base_branch.clone(),
            ..Footing::default()
        };
        Parent { branch, footing: if is_stack { stacked } else { Footing::default() } }
    };
    Ok(branch.map(parent))
}

/// The lanes that `lane` is stacked on, nearest first, for as long as they are among `lanes`.
pub fn ancestors<'a>(lanes: &'a [Record], lane: &'a Record) -> impl Iterator<Item = &'a Record> {
    let parent = |child: &&Record| lanes.iter().find(|it| Some(it.lane.id) == child.footing.parent);
    std::iter::successors(Some(lane), parent).skip(1).take(lanes.len())
}

/// Each comes after the lane that it is stacked on. Otherwise their order stays.
pub fn parents_first(lanes: &[Record]) -> Vec<Record> {
    let mut sorted: Vec<Record> = Vec::new();
    for lane in lanes {
        for next in Vec::from_iter(ancestors(lanes, lane)).into_iter().rev().chain([lane]) {
            if sorted.iter().all(|it| it.lane.id != next.lane.id) {
                sorted.push(next.clone());
            }
        }
    }
    sorted
}

/// The lanes that are stacked on this one take over its base, since the verb that saved `record` ends its work at
/// `tip`. Unless that work was merged, the commits that they have of it become their own.
pub fn release_children(job: &Job, lane: &Destroyable, tip: Option<&str>, record: UndoId) -> Result<()> {
    let mut children = job.host.records()?;
    children.retain(|it| it.footing.parent == Some(job.lane));
    let Some(tip) = tip.filter(|_| !children.is_empty()) else { return Ok(()) };
    let (git, parent) = (&lane.checkout().repo, job.record()?);
    let Some(base) = footing::read_base(&parent, lane.checkout())? else { return Ok(()) };
    let standing = Standing::of(git, tip, &base.commit, footing::past(&parent, &base))?;
    let is_merged = job.host.store.read(|tables| tables.pending_merge(job.lane))?.is_some()
        || standing.as_ref().is_some_and(|it| it.own.is_empty());

    for child in children {
        let head = refs::commit_of(git, &head_ref(child.lane.own_branch.as_deref().unwrap_or_default()))?;
        let fork = match head.filter(|_| is_merged) {
            Some(head) => Standing::of(git, &head, tip, footing::known_past(&child.footing))?.map(|it| it.fork),
            None => standing.as_ref().map(|it| it.fork.clone()),
        };
        let former = Some(FormerFooting { record, footing: child.footing.clone() }.into());
        let (name, inherited) = footing::on(&parent, &base);
        job.write(|tables| tables.set_base(child.lane.id, &name, &Footing { commit: fork, former, ..inherited }))?;
        job.note(format!("{} was stacked on {}, and its base is now {name}", label(&child.lane), label(&parent.lane)));
        announce(&job.host, child.lane.id);
    }
    Ok(())
}

/// Takes back [`release_children`], for those that have not moved since. `branch` is the one that this lane has again.
pub fn restack_children(job: &Job, record: UndoId, branch: &str) -> Result<()> {
    for child in job.host.records()? {
        if let Some(former) = child.footing.former.filter(|former| former.record == record) {
            job.write(|tables| tables.set_base(child.lane.id, branch, &former.footing))?;
            announce(&job.host, child.lane.id);
        }
    }
    Ok(())
}

/// After an undo has taken the commits up to `after` off `base`: a lane that was put on top of them by hand must not
/// bring them back as its own.
pub fn disown(job: &Job, base: &str, after: &str) -> Result<()> {
    let (git_dir, lanes) = (job.record()?.git_dir, job.host.records()?);
    let git = job.git()?.on(git_dir.as_deref().unwrap_or(Path::new("")));
    let is_sibling =
        |it: &&Record| it.git_dir == git_dir && it.lane.id != job.lane && it.lane.base_branch.as_deref() == Some(base);
    for Record { lane, footing, .. } in lanes.iter().filter(is_sibling) {
        let has_them = |tip: &str| refs::holds(&git, tip, after) == Ok(true);
        if !lane.own_branch.as_deref().is_some_and(|branch| has_them(&head_ref(branch))) {
            continue;
        } else if !footing.commit.as_deref().is_some_and(has_them) {
            job.write(|tables| {
                tables.set_base(lane.id, base, &Footing { commit: Some(after.into()), ..footing.clone() })
            })?;
        }
        job.note(format!("{} lies on top of those commits; its next sync or merge leaves them behind", label(lane)));
    }
    Ok(())
}

/// The lane may have been removed since.
fn announce(host: &Host, lane: LaneId) {
    let _ = host.publish_lane(lane);
}
