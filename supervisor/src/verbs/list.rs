//! `list --git`: the same counts that a reset would report.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error, GitCounts, Kind, Listed, Status};
use ccam_state::Record;

use crate::failure::Result;
use crate::git::{Git, Location};
use crate::host::Host;
use crate::parallel;
use crate::requester::Requester;
use crate::worktree::Checkout;
use crate::worktree::checkout_of;
use crate::worktree::counts::{self, Repository};

/// One lane that cannot be counted says why, and does not hide the others.
pub fn add_counts(host: &Host, requester: &Requester, lanes: Vec<Listed>) -> Result<Vec<Listed>> {
    let (git, mut records) = (Git::find(&requester.env)?, host.records()?);
    let all = records.clone();
    let has_worktree =
        |it: &&Listed| !matches!(it.lane.status, Status::Provisioning | Status::Failed | Status::Missing);
    records.retain_mut(|record| {
        let listed = lanes.iter().filter(has_worktree).find(|it| it.lane.id == record.lane.id);
        // What a managed lane would lose depends on its own branch, whichever is checked out.
        if let Some(adopted) = listed.filter(|it| it.lane.kind == Kind::Adopted) {
            record.lane = adopted.lane.clone();
        }
        listed.is_some()
    });
    let read = |git_dir: &Path| Repository::read(host, &git.on(git_dir), &requester.env);
    let mut git_dirs: Vec<PathBuf> =
        records.iter().filter(|it| it.lane.kind == Kind::Managed).filter_map(|it| it.git_dir.clone()).collect();
    git_dirs.sort();
    git_dirs.dedup();
    let shared: BTreeMap<_, _> = git_dirs.iter().zip(parallel::map(&git_dirs, |git_dir| read(git_dir))).collect();

    let count = |record: &Record| -> Result<Option<GitCounts>> {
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
