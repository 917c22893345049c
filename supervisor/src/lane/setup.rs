//! What makes a managed lane ready to run: its files, its data, and the hooks that have not yet succeeded in it.

use ccam_protocol::{Advice, Error, Hook, Kind, Verb, advice};
use ccam_state::StoredLane;

use super::addresses::{self, resolve, watching_files};
use super::evidence::{self, Findings};
use super::hooks::Hooks;
use super::template::{self, Watch};
use super::{install, last_error};
use crate::environment::sync;
use crate::failure::Result;
use crate::job::{Flaw, Job};
use crate::profile::trust::{self, Unasked, is_foreign, untrusted};
use crate::profile::{Keys, Profile, Server, lane_env};
use crate::repository::installs::Key;
use crate::undo::snapshot::Snapshot;

/// After `add`, `reset` and `undo`.
pub fn unasked(job: &Job, snapshot: &mut Snapshot) -> Result<()> {
    run(job, &Hook::SETUP, snapshot)
}

/// So that no file is left naming a database that is not the lane's. Hooks wait for `up`.
pub fn without_hooks(job: &Job) -> Result<()> {
    job.usable_lane()?;
    run(job, &[], &mut Snapshot::not_needed(job))
}

fn run(job: &Job, steps: &[Hook], snapshot: &mut Snapshot) -> Result<()> {
    let record = job.record()?;
    // A lane is of use without its profile, and `up` will refuse the broken one.
    let found = Profile::find(&record.lane).inspect_err(|problem| job.warn([format!("set-up was skipped: {problem}")]));
    let profile = found.ok().flatten();
    let has_own_needs = profile.as_ref().is_some_and(|it| !record.setup.lane_env.is_empty() || needs_setting_up(it));
    if !has_own_needs {
        let mut resolved = addresses::resolve(job, profile.as_ref())?;
        if profile.is_none() || resolved.plan.as_ref().is_none_or(|plan| plan.is_idle()) {
            job.warn(record.setup.is_foreign.then(|| is_foreign("none of its code is run", &record)));
            addresses::apply(job, profile.as_ref(), &mut resolved, false)?;
            return addresses::share_trust_of_tools(job, &resolved);
        }
    }
    let Some(profile) = profile else { return Ok(()) };
    let hooks = Hooks::prepare(job, job.host.lane(job.lane)?, profile, false)?;
    if !hooks.resolved.is_trusted && (record.setup.is_foreign || waits_for_trust(&hooks.profile)) {
        job.warn([untrusted("set-up was skipped", &hooks.profile, &record)]);
    }
    let (hooks, findings) = advance(job, hooks, steps, Occasion::AfterCheckout, snapshot)?;
    let has_databases = hooks.resolved.plan.as_ref().is_some_and(|plan| !plan.held.is_empty());
    if findings.is_none() && has_databases && hooks.resolved.is_trusted && !steps.is_empty() {
        let findings = Findings::gather(job, &hooks, false)?;
        job.warn(findings.overriding());
        job.warn(findings.sharing().as_ref().map(Error::in_one_line));
    }
    Ok(())
}

fn waits_for_trust(profile: &Profile) -> bool {
    let Keys { database, redis, .. } = &profile.keys;
    let has_steps = Hook::SETUP.iter().any(|hook| profile.script(*hook).is_some());
    let names_a_variable = [database, redis].iter().any(|server| matches!(server, Some(Server::Variable(_))));
    has_steps || names_a_variable || profile.dir.join(lane_env::FILE).exists()
}

/// Without this, and without env files, the lane needs no slot yet.
fn needs_setting_up(profile: &Profile) -> bool {
    let Keys { env_files, database, redis, .. } = &profile.keys;
    waits_for_trust(profile) || !env_files.is_empty() || database.is_some() || redis.is_some()
}

/// Why a lane is being set up.
#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    /// The verb that has just checked it out is still running.
    AfterCheckout,
    /// The set-up was skipped or failed earlier, or the project names more databases by now.
    CatchingUp,
}

/// Does whatever is still to do. The hooks that it returns know of any database that was made. The findings are there
/// if a `migrate` or `seed` was due.
pub fn complete<'a>(job: &'a Job, hooks: Hooks<'a>, snapshot: &mut Snapshot) -> Result<(Hooks<'a>, Option<Findings>)> {
    advance(job, hooks, &Hook::SETUP, Occasion::AfterCheckout, snapshot)
}

/// The same in a lane that may have been worked in since its checkout.
pub fn catch_up<'a>(job: &'a Job, hooks: Hooks<'a>) -> Result<(Hooks<'a>, Option<Findings>)> {
    let mut snapshot = Snapshot::new(job, "setup");
    let outcome = advance(job, hooks, &Hook::SETUP, Occasion::CatchingUp, &mut snapshot);
    snapshot.finish(outcome)
}

/// After a sync: `install` runs again if its inputs have changed.
pub fn reinstall(job: &Job, snapshot: &mut Snapshot) -> Result<()> {
    let record = job.record()?;
    let has_inputs = |it: &Profile| it.script(Hook::Install).is_some() && !it.keys.install_inputs.is_empty();
    let Some(profile) = Profile::find(&record.lane)?.filter(has_inputs) else { return Ok(()) };
    let hooks = Hooks::prepare(job, job.usable_lane()?, profile, false)?;
    job.warn((!hooks.resolved.is_trusted).then(|| untrusted("install was not run", &hooks.profile, &record)));
    advance(job, hooks, &[Hook::Install, Hook::Bootstrap], Occasion::CatchingUp, snapshot).map(drop)
}

