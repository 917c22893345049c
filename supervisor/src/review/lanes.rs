//! Reviews lanes side by side, and reads what a repository's lanes share only once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ccam_protocol::{Code, Conflict, Error, GitCounts, Kind, LaneId, Progress, Status, WorkState};
use ccam_state::Record;

use super::{conflicts, outlook, test_results};
use crate::failure::Result;
use crate::git::{Git, Location, trees};
use crate::host::counts::{Content, Outlook};
use crate::host::{Host, observed};
use crate::parallel;
use crate::requester::Requester;
use crate::worktree::counts::{self, Counted, Repository};
use crate::worktree::{Checkout, checkout_of};

/// More of a conflict's files than this are not named.
const MOST_FILES: usize = 100;

pub struct Reviewed {
    pub checkout: Checkout,
    pub counts: GitCounts,
    pub content: Option<Arc<Content>>,
    pub outlook: Option<Arc<Outlook>>,
    pub progress: Option<Progress>,
    /// Why only the counts could be made.
    pub failure: Option<Error>,
}

/// A lane that is no worktree is left out. One that cannot be reviewed says why, and does not hide the others.
pub fn all(host: &Host, requester: &Requester, records: &[Record]) -> Result<BTreeMap<LaneId, Result<Reviewed>>> {
    let mut reviewed = each(host, requester, records)?;
    let mut repositories: BTreeMap<PathBuf, Vec<(LaneId, &mut Reviewed)>> = BTreeMap::new();
    for (id, lane) in &mut reviewed {
        if let Ok(lane) = lane
            && lane.outlook.is_some()
        {
            repositories.entry(lane.checkout.git_dir.clone()).or_default().push((*id, lane));
        }
    }
    for (git_dir, mut lanes) in repositories {
        if let Err(failure) = add_conflicts(host, &git_dir, &mut lanes) {
            for (_, lane) in lanes {
                (lane.progress, lane.failure) = (None, Some(failure.clone()));
            }
        }
    }
    Ok(reviewed)
}

/// Its conflicts with other lanes are left out.
pub fn one(host: &Host, requester: &Requester, record: &Record) -> Result<Option<Reviewed>> {
    each(host, requester, std::slice::from_ref(record))?.into_values().next().transpose()
}

fn add_conflicts(host: &Host, git_dir: &Path, lanes: &mut [(LaneId, &mut Reviewed)]) -> Result<()> {
    let outlooks = Vec::from_iter(lanes.iter().filter_map(|(_, it)| Some((&it.checkout, it.outlook.as_deref()?))));
    for (one, other, files) in conflicts::among(host, git_dir, &outlooks)? {
        for (place, with) in [(one, lanes[other].0), (other, lanes[one].0)] {
            if let Some(progress) = &mut lanes[place].1.progress {
                progress.conflicts_with.push(with);
                progress.conflicts.push(conflict(Some(with), &files));
            }
        }
    }
    Ok(())
}

fn conflict(with: Option<LaneId>, files: &[PathBuf]) -> Conflict {
    Conflict { with, files: trees::names(&files[..files.len().min(MOST_FILES)]) }
}

