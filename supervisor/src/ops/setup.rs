//! What makes a managed lane ready to run: its files, its data, and the hooks that have not yet succeeded in it.

use std::path::Path;

use ccam_protocol::{Error, Hook, Kind, Lane, LaneId};
use ccam_state::Setup;

use super::backup::{self, Backup, Before};
use super::hook::Hooks;
use super::{Job, data, gc};
use crate::failure::Result;
use crate::host::Host;
use crate::inspect::survey::{Purpose, Survey};
use crate::inspect::trust::{self, Unasked};
use crate::last_error;
use crate::profile::{self, Keys, Profile, lane_env, variables};
use crate::seed::env_files::EnvFiles;
use crate::seed::{self, include};

/// Part of making the worktree, and safe to repeat. It needs no trust, since it runs nothing.
pub fn copy_included(job: &Job, lane: &Lane, from: &Path) -> Result<()> {
    let source = seed::checkout(trust::repository_of(lane), from);
    if source != trust::repository_of(lane) {
        update(&job.host, job.lane, |setup| setup.seeded_from = Some(source.into()))?;
    }
    if !source.join(".worktreeinclude").exists() {
        return Ok(());
    }
    job.progress("copying files");
    // A profile that cannot be read may ask for anything.
    let keys = Profile::find(lane).map(|found| found.map_or_else(Keys::default, |profile| profile.keys)).ok();
    let (git, withheld) = (job.git()?, variables::withheld(keys.as_ref()));
    let copied = include::copy(source, &git.at(&lane.cwd), &include::find(&git.at(source))?, &withheld)?;
    job.warn(copied.warnings);
    update(&job.host, job.lane, |setup| setup.env_files.clone_from(&copied.env_files))
}

/// After `add`, `reset` and `undo`.
pub fn unasked(job: &Job) -> Result<()> {
    unasked_after(job, &mut || Ok(()))
}

/// Called before the first hook, if one is to run.
type Precaution<'a> = &'a mut dyn FnMut() -> Result<()>;

/// Whether a hook could run in the lane once the files in `overlay` are laid over it.
pub fn has_steps(lane: &Lane, overlay: &Path) -> bool {
    let mut places = profile::places(&lane.cwd, lane.source_repo.as_deref()).chain(profile::places(overlay, None));
    places.any(|dir| Hook::SETUP.iter().any(|hook| dir.join(format!("{hook}.sh")).exists()))
}

pub fn unasked_after(job: &Job, precaution: Precaution) -> Result<()> {
    let (lane, has_keys) = (job.host.lane(job.lane)?, !job.record()?.setup.lane_env.is_empty());
    // A lane is of use without its profile, and `up` will refuse the broken one.
    let found = Profile::find(&lane).inspect_err(|problem| job.warn([format!("set-up was skipped: {problem}")]));
    let Some(profile) = found.ok().flatten().filter(|it| has_keys || needs_setting_up(it)) else { return Ok(()) };
    let hooks = Hooks::prepare(job, lane, profile, false)?;
    let waits_for_trust = || {
        Hook::SETUP.iter().any(|hook| hooks.profile.script(*hook).is_some())
            || hooks.profile.dir.join(lane_env::FILE).exists()
            || hooks.profile.keys.names_a_variable()
    };
    if !hooks.is_trusted && waits_for_trust() {
        job.warn([untrusted("set-up was skipped", &hooks.profile, &hooks.lane)]);
    }
    advance(job, hooks, &Hook::SETUP, precaution).map(drop)
}

/// Without any of these, the lane needs no slot yet.
fn needs_setting_up(profile: &Profile) -> bool {
    let Keys { env_files, database, redis, .. } = &profile.keys;
    let has_steps = Hook::SETUP.iter().any(|hook| profile.script(*hook).is_some());
    has_steps
        || !env_files.is_empty()
        || database.is_some()
        || redis.is_some()
        || profile.dir.join(lane_env::FILE).exists()
}

pub fn untrusted(consequence: &str, profile: &Profile, lane: &Lane) -> String {
    let (dir, id) = (profile.dir.display(), lane.id);
    let first = if profile.script(Hook::Boot).is_some() { "read it" } else { "read it, give it a boot.sh" };
    format!(
        "{consequence}, since {dir} is new or has changed; {first}, then run `ccamctl up {id}`, which trusts it and \
         finishes the set-up"
    )
}

/// So that no file is left naming a database that an undo record now holds. Hooks wait for `up`.
pub fn after_crash(job: &Job) -> Result<()> {
    let lane = job.usable_lane()?;
    let has_keys = !job.record()?.setup.lane_env.is_empty();
    let has_data = |profile: &Profile| has_keys || profile.keys.database.is_some() || profile.keys.redis.is_some();
    let Some(profile) = Profile::find(&lane)?.filter(has_data) else { return Ok(()) };
    advance(job, Hooks::prepare(job, lane, profile, false)?, &[], &mut || Ok(())).map(drop)
}

/// What a lane holds when its set-up runs.
#[derive(Clone, Copy)]
pub enum Content {
    /// The verb that has just checked it out is still running.
    Fresh,
    /// The set-up was skipped or failed, and the lane may have been worked in since.
    Work,
}

