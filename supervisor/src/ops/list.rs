//! `list --git`: the same counts that a reset would report.

use ccam_protocol::{GitCounts, Kind, Listed, Status};
use ccam_state::Record;

use crate::destroy::Destroyable;
use crate::failure::Result;
use crate::git::Git;
use crate::host::Host;
use crate::inspect::Checkout;
use crate::inspect::survey::{Purpose, Survey};
use crate::parallel;
use crate::requester::Requester;

/// One lane that cannot be counted says why, and does not hide the others.
pub fn add_counts(host: &Host, requester: &Requester, lanes: Vec<Listed>) -> Result<Vec<Listed>> {
    let git = Git::find(&requester.env)?;
    let counted = parallel::map(&lanes, |listed| match listed.lane.status {
        Status::Provisioning | Status::Failed | Status::Missing => Ok(None),
        _ => counts(host, &git, Record { lane: listed.lane.clone(), ..host.record(listed.lane.id)? }),
    });
    let join = |(listed, counted): (Listed, Result<_>)| match counted {
        Ok(git) => Listed { git, ..listed },
        Err(error) => Listed { git_error: Some(error.message), ..listed },
    };
    Ok(lanes.into_iter().zip(counted).map(join).collect())
}

fn counts(host: &Host, git: &Git, record: Record) -> Result<Option<GitCounts>> {
    let Some(checkout) = checkout_of(host, git, &record)? else { return Ok(None) };
    let counts = Survey::take(&record, &checkout, Purpose::Look)?.counts();
    Ok(Some(GitCounts { dirty: counts.dirty, untracked: counts.untracked, unpushed: counts.unpushed }))
}

/// A managed lane passes the guard first, or the counts could be those of a repository around it.
pub(super) fn checkout_of(host: &Host, git: &Git, record: &Record) -> Result<Option<Checkout>> {
    match record.lane.kind {
        Kind::Managed => Ok(Some(Destroyable::check(host, git, record.clone())?.checkout().clone())),
        Kind::Adopted if record.git_dir.is_some() && record.lane.cwd.is_dir() => {
            Checkout::around(git, &record.lane.cwd)
        }
        Kind::Adopted => Ok(None),
    }
}
