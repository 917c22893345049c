//! `down`: runs `stop`, then ends every process that the lane's hooks started. Nothing in the profile can prevent that.

use ccam_protocol::{Reply, Stopped};

use crate::failure::Result;
use crate::job::Job;
use crate::stack::stop::{Stop, stop_stack};

pub fn run(job: &Job) -> Result<Reply> {
    let was_running = stop_stack(job, Stop::Asked)? || job.follows_interrupt;
    let stopped = Stopped { lane: job.lane, slug: job.record()?.lane.slug, was_running, notices: job.take_notices() };
    Ok(Reply::Down { lanes: vec![stopped] })
}
