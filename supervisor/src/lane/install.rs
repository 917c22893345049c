//! A lane's `install`: whether it is due, and taking its result from a spare where there is one.

use std::path::PathBuf;

use ccam_protocol::{Code, Event, Hook, Kind};
use ccam_state::{Installed, Record};

use super::hooks::Hooks;
use crate::environment::{self, catalog};
use crate::failure::Result;
use crate::job::{Job, Step};
use crate::profile::trust;
use crate::repository::installs::{self, Begun, Claim, Key, Order, Unfit, Waited};

/// `None` without `INSTALL_INPUTS`.
pub fn key(job: &Job, hooks: &Hooks) -> Result<Option<Key>> {
    if hooks.profile.keys.install_inputs.is_empty() || hooks.lane.kind != Kind::Managed {
        return Ok(None);
    }
    let key = Key::of(&hooks.profile, &job.git()?.at(&hooks.lane.cwd), &job.requester.env)?;
    job.warn(
        key.is_none().then(|| "INSTALL_INPUTS names no file, so nothing is kept; correct it in profile.env".into()),
    );
    Ok(key)
}

pub fn is_current(record: &Record, key: &Key) -> bool {
    let is_there =
        |path: &PathBuf| path.ends_with("__pycache__") || record.lane.cwd.join(path).symlink_metadata().is_ok();
    record.setup.installed.as_ref().is_some_and(|it| it.digest == key.digest && it.outputs.iter().all(is_there))
}

/// Held by the first of the lanes that want one install at the same time.
pub struct First<'a>(&'a Job, &'a Key);

impl<'a> First<'a> {
    pub fn claim(job: &'a Job, key: &'a Key) -> Option<Self> {
        let is_first = job.host.spares.wanted_installs.lock().insert(key.exact.clone());
        is_first.then(|| Self(job, key))
    }
}

impl Drop for First<'_> {
    fn drop(&mut self) {
        self.0.host.spares.wanted_installs.lock().remove(&self.1.exact);
    }
}

/// For a burst with nothing kept. The first lane runs the hook itself, and all the others share this one run.
pub fn begin_in_background(job: &Job, key: &Key) -> Result<()> {
    let order = order(job)?.filter(|order| installs::is_worth_trying(&job.host, &order.git_dir, key));
    if let Some(begun) = order.map(|order| Begun::new(&job.host, order)).transpose()?.flatten() {
        let host = job.host.clone();
        std::thread::spawn(move || begun.run(&host).inspect_err(|failure| tracing::info!("{failure}")));
    }
    Ok(())
}

/// The outputs, if a kept install could be used. A trial judges the hook, so it always runs it.
pub fn take_kept(job: &Job, key: &Key) -> Result<Option<Vec<PathBuf>>> {
    let record = job.record()?;
    let Some(git_dir) = record.git_dir.as_deref().filter(|_| !record.setup.is_for_trial) else { return Ok(None) };
    (job.report)(Step::Running(Hook::Install));
    let git = job.git()?.at(&record.lane.cwd);
    let find = || Claim::find(&job.host, &git, git_dir, key);
    let tell = |waited: Waited| match waited {
        Waited::Began => job.progress("waiting for the install that has begun"),
        Waited::Line(line) => {
            job.emit(Event::LaneHookOutput { lane: job.lane, hook: Hook::Install, line: line.into() })
        }
    };
    let found = find().or_else(|_| {
        installs::wait(&job.host, git_dir, key, &job.interrupt, &tell);
        find()
    });
    let claim = match found {
        Ok(claim) => claim,
        Err(Unfit::NothingKept) => return Ok(None),
        Err(Unfit::Because(reason)) => {
            job.note(format!("no kept install could be used, since {reason}"));
            return Ok(None);
        }
    };
    remember(job, None)?;
    match claim.install(&job.interrupt, &|| job.progress("copying the installed packages")) {
        Ok(outputs) => {
            job.note(match record.setup.installed {
                Some(_) => "the packages were out of date, and were replaced with those of a kept install",
                None => "the packages are a copy of a kept install",
            });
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
    if hooks.profile.keys.install_inputs.is_empty() || hooks.lane.kind != Kind::Managed {
        return hooks.run(Hook::Install, args);
    }
    let git = job.git()?.at(&hooks.lane.cwd);
    // A hook may break the worktree, and its own result is what matters then.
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
    let Some(order) = order(job)? else { return Ok(()) };
    job.afterwards(move |host| {
        if !installs::replenish(host, &order.git_dir, &key)? || !is_fresh {
            return Ok(());
        }
        Begun::new(host, order)?.map_or(Ok(()), |begun| begun.run(host))
    });
    Ok(())
}

/// For the commit that the lane is on.
fn order(job: &Job) -> Result<Option<Order>> {
    let record = job.record()?;
    let commit = catalog::head(&job.git()?.at(&record.lane.cwd))?.filter(|_| !record.setup.is_for_trial);
    Ok(record.git_dir.clone().zip(commit).map(|(git_dir, commit)| Order {
        git_dir,
        repository: trust::repository_of(&record.lane).into(),
        source: environment::source_of(&record).into(),
        commit,
        requester: job.requester.quiet(),
    }))
}