/// Does whatever is still to do. The hooks that it returns know of any database that was made.
pub fn complete<'a>(job: &'a Job, hooks: Hooks<'a>, content: Content) -> Result<Hooks<'a>> {
    let mut backup = None;
    let mut precaution = || match content {
        Content::Fresh => Ok(()),
        Content::Work => back_up(job).map(|taken| backup = taken),
    };
    let outcome = advance(job, hooks, &Hook::SETUP, &mut precaution);
    backup::conclude(job, backup, outcome)
}

fn back_up(job: &Job) -> Result<Option<Backup>> {
    let lane = job.guard()?;
    job.afterwards(|host| {
        gc::tidy(host, &host.own_requester());
        Ok(())
    });
    Backup::take(job, &lane, &Survey::take(lane.record(), lane.checkout(), Purpose::Remove)?, Before::Setup)
}

fn advance<'a>(job: &'a Job, mut hooks: Hooks<'a>, steps: &[Hook], precaution: Precaution) -> Result<Hooks<'a>> {
    if hooks.lane.kind != Kind::Managed {
        return Ok(hooks);
    }
    let made = data::ensure(job, &hooks.lane, &hooks.profile, hooks.is_trusted);
    if hooks.profile.keys.database.is_some() || hooks.profile.keys.redis.is_some() {
        hooks = Hooks::prepare(job, hooks.lane, hooks.profile, false)?;
    }
    let Setup { env_files: copied, lane_env: stored, seeded_from, .. } = job.record()?.setup;
    let templates = lane_env::reveal(stored, &hooks.profile);
    let files = EnvFiles {
        source: seeded_from.as_deref().unwrap_or(trust::repository_of(&hooks.lane)),
        top: &hooks.lane.cwd,
        declared: &hooks.profile.keys.env_files,
        copied: &copied,
    };
    let still_works = |key: &str, value: &str| {
        let needs = |gap: &data::Gap| lane_env::made_from(&templates, gap.variable).iter().any(|made| made == key);
        hooks.gaps.iter().any(|gap| needs(gap) && gap.is_filled_by(value))
    };
    // Even if a server failed, so that no file is left naming the shared database.
    job.warn(files.sync(|| job.git(), &hooks.from_lane_env, &hooks.data, still_works)?);
    if made.map_err(|error| last_error::keep(&hooks.dir, None, error))? {
        start_data_afresh(job)?;
    }
    let (done, mut precaution) = (job.record()?.setup.done, Some(precaution));
    for hook in steps
        .iter()
        .copied()
        .filter(|hook| hooks.is_trusted && !done.contains(hook) && hooks.profile.script(*hook).is_some())
    {
        if hook != Hook::Bootstrap
            && let Some(reason) = reason_not_to_migrate(&hooks, &files)
        {
            job.note(format!("{hook} was not run, since {reason}; AUTO_MIGRATE=true in profile.env runs it anyway"));
            break;
        }
        precaution.take().map_or(Ok(()), |take| take())?;
        hooks.run(hook, &[])?;
        succeeded(job, hook)?;
    }
    Ok(hooks)
}

/// Otherwise they could reach the user's shared database.
fn reason_not_to_migrate(hooks: &Hooks, files: &EnvFiles) -> Option<String> {
    match hooks.data.get("DB_NAME").filter(|name| !name.is_empty()) {
        _ if hooks.profile.keys.auto_migrate => None,
        Some(own) => files.foreign_database(own).map(|place| format!("{place} still names another database")),
        None => Some("the lane has no database of its own".into()),
    }
}

/// A step that the user ran by hand counts too.
pub fn succeeded(job: &Job, hook: Hook) -> Result<()> {
    update(&job.host, job.lane, |setup| {
        setup.done.extend(Some(hook).filter(|hook| Hook::SETUP.contains(hook) && !setup.done.contains(hook)))
    })
}

/// `migrate` and `seed` are due again.
pub fn start_data_afresh(job: &Job) -> Result<()> {
    update(&job.host, job.lane, |setup| setup.done.retain(|hook| *hook == Hook::Bootstrap))
}

/// Writes only if there is a change, and then in one transaction, since `env` runs beside the lane's other verbs.
pub fn update(host: &Host, lane: LaneId, change: impl Fn(&mut Setup)) -> Result<()> {
    let changed = |before: Setup| {
        let mut setup = before.clone();
        change(&mut setup);
        (setup != before).then_some(setup)
    };
    if changed(host.record(lane)?.setup).is_some() {
        host.store.write(|tables| {
            let setup = tables.lane(lane)?.and_then(|record| changed(record.setup));
            setup.map(|setup| tables.set_setup(lane, &setup)).transpose()
        })?;
    }
    Ok(())
}

/// The profile, if it has this hook and a verb may run that unasked.
pub fn trusted_for(job: &Job, lane: &Lane, hook: Hook) -> Result<Option<Profile>> {
    match trust::unasked(&job.host, lane, hook)? {
        Unasked::Absent => {}
        Unasked::Skipped { reason } => job.warn([format!("{hook} was not run, since {reason}")]),
        Unasked::Runs { profile_dir } => return Profile::read(profile_dir).map(Some),
    }
    Ok(None)
}

/// For a failure after the verb's own work is done.
pub fn lane_stays(lane: &Lane, what_is_done: &str, error: Error) -> Error {
    let hint = error.hint.clone().map_or(String::new(), |hint| hint + "; ");
    error.hint(format!("{hint}{what_is_done}, and `ccamctl up {}` tries the rest again", lane.id))
}
