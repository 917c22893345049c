//! A removal's `teardown` hook. It may delete or rewrite what was counted, so the lane is saved before it runs.

use ccam_protocol::{Blocker, Code, Error, Force, Hook, Lane, UndoId};
use ccam_state::UndoState;

use super::hooks::Hooks;
use super::setup;
use crate::consent::{self, Consent};
use crate::databases::KEYS_FOLDER;
use crate::failure::Result;
use crate::job::Job;
use crate::profile::Profile;
use crate::undo::record::{FILES, Saved};
use crate::undo::save::{self, Pending};
use crate::undo::snapshot;
use crate::worktree::Destroyable;
use crate::worktree::survey::{Purpose, Survey};

/// The profile, if its hook is to run.
pub fn due(job: &Job, lane: &Lane, force: &Force) -> Result<Option<Profile>> {
    if force.lifts(Blocker::SkipTeardown) {
        job.note("teardown was skipped, as you asked");
        return Ok(None);
    }
    setup::trusted_for(job, lane, Hook::Teardown)
}

/// Returns the lane as it then is, and its record. That is held as `undo` holds one: `gc` leaves it alone, and a
/// daemon that dies lists it.
pub fn save_and_run(
    job: &Job,
    lane: &Destroyable,
    survey: &Survey,
    profile: Profile,
    consent: &Consent,
) -> Result<(Destroyable, UndoId)> {
    let fingerprint = survey.fingerprint(lane.record(), lane.checkout());
    let Pending { id } = save::save_before_hook(&job.host, lane, survey, "remove")?;
    snapshot::save_all_data(job, id, consent.force)?;
    snapshot::hold(job, id)?;
    let ran = Hooks::prepare(job, lane.lane().clone(), profile, false).and_then(|it| it.run(Hook::Teardown, &[]));
    // The hook cannot be taken back, so only a new blocker stops the verb now.
    let cleared = ran
        .map_err(|error| offer_to_skip(error, lane.lane(), consent.force))
        .and_then(|()| consent::clear(job, job.guard()?, Purpose::Remove, &Consent { expect: None, ..*consent }));
    let error = match cleared {
        Ok((lane, _)) => return Ok((lane, id)),
        Err(error) => error,
    };
    if is_unchanged(job, id, &fingerprint).unwrap_or(false) {
        return snapshot::release(job, id, UndoState::Dropping).and(Err(error));
    }
    snapshot::release(job, id, UndoState::Saved)?;
    let files = crate::undo::record::folder(&job.host.root, id).join(FILES);
    let message = format!("{error}; undo record {id} has the lane as it was before teardown, in {}", files.display());
    Err(Error { message, ..error })
}

/// Redis keys are not compared, so a record that has them stays.
fn is_unchanged(job: &Job, record: UndoId, fingerprint: &str) -> Result<bool> {
    let (lane, saved) = (job.guard()?, Saved::open(&job.host.root, record)?);
    let survey = Survey::take(lane.record(), lane.checkout(), Purpose::Remove)?;
    Ok(survey.fingerprint(lane.record(), lane.checkout()) == fingerprint
        && saved.altered(lane.path())?.is_empty()
        && !saved.folder.join(KEYS_FOLDER).exists())
}

fn offer_to_skip(error: Error, lane: &Lane, force: &Force) -> Error {
    if error.code == Code::Interrupted {
        return error;
    }
    let names: Vec<_> = force.0.iter().chain([&Blocker::SkipTeardown]).map(Blocker::to_string).collect();
    error.hint(format!(
        "the lane stays; fix the hook and remove it again, or run `ccamctl remove {} --force={}`",
        lane.id,
        names.join(",")
    ))
}
