//! Ends a lane that was made for a trial, or to test a merge.

use ccam_protocol::{Blocker, Force, Reply, request};
use ccam_state::Setup;

use super::remove;
use crate::failure::Result;
use crate::job::Job;
use crate::undo::{record, sweep};

/// Removes the lane as any other is removed. A `teardown` that fails is the error, and does not keep the lane.
pub fn run(job: &Job) -> Result<Reply> {
    let setup = job.record()?.setup;
    let remove_with = |more: &[Blocker]| {
        let force = Force([&Force::all().0, more].concat());
        remove::run(job, request::Remove { confirm: true, force, ..Default::default() })
    };
    let removed = remove_with(&[]);
    if removed.is_err() {
        remove_with(&[Blocker::SkipTeardown])?;
    }
    drop_records(job, &setup)?;
    removed
}

/// A trial's stay if somebody made a commit in the lane. The commits of a merge's lane are only copies.
pub fn drop_records(job: &Job, setup: &Setup) -> Result<()> {
    let mut records = record::list(&job.host)?;
    records.retain(|record| record.lane == job.lane);
    if setup.is_for_merge || records.iter().all(|record| record.counts.unpushed == 0) {
        sweep::condemn(&job.host, records.iter().map(|record| record.id))?;
    }
    // A trial promises to leave nothing. A merge does not wait, and the janitor follows it.
    if setup.is_for_trial {
        sweep::sweep(&job.host, &job.requester)?;
    }
    Ok(())
}
