//! Runs `stop`, then ends every process that the lane's hooks started. Nothing in the profile can prevent that.

use std::time::Duration;

use ccam_protocol::Hook;
use ccam_state::StoredLane;

use crate::agents::runs;
use crate::failure::{Context, Result};
use crate::job::Job;
use crate::lane::hooks::Hooks;
use crate::lane::setup;
use crate::process::{self, Interrupt};
use crate::profile::Profile;
use crate::undo::snapshot::Snapshot;

/// Between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(5);

/// `down` is the way out of a hook that hangs, so its own hook gets less time than the others.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);

pub enum Stop<'a, 'job> {
    Asked,
    /// A step of another verb, so the `stop` hook runs only if it is trusted, and after a snapshot.
    Implied(&'a mut Snapshot<'job>),
}

/// For a verb that takes the lane's files away: ends its runs too. Whether there was anything to stop.
pub fn stop_everything(job: &Job, snapshot: &mut Snapshot) -> Result<bool> {
    Ok(end_runs(job, &job.record()?.lane)? | stop_stack(job, Stop::Implied(snapshot))?)
}

/// Whether there was anything to stop.
pub fn stop_stack(job: &Job, stop: Stop) -> Result<bool> {
    let lane = job.record()?.lane;
    let Some(stack) = job.host.stack(&lane).filter(|stack| !stack.is_empty()) else { return Ok(false) };
    let (ports, was_booted) = (Vec::from_iter(lane.ports.values().copied()), stack.was_booted());
    job.progress("stopping the stack");
    if was_booted && lane.cwd.is_dir() {
        let profile = match stop {
            Stop::Asked => Profile::locate_with(&lane, Hook::Stop).map(Profile::read).transpose(),
            Stop::Implied(_) => setup::trusted_for(job, &lane, Hook::Stop),
        };
        if let (Stop::Implied(snapshot), Ok(Some(_))) = (stop, &profile) {
            snapshot.before_hook()?;
        }
        let ran = profile.and_then(|profile| profile.map_or(Ok(()), |profile| run_stop_hook(job, lane, profile)));
        job.warn(ran.err().map(|failure| failure.message));
    }
    Ok(stack.end_all(&ports, &job.requester.family(), GRACE).to("stop the lane's processes")? || was_booted)
}

fn run_stop_hook(job: &Job, lane: StoredLane, profile: Profile) -> Result<()> {
    let timeout = profile.keys.hook_timeout.min(STOP_TIMEOUT);
    let mut hooks = Hooks::prepare(job, lane, profile, false)?;
    // A `down` that came earlier asks for this very hook, and will find nothing left to run it for.
    if hooks.interrupt.is_raised() {
        hooks.interrupt = Interrupt::new().to("make a pipe")?;
    }
    hooks.run_within(Hook::Stop, &[], timeout)
}

/// Ends the lane's runs and awaits their exit, but not one that the request itself comes from. True if there were any.
fn end_runs(job: &Job, lane: &StoredLane) -> Result<bool> {
    let others = runs::alive_apart_from(&job.host, lane, &job.requester);
    if !others.is_empty() {
        job.progress("ending the lane's runs");
        process::end_trees(&others, &job.requester.family(), GRACE).to("end the lane's runs")?;
    }
    Ok(!others.is_empty())
}
