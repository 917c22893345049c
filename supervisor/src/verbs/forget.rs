//! `forget`: stops the stack and drops the lane's row. It touches no file of the lane.

use ccam_protocol::{Code, Error, Reply, Status};

use crate::failure::Result;
use crate::host::label;
use crate::job::Job;
use crate::lane::row;
use crate::stack::stop;

pub fn run(job: &Job) -> Result<Reply> {
    let lane = job.host.lane(job.lane)?;
    let is_removable = lane.status != Status::Failed
        && !row::is_only_a_row(&job.record()?)
        && match job.guard() {
            Ok(_) => true,
            Err(refusal) if matches!(refusal.code, Code::NotManaged | Code::OutsideRoot | Code::NotWorktree) => false,
            Err(_) if lane.status == Status::Missing => false,
            Err(failure) => return Err(failure),
        };
    if is_removable {
        return Err(Error::new(
            Code::Blocked,
            format!("{} is managed, and forgetting it would strand its worktree and branch", label(&lane)),
        )
        .hint(format!("use `ccamctl remove {}`, which can be undone", lane.id)));
    }
    stop::stop_stack(job, stop::Stop::Implied)?;
    job.data().leave_behind()?;
    row::drop_lane(job, &lane, |_| Ok(true))?;
    Ok(Reply::Forgotten { lane: lane.into(), notices: job.take_notices() })
}
