//! `list`, and with `--git` the counts that a reset would report, and the state of the work.

use std::collections::BTreeMap;

use ccam_protocol::{LaneId, Listed, StackState, request};
use ccam_state::Record;

use crate::failure::Result;
use crate::host::{Host, shown};
use crate::requester::Requester;
use crate::review;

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
    let records = host.records()?;
    let reviewed = request.git.then(|| records.clone());
    let listed = records.into_iter().map(describe).collect();
    match reviewed {
        Some(records) => add_review(host, requester, &records, listed),
        None => Ok(listed),
    }
}

/// `records` must include each of the lanes' own, and those that they may conflict with.
pub fn add_review(host: &Host, requester: &Requester, records: &[Record], lanes: Vec<Listed>) -> Result<Vec<Listed>> {
    let mut reviewed = review::all(host, requester, records)?;
    let join = |listed: Listed| {
        let (git, progress, failure) = match reviewed.remove(&listed.lane.id) {
            Some(Ok(lane)) => (Some(lane.counts), lane.progress, lane.failure),
            Some(Err(failure)) => (None, None, Some(failure)),
            None => return listed,
        };
        // One that is being removed has nothing to report.
        let git_error = failure.filter(|_| listed.lane.cwd.exists()).map(|failure| failure.message);
        Listed { git, progress, git_error, ..listed }
    };
    Ok(lanes.into_iter().map(join).collect())
}
