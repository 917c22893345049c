//! What makes a managed lane ready to run: its files, its data, and the hooks that have not yet succeeded in it.

use std::path::Path;

use ccam_protocol::{Code, Error, Hook, Kind, Lane};
use ccam_state::Setup;

use super::hook::Hooks;
use super::{Job, data, trust};
use crate::failure::Result;
use crate::inspect::last_error;
use crate::profile::{Keys, Profile, lane_env, variables};
use crate::seed::env_files::EnvFiles;
use crate::seed::include;

const STEPS: [Hook; 3] = [Hook::Bootstrap, Hook::Migrate, Hook::Seed];

/// Part of making the worktree, and safe to repeat. It needs no trust, since it runs nothing.
pub fn copy_included(job: &Job, lane: &Lane, from: &Path) -> Result<()> {
    // Not the worktree that the caller stands in, which may be a lane with values of its own. A bare source has no files.
    let source = lane.source_repo.as_deref().filter(|source| source.join(".git").exists()).unwrap_or(from);
    if !source.join(".worktreeinclude").exists() {
        return Ok(());
    }
    job.progress("copying files");
    // A profile that cannot be read may ask for anything.
    let keys = Profile::find(lane).map(|found| found.map_or_else(Keys::default, |profile| profile.keys)).ok();
    let (git, withheld) = (job.git()?, variables::withheld(keys.as_ref()));
    let copied = include::copy(source, &git.at(&lane.cwd), &include::find(&git.at(source))?, &withheld)?;
    job.warn(copied.warnings);
    update(job, |setup| setup.env_files = copied.env_files)
}

/// After `add`, `reset` and `undo`.
pub fn unasked(job: &Job) -> Result<()> {
    let lane = job.host.lane(job.lane)?;
    // A lane is of use without its profile, and `up` will refuse the broken one.
    let found = Profile::find(&lane).inspect_err(|problem| job.warn([format!("set-up was skipped: {problem}")]));
    let Some(profile) = found.ok().flatten().filter(needs_setting_up) else { return Ok(()) };
    let hooks = Hooks::prepare(job, lane, profile, false)?;
    let waits_for_trust = || {
        STEPS.iter().any(|hook| hooks.profile.script(*hook).is_some())
            || hooks.profile.dir.join(lane_env::FILE).exists()
            || hooks.profile.keys.names_a_variable()
    };
    if !hooks.is_trusted && waits_for_trust() {
        job.warn([untrusted("set-up was skipped", &hooks.profile, &hooks.lane)]);
    }
    complete(job, hooks).map(drop)
}

/// Without any of these, the lane needs no slot yet.
fn needs_setting_up(profile: &Profile) -> bool {
    let Keys { env_files, database, redis, .. } = &profile.keys;
    let has_steps = STEPS.iter().any(|hook| profile.script(*hook).is_some());
    has_steps
        || !env_files.is_empty()
        || database.is_some()
        || redis.is_some()
        || profile.dir.join(lane_env::FILE).exists()
}

pub fn untrusted(consequence: &str, profile: &Profile, lane: &Lane) -> String {
    let (dir, id) = (profile.dir.display(), lane.id);
    format!(
        "{consequence}, since {dir} is new or has changed; read it, then run `ccamctl trust {id}` or `ccamctl up {id}`"
    )
}

/// So that no file is left naming a database that an undo record now holds. Hooks wait for `up`.
pub fn after_crash(job: &Job) -> Result<()> {
    let lane = job.usable_lane()?;
    let has_data = |profile: &Profile| profile.keys.database.is_some() || profile.keys.redis.is_some();
    let Some(profile) = Profile::find(&lane)?.filter(has_data) else { return Ok(()) };
    advance(job, Hooks::prepare(job, lane, profile, false)?, &[]).map(drop)
}

/// Does whatever is still to do. The hooks that it returns know of any database that was made.
pub fn complete<'a>(job: &'a Job, hooks: Hooks<'a>) -> Result<Hooks<'a>> {
    advance(job, hooks, &STEPS)
}

fn advance<'a>(job: &'a Job, mut hooks: Hooks<'a>, steps: &[Hook]) -> Result<Hooks<'a>> {
    if hooks.lane.kind != Kind::Managed {
        return Ok(hooks);
    }
    let made = data::ensure(job, &hooks.lane, &hooks.profile, hooks.is_trusted);
    if hooks.profile.keys.database.is_some() || hooks.profile.keys.redis.is_some() {
        hooks = Hooks::prepare(job, hooks.lane, hooks.profile, false)?;
    }
    let Setup { mut done, env_files: copied } = job.record()?.setup;
    let files = EnvFiles {
        source: trust::repository_of(&hooks.lane),
        top: &hooks.lane.cwd,
        declared: &hooks.profile.keys.env_files,
        copied: &copied,
    };
    // Even if a server failed, so that no file is left naming the shared database.
    job.warn(files.sync(|| job.git(), &hooks.from_lane_env, &hooks.data)?);
    if made.map_err(|error| last_error::keep(&hooks.dir, None, error))? {
        done.retain(|hook| *hook == Hook::Bootstrap);
        update(job, |setup| setup.done = done.clone())?;
    }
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
    update(job, |setup| setup.done.extend(Some(hook).filter(|hook| STEPS.contains(hook) && !setup.done.contains(hook))))
}

fn update(job: &Job, change: impl FnOnce(&mut Setup)) -> Result<()> {
    let before = job.record()?.setup;
    let mut setup = before.clone();
    change(&mut setup);
    if setup != before {
        job.write(|tables| tables.set_setup(job.lane, &setup))?;
    }
    Ok(())
}

/// The profile, if it has this hook and a verb may run that unasked.
pub fn trusted_for(job: &Job, lane: &Lane, hook: Hook) -> Result<Option<Profile>> {
    let Some(dir) = Profile::locate(lane).filter(|dir| lane.cwd.is_dir() && dir.join(format!("{hook}.sh")).exists())
    else {
        return Ok(None);
    };
    if !trust::is_granted(&job.host, trust::repository_of(lane), &dir)? {
        job.warn([format!("{hook} was not run, since {} is not trusted", dir.display())]);
        return Ok(None);
    }
    Profile::read(dir).map(Some)
}

/// Before a lane is removed. True if the hook ran.
pub fn tear_down(job: &Job, lane: &Lane) -> Result<bool> {
    let Some(profile) = trusted_for(job, lane, Hook::Teardown)? else { return Ok(false) };
    let ran = Hooks::prepare(job, lane.clone(), profile, false).and_then(|hooks| hooks.run(Hook::Teardown, &[]));
    ran.map(|()| true).map_err(|error| {
        let skip = format!(
            "the lane stays; fix the hook, or skip it with `ccamctl trust {} --revoke`, and remove it again",
            lane.id
        );
        if error.code == Code::Interrupted { error } else { error.hint(skip) }
    })
}

/// For a failure after the verb's own work is done.
pub fn lane_stays(lane: &Lane, what_is_done: &str, error: Error) -> Error {
    let hint = error.hint.clone().map_or(String::new(), |hint| hint + "; ");
    error.hint(format!("{hint}{what_is_done}, and `ccamctl up {}` tries the rest again", lane.id))
}
