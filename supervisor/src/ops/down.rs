//! `down`: runs `stop`, then ends every process that the lane's hooks started. Nothing in the profile can prevent that.

use std::time::Duration;

use ccam_protocol::{Hook, Lane, Reply, Stopped};

use super::Job;
use super::hook::Hooks;
use crate::failure::{Context, Result};
use crate::profile::Profile;

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);
/// `down` is the way out of a hook that hangs, so its own hook gets less time than the others.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);

pub fn run(job: &Job) -> Result<Reply> {
    let was_running = stop_stack(job)?;
    let stopped = Stopped { lane: job.lane, slug: job.record()?.lane.slug, was_running, notices: job.take_notices() };
    Ok(Reply::Down { lanes: vec![stopped] })
}

/// Whether there was anything to stop.
pub fn stop_stack(job: &Job) -> Result<bool> {
    let lane = job.record()?.lane;
    let Some(stack) = job.host.stack(&lane).filter(|stack| !stack.is_empty()) else { return Ok(false) };
    let (ports, was_booted) = (Vec::from_iter(lane.ports.values().copied()), stack.was_booted());
    job.progress("stopping the stack");
    if was_booted && lane.cwd.is_dir() {
        job.warn(run_stop_hook(job, lane).err().map(|failure| failure.message));
    }
    Ok(stack.end_all(&ports, &job.requester.family(), GRACE).to("stop the lane's processes")? || was_booted)
}

fn run_stop_hook(job: &Job, lane: Lane) -> Result<()> {
    let Some(profile) =
        Profile::locate(&lane).filter(|dir| dir.join("stop.sh").exists()).map(Profile::read).transpose()?
    else {
        return Ok(());
    };
    let timeout = profile.keys.hook_timeout.min(STOP_TIMEOUT);
    Hooks::prepare(job, lane, profile, false)?.run_within(Hook::Stop, &[], timeout)
}
