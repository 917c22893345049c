//! Moves a lane's addresses: gives it its databases, then writes its env files. It runs none of the project's code.

use std::path::Path;
use std::time::{Duration, SystemTime};

use ccam_protocol::{Error, Hook, Kind, Verb};

use super::template;
use crate::databases::Origin;
use crate::environment::catalog::Uncommitted;
use crate::environment::{self, Resolved, include, sync, tools};
use crate::failure::Result;
use crate::job::Job;
use crate::profile::{Profile, trust};

pub fn resolve(job: &Job, profile: Option<&Profile>) -> Result<Resolved> {
    Resolved::of(&job.host, &job.requester, &job.record()?, profile)
}

/// For the steps that must work even if the profile or its `lane.env` cannot be read.
pub fn resolve_leniently(job: &Job) -> Result<(Resolved, Option<Profile>)> {
    let attempt = |profile: Option<Profile>| Ok((resolve(job, profile.as_ref())?, profile));
    Profile::find(&job.record()?.lane).and_then(attempt).or_else(|_: Error| attempt(None))
}

/// Part of making the worktree, and safe to repeat.
pub fn copy_included(job: &Job, from: &Path) -> Result<()> {
    let lane = job.record()?.lane;
    let source = environment::checkout(trust::repository_of(&lane), from);
    if source != trust::repository_of(&lane) {
        job.host.update_setup(job.lane, |setup| setup.seeded_from = Some(source.into()))?;
    }
    if !source.join(".worktreeinclude").exists() {
        return Ok(());
    }
    job.progress("copying files");
    let git = job.git()?;
    let copied = include::copy(source, &git.at(&lane.cwd), &include::find(&git.at(source))?)?;
    job.warn(copied.warnings);
    job.host.update_setup(job.lane, |setup| setup.env_files.clone_from(&copied.env_files))?;
    if copied.env_files.is_empty() { Ok(()) } else { keep_apart(job) }
}

/// Sees to it that no env file in the lane names the user's data, whether or not the lane has its own yet.
pub fn keep_apart(job: &Job) -> Result<()> {
    write_files(job, &resolve_leniently(job)?.0, &[]).map(drop)
}

/// True if any was written.
fn write_files(job: &Job, resolved: &Resolved, declared: &[std::path::PathBuf]) -> Result<bool> {
    let Some(plan) = resolved.plan.as_ref().filter(|plan| !plan.is_idle() || !declared.is_empty()) else {
        return Ok(false);
    };
    let record = job.record()?;
    let written = plan.written(&record);
    job.host.update_setup(job.lane, |setup| setup.written.include(&written))?;
    let synced = resolved.sync(&job.git()?.at(&record.lane.cwd), declared)?;
    job.warn(synced.warnings);
    synced.notes.into_iter().for_each(|note| job.note(note));
    Ok(synced.wrote)
}

/// Brings `resolved` up to date as it goes. The files are written even after a failure, so that none is left naming the
/// user's database. With `announces`, each new database is named. Returns the key of the template that was looked for.
pub fn apply(
    job: &Job,
    profile: Option<&Profile>,
    resolved: &mut Resolved,
    announces: bool,
) -> Result<Option<template::Key>> {
    let Some(plan) = &resolved.plan else { return Ok(None) };
    let (lane, keys) = (job.record()?.lane, profile.map(|profile| &profile.keys));
    let mut failure = plan.bad_input().filter(|_| plan.is_trusted);
    job.warn(plan.bad_input().filter(|_| !plan.is_trusted).map(|error| error.message));
    job.warn(plan.added_redis_numbers());
    let has_shell_functions = job.requester.dropped.iter().any(|name| name == ccam_protocol::settings::CD_FILE);
    if let Some(named) = plan.in_tracked_files().next().filter(|_| !has_shell_functions && !announces) {
        job.note(format!(
            "git tracks {}, so only the lane's variables keep programs from the database in it: work \
             in the lane through {}, or in a shell with {}",
            named.file,
            Verb::Run.step(),
            Verb::ShellInit.step()
        ));
    }
    job.warn(plan.reread_by_tools().filter(|_| !announces));
    let (mut has_failed, mut key) = (false, None);
    if !plan.wanted.is_empty() || !plan.held.is_empty() {
        if plan.wanted.len() > plan.held.len() || plan.held.iter().any(|held| !held.is_ready) {
            job.progress("creating the databases");
            key = profile.map(|profile| template::Key::of(job, profile, resolved)).transpose()?.flatten();
        }
        let origin = match (keys.and_then(|keys| keys.db_template.as_deref()), &key) {
            (Some(name), _) => Origin::Named(name),
            (None, Some(key)) => Origin::Migrated(&key.digest),
            (None, None) => Origin::Blank,
        };
        let provided = job.data().provide(plan, &lane.slug, origin)?;
        if key.is_some() && !provided.made.is_empty() && job.record()?.setup.done.contains(&Hook::Migrate) {
            job.note("the database is a copy of one that was migrated and seeded from the same inputs");
        }
        provided.made.into_iter().filter(|_| announces).for_each(|made| job.note(made));
        (failure, has_failed) = (failure.or(provided.failure), provided.has_failed);
        *resolved = resolve(job, profile)?;
    }
    if write_files(job, resolved, keys.map_or(&[], |keys| &keys.env_files))? {
        *resolved = resolve(job, profile)?;
    }
    job.warn(resolved.make_sqlite_folders(&lane.cwd).err().map(|failure| failure.message));
    job.warn(resolved.warnings_after_set_up(&lane, profile.is_some(), has_failed));
    resolved.notes(&lane).into_iter().for_each(|note| job.note(note));
    failure.map_or(Ok(key), Err)
}

/// Notes the ignored files with settings that `hook` writes. It looks at the whole worktree.
pub fn watching_files<T>(job: &Job, hook: impl FnOnce() -> T) -> Result<T> {
    let started = SystemTime::now() - 2 * crate::files::LONGEST_TICK;
    let outcome = hook();
    let lane = job.record()?.lane;
    // A hook may have broken the worktree, and its own result is what matters then.
    let uncommitted = (lane.kind == Kind::Managed).then(|| Uncommitted::read(&job.git().ok()?.at(&lane.cwd)).ok());
    let is_new = |path: &Path| {
        let changed = lane.cwd.join(path).metadata().map(|found| crate::files::changed_ns(&found));
        changed.is_ok_and(|changed| SystemTime::UNIX_EPOCH + Duration::from_nanos(changed.unsigned_abs()) >= started)
    };
    let mut found = uncommitted.flatten().map(|it| it.ignored).unwrap_or_default();
    found.retain(|path| is_new(path) && sync::holds_settings(&lane.cwd, path));
    note_env_files(job, &found)?;
    Ok(outcome)
}

pub fn note_env_files(job: &Job, found: &[std::path::PathBuf]) -> Result<()> {
    job.host.update_setup(job.lane, |setup| {
        setup.env_files.retain(|known| !found.contains(known));
        setup.env_files.extend(found.iter().cloned());
    })
}

pub fn share_trust_of_tools(job: &Job, resolved: &Resolved) -> Result<()> {
    let record = job.record()?;
    if record.lane.kind == Kind::Managed && !record.setup.is_foreign {
        let (source, top) = (environment::source_of(&record), &record.lane.cwd);
        tools::share_trust(source, top, &job.requester.env, &|name| resolved.is_copy_of_source(source, top, name));
    }
    Ok(())
}
