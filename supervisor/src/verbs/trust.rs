//! `trust`: lets a profile's content run unasked. Trust is for that exact content, in that one repository.

use std::path::PathBuf;

use ccam_protocol::{Code, Error, Kind, LaneId, Notice, Reply, Trusted, Verb, request};

use crate::failure::Result;
use crate::git::Git;
use crate::host::Host;
use crate::job::Job;
use crate::lane::hooks::Hooks;
use crate::lane::{addresses, setup};
use crate::profile::{Profile, trust};
use crate::requester::Requester;
use crate::worktree::Checkout;

/// For the lane; without one, for the checkout that the caller is in.
pub fn run(host: &Host, requester: &Requester, lane: Option<LaneId>, request: &request::Trust) -> Result<Trusted> {
    let record = lane.map(|id| host.record(id)).transpose()?;
    let (top, repository) = match &record {
        Some(record) => (record.lane.cwd.clone(), trust::repository_of(&record.lane).to_owned()),
        None => checkout_here(requester)?,
    };
    if request.revoke {
        host.store.write(|tables| tables.revoke_trust(&repository))?;
        return Ok(Trusted { repository, profile: None, trusted: false, notices: Vec::new() });
    }
    let is_foreign = record.as_ref().is_some_and(|record| record.setup.is_foreign);
    let profile = match Profile::require_in("this checkout", &top, Some(&repository)) {
        Err(error) if error.code == Code::NoProfile && is_foreign => None,
        profile => Some(profile?.dir),
    };
    if request.expect.is_some() && profile.as_deref().map(trust::digest).transpose()? != request.expect {
        return Err(Error::new(Code::Stale, "the profile has changed since it was shown").hint("read it again"));
    }
    if let Some(dir) = &profile {
        trust::grant(host, &repository, dir)?;
    }
    let mut notices = Vec::new();
    if let Some(lane) = record.map(|record| record.lane).filter(|lane| lane.kind == Kind::Managed) {
        agree_to_commits(host, lane.id)?;
        let message = format!("nothing was run: {} does the rest of the lane's set-up", Verb::Up.of(lane.id));
        notices.extend(profile.is_some().then_some(Notice { warning: false, message }));
    }
    host.tell_shells();
    Ok(Trusted { repository, profile, trusted: true, notices })
}

/// For this lane, and for any later one on its branch.
pub fn agree_to_commits(host: &Host, id: LaneId) -> Result<()> {
    let lane = host.record(id)?.lane;
    let branch = lane.own_branch.as_deref().unwrap_or_default();
    host.store.write(|tables| tables.set_foreign(trust::repository_of(&lane), branch, false))?;
    host.update_setup(id, |setup| setup.is_foreign = false)
}

/// What follows when the user agrees at the prompt of `add`.
pub fn set_up(job: &Job) -> Result<Reply> {
    let lane = job.usable_lane()?;
    let (repository, profile) = (trust::repository_of(&lane).to_owned(), Profile::find(&lane)?);
    let dir = profile.as_ref().map(|profile| profile.dir.clone());
    match profile {
        Some(profile) => drop(setup::catch_up(job, Hooks::prepare(job, lane, profile, false)?)?),
        None => addresses::keep_apart(job)?,
    }
    Ok(Reply::Trusted(Trusted { repository, profile: dir, trusted: true, notices: job.take_notices() }))
}

/// The top of the caller's worktree, and its repository.
pub fn checkout_here(requester: &Requester) -> Result<(PathBuf, PathBuf)> {
    let here = requester.resolve(None)?;
    let checkout = Checkout::around(&Git::find(&requester.env)?, &here)
        .map_err(|error| error.hint("run this inside a git repository or a lane"))?;
    Ok(checkout.map_or((here.clone(), here), |it| (it.path, it.worktrees.main().path)))
}
