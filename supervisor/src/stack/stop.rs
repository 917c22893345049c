//! Runs `stop`, then ends every process that the lane's hooks started. Nothing in the profile can prevent that.

use std::time::Duration;

use ccam_protocol::{Hook, Lane};

use crate::agents::runs;
use crate::failure::{Context, Result};
use crate::job::Job;
use crate::lane::hooks::Hooks;
use crate::process;
use crate::profile::Profile;
use crate::profile::trust::{self, Unasked};

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);

/// `down` is the way out of a hook that hangs, so its own hook gets less time than the others.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub enum Stop {
    Asked,
    /// A step of another verb, so the `stop` hook runs only if it is trusted.
    Implied,
}

/// Whether [`stop_everything`] would run the `stop` hook.
pub fn runs_hook_unasked(job: &Job, lane: &Lane) -> bool {
    job.host.stack(lane).is_some_and(|stack| stack.was_booted())
        && matches!(trust::unasked(&job.host, lane, Hook::Stop), Ok(Unasked::Runs { .. }))
}

/// For a verb that takes the lane's files away: ends its runs too. Whether there was anything to stop.
pub fn stop_everything(job: &Job) -> Result<bool> {
    Ok(end_runs(job, &job.record()?.lane)? | stop_stack(job, Stop::Implied)?)
}

/// Whether there was anything to stop.
pub fn stop_stack(job: &Job, stop: Stop) -> Result<bool> {
    let lane = job.record()?.lane;
    let Some(stack) = job.host.stack(&lane).filter(|stack| !stack.is_empty()) else { return Ok(false) };
    let (ports, was_booted) = (Vec::from_iter(lane.ports.values().copied()), stack.was_booted());
    job.progress("stopping the stack");
    if was_booted && lane.cwd.is_dir() {
        job.warn(run_stop_hook(job, lane, stop).err().map(|failure| failure.message));
    }
    Ok(stack.end_all(&ports, &job.requester.family(), GRACE).to("stop the lane's processes")? || was_booted)
}

fn run_stop_hook(job: &Job, lane: Lane, stop: Stop) -> Result<()> {
    let profile = match stop {
        Stop::Asked => Profile::locate_with(&lane, Hook::Stop).map(Profile::read).transpose()?,
        Stop::Implied => crate::lane::setup::trusted_for(job, &lane, Hook::Stop)?,
    };
    let Some(profile) = profile else { return Ok(()) };
    let timeout = profile.keys.hook_timeout.min(STOP_TIMEOUT);
    Hooks::prepare(job, lane, profile, false)?.run_within(Hook::Stop, &[], timeout)
}

/// Ends the lane's runs and awaits their exit, but not one that the request itself comes from. True if there were any.
fn end_runs(job: &Job, lane: &Lane) -> Result<bool> {
    let others = runs::alive_apart_from(&job.host, lane, &job.requester);
    if !others.is_empty() {
        job.progress("ending the lane's runs");
        process::end_trees(&others, &job.requester.family(), GRACE).to("end the lane's runs")?;
    }
    Ok(!others.is_empty())
}
