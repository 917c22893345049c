//! A removal's `teardown` hook.

use ccam_protocol::{Blocker, Code, Error, Force, Hook, Verb, advice};
use ccam_state::StoredLane;

use super::hooks::Hooks;
use super::setup;
use crate::failure::Result;
use crate::job::Job;
use crate::profile::Profile;

/// The profile, if its hook is to run.
pub fn due(job: &Job, lane: &StoredLane, force: &Force) -> Result<Option<Profile>> {
    if force.lifts(Blocker::SkipTeardown) {
        job.note("teardown was skipped, as you asked");
        return Ok(None);
    }
    setup::trusted_for(job, lane, Hook::Teardown)
}

pub fn run(job: &Job, lane: &StoredLane, profile: Profile, force: &Force) -> Result<()> {
    let ran = Hooks::prepare(job, lane.clone(), profile, false).and_then(|hooks| hooks.run(Hook::Teardown, &[]));
    ran.map_err(|error| offer_to_skip(error, lane, force))
}

fn offer_to_skip(error: Error, lane: &StoredLane, force: &Force) -> Error {
    if error.code == Code::Interrupted {
        return error;
    }
    let names: Vec<_> = force.0.iter().chain([&Blocker::SkipTeardown]).map(Blocker::to_string).collect();
    let forced = Verb::Remove.of(lane.id).with(format!("--force={}", names.join(",")));
    error.hint(advice!["the lane stays; fix the hook and remove it again, or run ", forced])
}
