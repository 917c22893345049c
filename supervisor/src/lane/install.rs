//! A lane's `install`: whether it is due, and taking its result from a spare where there is one.

use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Event, Hook};
use ccam_state::{Installed, Record};

use super::hooks::Hooks;
use crate::failure::Result;
use crate::job::{Job, Step};
use crate::profile::trust;
use crate::repository::installs::{self, Begun, Claim, Key, Order, Waited};

/// `None` without `INSTALL_INPUTS`.
pub fn key(job: &Job, hooks: &Hooks) -> Result<Option<Key>> {
    Key::of(&hooks.profile, &hooks.lane.cwd, &job.requester.env)
}

pub fn is_current(record: &Record, key: &Key) -> bool {
    let is_there =
        |path: &PathBuf| path.ends_with("__pycache__") || record.lane.cwd.join(path).symlink_metadata().is_ok();
    record.setup.installed.as_ref().is_some_and(|it| it.digest == key.digest && it.outputs.iter().all(is_there))
}

/// The outputs, if a kept install could be used. A trial judges the hook, so it always runs it.
pub fn take_kept(job: &Job, key: &Key) -> Result<Option<Vec<PathBuf>>> {
    let record = job.record()?;
    let Some(git_dir) = record.git_dir.as_deref().filter(|_| !record.setup.is_for_trial) else { return Ok(None) };
    (job.report)(Step::Running(Hook::Install));
    let find = || Claim::find(&job.host, git_dir, key, &record.lane.cwd);
    let tell = |waited: Waited| match waited {
        Waited::Began => job.progress("waiting for the install that has begun"),
        Waited::Line(line) => {
            job.emit(Event::LaneHookOutput { lane: job.lane, hook: Hook::Install, line: line.into() })
        }
    };
    let claim = find().or_else(|| {
        installs::wait(&job.host, git_dir, key, &job.interrupt, &tell);
        find()
    });
    let Some(claim) = claim else {
        if let Some(reason) = installs::failure(&job.host, git_dir, key) {
            job.note(format!("install runs in each lane and is not kept, since {reason}"));
        }
        return Ok(None);
    };
    remember(job, None)?;
    match claim.install(&job.interrupt, &|| job.progress("copying the installed packages")) {
        Ok(outputs) => {
            remember(job, Some(Installed { digest: key.digest.clone(), outputs: outputs.clone() }))?;
            Ok(Some(outputs))
        }
        Err(error) if error.code == Code::Interrupted => Err(error),
        Err(error) => {
            tracing::info!("a kept install was not used: {error}");
            Ok(None)
        }
    }
}

/// Runs the hook, and remembers what it made from which inputs.
pub fn run_hook(job: &Job, hooks: &Hooks, args: &[String]) -> Result<()> {
    let former = job.record()?.setup.installed.map(|it| it.outputs).unwrap_or_default();
    remember(job, None)?;
    if hooks.profile.keys.install_inputs.is_empty() {
        return hooks.run(Hook::Install, args);
    }
    let git = job.git()?.at(&hooks.lane.cwd);
    // An adopted folder may be no repository.
    let untracked = || installs::untracked(&git).unwrap_or_default();
    let before = untracked();
    hooks.run(Hook::Install, args)?;
    let outputs = untracked().into_iter().filter(|path| !before.contains(path) || former.contains(path)).collect();
    // The hook may have rewritten a lock file.
    remember(job, key(job, hooks)?.map(|key| Installed { digest: key.digest, outputs }))
}

fn remember(job: &Job, installed: Option<Installed>) -> Result<()> {
    job.host.update_setup(job.lane, |setup| {
        // `bootstrap` may have added to the packages, as `prisma generate` does.
        if installed.is_none() && setup.installed.is_some() {
            setup.done.retain(|hook| *hook != Hook::Bootstrap);
        }
        setup.installed.clone_from(&installed);
    })
}

/// Gets the next lane's install ready once the verb has replied. Only a lane that was just checked out is taken to have
/// the inputs that others will have.
pub fn prepare_next(job: &Job, key: Key, is_fresh: bool) -> Result<()> {
    let (record, requester) = (job.record()?, job.requester.quiet());
    let Some(git_dir) = record.git_dir.clone().filter(|_| !record.setup.is_for_trial) else { return Ok(()) };
    let commit = is_fresh.then(|| head(job, &record.lane.cwd)).flatten();
    job.afterwards(move |host| {
        let needs_run = installs::replenish(host, &git_dir, &key)?;
        let Some(commit) = commit.filter(|_| needs_run) else { return Ok(()) };
        let (repository, source) = (trust::repository_of(&record.lane), crate::environment::source_of(&record));
        let order = Order { git_dir, repository: repository.into(), source: source.into(), commit, requester };
        Begun::new(host, order)?.map_or(Ok(()), |begun| begun.run(host))
    });
    Ok(())
}

fn head(job: &Job, top: &Path) -> Option<String> {
    crate::environment::catalog::head(&job.git().ok()?.at(top)).ok()?
}
