//! `forget`: stops the stack and drops the lane's row. It touches no file of the lane.

use ccam_protocol::{Code, Error, LaneId, Reply, Status, Verb, advice};
use ccam_state::StoredLane;

use crate::failure::Result;
use crate::git::Git;
use crate::host::{Host, label};
use crate::job::Job;
use crate::lane::row;
use crate::requester::Requester;
use crate::stack::stop;
use crate::undo::snapshot::Snapshot;
use crate::worktree::{self, Destroyable};

/// It is also asked before the verb is queued, since queueing it interrupts the lane's hook.
pub fn check(host: &Host, requester: &Requester, id: LaneId) -> Result<StoredLane> {
    let (lane, record) = (host.lane(id)?, host.record(id)?);
    let guard = || {
        worktree::check_kind_and_root(host, &record.lane)?;
        Destroyable::check(host, &Git::find(&requester.env)?, record.clone())
    };
    let is_removable = lane.status != Status::Failed
        && !row::is_only_a_row(&record)
        && match guard() {
            Ok(_) => true,
            Err(refusal) if matches!(refusal.code, Code::NotManaged | Code::OutsideRoot | Code::NotWorktree) => {
                lane.status == Status::Provisioning
            }
            Err(_) if lane.status == Status::Missing => false,
            Err(failure) => return Err(failure),
        };
    if is_removable {
        return Err(Error::new(
            Code::Blocked,
            format!("{} is managed, and forgetting it would strand its worktree and branch", label(&lane)),
        )
        .hint(advice!["use ", Verb::Remove.of(lane.id), ", which can be undone"]));
    }
    Ok(lane)
}

pub fn run(job: &Job) -> Result<Reply> {
    let lane = check(&job.host, &job.requester, job.lane)?;
    stop::stop_stack(job, stop::Stop::Implied(&mut Snapshot::not_needed(job)))?;
    let shown = job.host.shown(job.lane)?;
    job.data().leave_behind()?;
    row::drop_lane(job, &lane, |_| Ok(true))?;
    Ok(Reply::Forgotten { lane: shown.into(), notices: job.take_notices() })
}
