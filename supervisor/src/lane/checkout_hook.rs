//! Git's `post-checkout` hook, which often installs packages or copies env files, and so counts as set-up.

use std::path::Path;
use std::sync::Arc;

use super::addresses;
use crate::failure::{Context, Result};
use crate::files;
use crate::git::{Config, Git, checkout, index};
use crate::job::Job;
use crate::undo::snapshot::Snapshot;

/// Runs it as git would have, but with the lane's addresses. A failure is only a warning.
pub fn run(job: &Job, config: &Config, git_dir: &Path, from: Option<&str>, to: &str, snapshot: &mut Snapshot) {
    let mut attempt = || -> Result<()> {
        let record = job.record()?;
        if record.setup.is_foreign {
            job.note("git's post-checkout hook was not run, since the lane is on someone else's commits");
            return Ok(());
        }
        snapshot.before_hook()?;
        let git = git_with_variables(job)?;
        job.warn(addresses::watching_files(job, || checkout::run_hook(&git, from, to))?);
        addresses::keep_apart(job)
    };
    if job.record().is_ok_and(|record| checkout::has_hook(config, git_dir, &record.lane.cwd)) {
        job.warn(attempt().err().map(|failure| failure.message));
    }
}

/// Git in the lane, for a command that runs git's hooks. They get the lane's addresses, as its own hooks do.
pub fn git_with_variables(job: &Job) -> Result<Git> {
    let mut env = (*job.requester.env).clone();
    let variables = addresses::resolve_leniently(job)?.0.exported();
    env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
    Ok(job.git_with(&Arc::new(env))?.at(&job.record()?.lane.cwd))
}

/// husky keeps git's hooks in an ignored folder, and without it the lane's commits would skip them in silence.
pub fn copy_ignored_hooks(job: &Job, config: &Config, source: &Path, lane: &Git) -> Result<()> {
    let Some(folder) = config.get("core.hookspath").map(Path::new).filter(|it| files::stays_inside(it)) else {
        return Ok(());
    };
    let (from, to) = (source.join(folder), lane.dir().join(folder));
    if !from.is_dir() || to.symlink_metadata().is_ok() {
        return Ok(());
    }
    let hooks: Vec<_> = from.read_dir().at("read", &from)?.flatten().filter(|it| it.path().is_file()).collect();
    let paths: Vec<_> = hooks.iter().map(|hook| folder.join(hook.file_name())).collect();
    let reason = if job.record()?.setup.is_foreign {
        "it is on someone else's commits"
    } else if index::ignored(&lane.at(source), paths.iter().map(|path| path.as_path()))?.len() < paths.len() {
        "its commit lacks that folder"
    } else {
        files::create_dirs_inside(lane.dir(), folder)?;
        let copy =
            |hook: &std::fs::DirEntry| std::fs::copy(hook.path(), to.join(hook.file_name())).at("copy", &hook.path());
        return hooks.iter().try_for_each(|hook| copy(hook).map(drop));
    };
    job.warn([format!("git's hooks in {} will not run in the lane, since {reason}", folder.display())]);
    Ok(())
}
