//! `preflight`: what a destructive verb would discard. It changes nothing.

use ccam_protocol::{Action, Code, Error, LaneId, Preflight, Reply, Status};
use ccam_state::Record;

use super::purge;
use crate::failure::Result;
use crate::host::{Host, label, observed};
use crate::lane::row;
use crate::requester::Requester;
use crate::worktree;
use crate::worktree::preflight::{self, Subject};
use crate::worktree::survey::{Purpose, Survey};

pub fn run(host: &Host, requester: &Requester, id: LaneId, action: Action) -> Result<Reply> {
    let purpose = match action {
        Action::Reset => Purpose::Reset { on_new_branch: false },
        Action::Remove => Purpose::Remove,
        Action::Purge => return purge::preflight(host, id).map(Reply::PurgePreflight),
    };
    let count = || count(host, requester, id, action, purpose);
    // A read waits for no verb, so one may have moved the lane's files from under it.
    let report = count().or_else(|_| check_at_rest(host, id).and_then(|()| count()))?;
    Ok(Reply::Preflight(report.into()))
}

pub fn of_removal(host: &Host, requester: &Requester, id: LaneId) -> Result<Preflight> {
    count(host, requester, id, Action::Remove, Purpose::Remove)
}

fn check_at_rest(host: &Host, id: LaneId) -> Result<()> {
    let is_changing = host.store.read(|tables| tables.unfinished(id))?.is_some();
    let lane = host.record(id)?.lane;
    if !is_changing {
        return Ok(());
    }
    Err(Error::new(Code::NotReady, format!("{} is being changed, and cannot be counted", label(&lane)))
        .hint("try again in a moment"))
}

fn count(host: &Host, requester: &Requester, id: LaneId, action: Action, purpose: Purpose) -> Result<Preflight> {
    let stored = host.record(id)?;
    let record = Record { lane: observed(stored.clone()), ..stored.clone() };
    if record.lane.status == Status::Provisioning {
        // Files that are yet to be checked out would count as deleted.
        crate::job::usable(record.clone())?;
    }
    let checkout =
        if row::is_only_a_row(&stored) { None } else { worktree::checkout_of(host, &requester.git_for(id)?, &record)? };
    let Some(checkout) = checkout else { return Ok(preflight::bare(action, &record.lane)) };
    let survey = Survey::take(&record, &checkout, purpose)?;
    preflight::report(host, requester, &Subject { record: &record, checkout: &checkout, survey: &survey, purpose })
}
