//! `list`, and with `--git` the same counts that a reset would report.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error, GitCounts, Kind, LaneId, Listed, StackState, Status, request};
use ccam_state::Record;

use crate::failure::Result;
use crate::git::{Git, Location};
use crate::host::{Host, shown};
use crate::parallel;
use crate::requester::Requester;
use crate::worktree::counts::{self, Repository};
use crate::worktree::{Checkout, checkout_of};

/// `recovering` are the lanes whose recovery has stalled.
pub fn run(
    host: &Host,
    requester: &Requester,
    request: &request::List,
    stacks: &BTreeMap<LaneId, StackState>,
    recovering: &[LaneId],
) -> Result<Vec<Listed>> {
    let describe = |record: Record| {
        let id = record.lane.id;
        let waits = recovering.contains(&id).then(|| "the recovery from a crash is waiting for git".into());
        let problem = waits.or(record.setup.problem.clone());
        Listed { problem, ..Listed::new(shown(record), stacks.get(&id).copied().unwrap_or_default()) }
    };
    let listed = host.records()?.into_iter().map(describe).collect();
    if request.git { add_counts(host, requester, listed) } else { Ok(listed) }
}

/// One lane that cannot be counted says why, and does not hide the others.
fn add_counts(host: &Host, requester: &Requester, lanes: Vec<Listed>) -> Result<Vec<Listed>> {
    let (git, mut records) = (Git::find(&requester.env)?, host.records()?);
    let all = records.clone();
    let has_worktree =
        |it: &&Listed| !matches!(it.lane.status, Status::Provisioning | Status::Failed | Status::Missing);
    records.retain(|record| lanes.iter().filter(has_worktree).any(|it| it.lane.id == record.lane.id));
    let read = |git_dir: &Path| Repository::read(host, &git.on(git_dir), &requester.env);
    let mut git_dirs: Vec<PathBuf> =
        records.iter().filter(|it| it.lane.kind == Kind::Managed).filter_map(|it| it.git_dir.clone()).collect();
    git_dirs.sort();
    git_dirs.dedup();
    let shared: BTreeMap<_, _> = git_dirs.iter().zip(parallel::map(&git_dirs, |git_dir| read(git_dir))).collect();

    let count = |record: &Record| -> Result<Option<GitCounts>> {
        let git = requester.git_for(record.lane.id)?;
        let Some((git_dir, repository)) = record
            .git_dir
            .as_ref()
            .filter(|_| record.lane.kind == Kind::Managed)
            .and_then(|dir| shared.get_key_value(dir))
        else {
            let adopted = checkout_of(host, &git, record)?;
            return adopted.map(|it| counts::of(host, record, &it, &read(&it.git_dir)?, || Ok(()))).transpose();
        };
        let repository = repository.as_ref().map_err(Error::clone)?;
        let checkout = Checkout::among(repository.worktrees.clone(), &git, git_dir, &record.lane.cwd)?.beside(&all);
        let verify = || match checkout.is_at(&Location::of(&git.at(&checkout.path))?) {
            true => Ok(()),
            false => Err(Error::new(
                Code::NotWorktree,
                format!("{} is no longer the lane's worktree", checkout.path.display()),
            )),
        };
        counts::of(host, record, &checkout, repository, verify).map(Some)
    };
    let mut counted: BTreeMap<_, _> = records.iter().map(|it| it.lane.id).zip(parallel::map(&records, count)).collect();
    let join = |listed: Listed| match counted.remove(&listed.lane.id).unwrap_or(Ok(None)) {
        Ok(git) => Listed { git, ..listed },
        // One that is being removed has nothing to report.
        Err(error) => Listed { git_error: listed.lane.cwd.exists().then_some(error.message), ..listed },
    };
    Ok(lanes.into_iter().map(join).collect())
}
