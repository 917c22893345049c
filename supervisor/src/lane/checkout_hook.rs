//! Git's `post-checkout` hook, which often installs packages or copies env files, and so counts as set-up.

use std::path::Path;
use std::sync::Arc;

use super::addresses;
use crate::failure::Result;
use crate::git::{Config, Git, checkout};
use crate::job::Job;

/// Runs it as git would have, but with the lane's addresses. A failure is only a warning.
pub fn run(job: &Job, config: &Config, git_dir: &Path, from: Option<&str>, to: &str) {
    let attempt = || -> Result<()> {
        let record = job.record()?;
        if record.setup.is_foreign {
            job.note("git's post-checkout hook was not run, since the lane is on someone else's commits");
            return Ok(());
        }
        let mut env = (*job.requester.env).clone();
        env.extend(
            addresses::resolve_leniently(job)?
                .0
                .exported()
                .into_iter()
                .map(|(name, value)| (name.into(), value.into())),
        );
        let git = Git::find(&Arc::new(env))?.working_for(job.host.owner(job.lane)).at(&record.lane.cwd);
        job.warn(addresses::watching_files(job, || checkout::run_hook(&git, from, to))?);
        addresses::keep_apart(job)
    };
    if checkout::has_hook(config, git_dir) {
        job.warn(attempt().err().map(|failure| failure.message));
    }
}