fn advance<'a>(
    job: &'a Job,
    mut hooks: Hooks<'a>,
    steps: &[Hook],
    occasion: Occasion,
    snapshot: &mut Snapshot,
) -> Result<(Hooks<'a>, Option<Findings>)> {
    if hooks.lane.kind != Kind::Managed {
        return Ok((hooks, None));
    }
    let applied = addresses::apply(job, Some(&hooks.profile), &mut hooks.resolved, occasion == Occasion::CatchingUp);
    let mut template = applied.map_err(|error| last_error::keep(&hooks.dir, None, error))?;
    template.take_if(|_| template::may_have_edited_packages(job, &hooks.lane));
    let (mut findings, mut watch, mut is_copied) = (None, None, false);
    if occasion == Occasion::AfterCheckout || job.record()?.setup.done.is_empty() {
        addresses::share_trust_of_tools(job, &hooks.resolved)?;
    }
    // Once is enough, since what one of these hooks writes is nobody's work.
    let mut copy_work =
        || if std::mem::replace(&mut is_copied, true) { Ok(()) } else { snapshot.before_hook().map(drop) };
    for hook in steps.iter().copied() {
        if !hooks.resolved.is_trusted || hooks.profile.script(hook).is_none() {
            continue;
        } else if hook == Hook::Install
            && let Some(key) = install::key(job, &hooks)?
        {
            if !install::is_current(&job.record()?, &key) {
                copy_work()?;
                install_with_key(job, &mut hooks, &key, occasion)?;
                install::prepare_next(job, key, occasion == Occasion::AfterCheckout)?;
            }
            succeeded(job, hook)?;
            continue;
        } else if job.record()?.setup.done.contains(&hook) {
            continue;
        }
        if !hook.prepares_files() && findings.is_none() {
            if hooks.profile.script(Hook::DbStatus).is_some() {
                copy_work()?;
            }
            // Before `db-status`, which may make a table of its own.
            watch = template.take().filter(|_| hook == Hook::Migrate).and_then(|key| Watch::begin(job, key));
            let findings = findings.insert(Findings::gather(job, &hooks, true)?);
            if let Some(reason) = evidence::reason_not_to_migrate(job, &hooks, findings)? {
                let refusal = Error { message: format!("{hook} was not run, since {}", reason.message), ..reason };
                job.warn_of(refusal.in_one_line(), Flaw::NotMigrated(hook, refusal));
                watch = None;
                break;
            }
        }
        copy_work()?;
        run_step(job, &mut hooks, hook, &[])?;
    }
    if let Some(watch) = watch {
        watch.keep(job, &hooks.lane, &hooks.profile, &hooks.resolved);
    }
    Ok((hooks, findings))
}

fn install_with_key(job: &Job, hooks: &mut Hooks, key: &Key, occasion: Occasion) -> Result<()> {
    let first = install::First::claim(job, key);
    if first.is_none() && occasion == Occasion::AfterCheckout {
        install::begin_in_background(job, key)?;
    }
    let Some(outputs) = install::take_kept(job, key)? else { return run_step(job, hooks, Hook::Install, &[]) };
    let top = &hooks.lane.cwd;
    let settings: Vec<_> = outputs.into_iter().filter(|path| sync::holds_settings(top, path)).collect();
    if settings.is_empty() {
        return Ok(());
    }
    addresses::note_env_files(job, &settings)?;
    apply_again(job, hooks)
}

/// Runs a hook of the set-up, whether a verb or the user asked for it.
pub fn run_step(job: &Job, hooks: &mut Hooks, hook: Hook, args: &[String]) -> Result<()> {
    after_hook(job, hooks, |hooks| match hook {
        Hook::Install => install::run_hook(job, hooks, args),
        _ => hooks.run(hook, args),
    })?;
    succeeded(job, hook)?;
    if hook == Hook::Migrate
        && let Some(warning) = evidence::left_empty(job)
    {
        job.warn_of(warning, Flaw::EmptyDatabase);
    }
    Ok(())
}

fn succeeded(job: &Job, hook: Hook) -> Result<()> {
    job.host.update_setup(job.lane, |setup| setup.done.extend(Some(hook).filter(|hook| !setup.done.contains(hook))))
}

/// The profile, if it has this hook and a verb may run that unasked.
pub fn trusted_for(job: &Job, lane: &StoredLane, hook: Hook) -> Result<Option<Profile>> {
    match trust::unasked(&job.host, lane, hook)? {
        Unasked::Absent => {}
        Unasked::Skipped { reason } => job.warn([format!("{hook} was not run, since {reason}")]),
        Unasked::Runs { profile_dir } => return Profile::read(profile_dir).map(Some),
    }
    Ok(None)
}

/// For a failure after the verb's own work is done.
pub fn lane_stays(lane: &StoredLane, what_is_done: impl Into<Advice>, error: Error) -> Error {
    let hint = error.hint.clone().map(|hint| advice![hint, "; "]).unwrap_or_default();
    error.hint(advice![hint, what_is_done.into(), ", and ", Verb::Up.of(lane.id), " tries the rest again"])
}

/// Runs a set-up hook, and moves the addresses in the files that it wrote, even if it failed.
pub fn after_hook(job: &Job, hooks: &mut Hooks, run: impl FnOnce(&Hooks) -> Result<()>) -> Result<()> {
    let outcome = watching_files(job, || run(hooks))?;
    outcome.and(apply_again(job, hooks))
}

fn apply_again(job: &Job, hooks: &mut Hooks) -> Result<()> {
    hooks.resolved = resolve(job, Some(&hooks.profile))?;
    addresses::apply(job, Some(&hooks.profile), &mut hooks.resolved, false).map(drop)
}