/// As [`all`], but their conflicts with each other are left out.
pub fn each(host: &Host, requester: &Requester, records: &[Record]) -> Result<BTreeMap<LaneId, Result<Reviewed>>> {
    let (git, all) = (Git::find(&requester.env)?, host.records()?);
    let has_worktree = |record: &&Record| {
        !record.setup.is_for_merge
            && !matches!(observed((*record).clone()).status, Status::Provisioning | Status::Failed | Status::Missing)
    };
    let records: Vec<_> = records.iter().filter(has_worktree).collect();
    let managed_in = |record: &Record| record.git_dir.clone().filter(|_| record.lane.kind == Kind::Managed);

    let read = |git_dir: &Path| Repository::read(host, &git.on(git_dir), &requester.env);
    let mut git_dirs: Vec<PathBuf> = records.iter().filter_map(|record| managed_in(record)).collect();
    git_dirs.sort();
    git_dirs.dedup();
    let shared: BTreeMap<_, _> = git_dirs.iter().zip(parallel::map(&git_dirs, |git_dir| read(git_dir))).collect();

    let review_lane = |record: &&Record| -> Result<Option<Reviewed>> {
        let git = requester.git_for(record.lane.id)?;
        let Some(git_dir) = managed_in(record) else {
            let Some(checkout) = checkout_of(host, &git, record)? else { return Ok(None) };
            let own;
            let repository = match shared.get(&checkout.git_dir) {
                Some(Ok(repository)) => repository,
                _ => {
                    own = read(&checkout.git_dir)?;
                    &own
                }
            };
            let counted = counts::of(host, record, &checkout, repository, || Ok(()))?;
            return Ok(Some(review(host, record, checkout, repository, &counted)));
        };
        let repository = shared[&git_dir].as_ref().map_err(Error::clone)?;
        let checkout = Checkout::among(repository.worktrees.clone(), &git, &git_dir, &record.lane.cwd)?.beside(&all);
        let verify = || match checkout.is_at(&Location::of(&git.at(&checkout.path))?) {
            true => Ok(()),
            false => Err(Error::new(
                Code::NotWorktree,
                format!("{} is no longer the lane's worktree", checkout.path.display()),
            )),
        };
        let counted = counts::of(host, record, &checkout, repository, verify)?;
        Ok(Some(review(host, record, checkout, repository, &counted)))
    };
    let reviewed = records.iter().zip(parallel::map(&records, review_lane));
    Ok(reviewed.filter_map(|(record, lane)| Some((record.lane.id, lane.transpose()?))).collect())
}

fn review(host: &Host, record: &Record, checkout: Checkout, repository: &Repository, counted: &Counted) -> Reviewed {
    let Counted { uncommitted, unpushed, .. } = counted;
    let counts = GitCounts { dirty: uncommitted.dirty, untracked: uncommitted.untracked, unpushed: *unpushed };
    let mut lane = Reviewed { checkout, counts, content: None, outlook: None, progress: None, failure: None };
    let mut complete = || {
        (lane.content, lane.outlook) = outlook::of(host, record, &lane.checkout, counted)?;
        let Some(outlook) = &lane.outlook else { return Ok(()) };
        lane.progress = Some(Progress {
            ahead: outlook.standing.ahead,
            behind: outlook.standing.behind,
            added: outlook.added,
            deleted: outlook.deleted,
            work: state(&lane.checkout, repository, outlook, *unpushed)?,
            conflicts_with: Vec::new(),
            conflicts: outlook.conflicts.iter().map(|files| conflict(None, files)).collect(),
            tests: test_results::of(host, record, &outlook.content.tree)?,
            stacked_on: record.footing.parent,
        });
        Ok(())
    };
    lane.failure = complete().err();
    if lane.failure.is_some() {
        // What is remembered may need objects that have been pruned.
        host.counts.forget(record.lane.id);
    }
    lane
}

fn state(checkout: &Checkout, repository: &Repository, outlook: &Outlook, unpushed: u64) -> Result<WorkState> {
    let head = &outlook.standing.head;
    let is_on_a_remote = || -> Result<bool> {
        Ok(repository.refs.has_remote_branch_at(head)
            || checkout.repo.run(["rev-list", "--max-count=1", head, "--not", "--remotes"]).text()?.is_empty())
    };
    Ok(if checkout.operation().is_some() {
        WorkState::Rebasing
    } else if !outlook.content.is_committed {
        WorkState::Working
    } else if outlook.is_merged {
        WorkState::Merged
    } else if outlook.standing.own.is_empty() {
        WorkState::Empty
    } else if outlook.conflicts.is_some() {
        WorkState::Conflicts
    } else if unpushed == 0 && !outlook.standing.was_reverted && is_on_a_remote()? {
        WorkState::Pushed
    } else {
        WorkState::Ready
    })
}
