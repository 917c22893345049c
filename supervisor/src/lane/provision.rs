//! Makes a lane's worktree, in steps that are safe to repeat, and unwinds it if one fails.

use std::path::Path;

use ccam_protocol::{Error, Status, Verb, advice};
use ccam_state::{Intent, Record};

use super::{addresses, checkout_hook};
use crate::failure::{Context, Result};
use crate::git::refs::{self, head_ref};
use crate::git::worktrees::{self, Start};
use crate::git::{Config, checkout, submodules};
use crate::job::Job;
use crate::repository::spares::{Claimed, Recipe};
use crate::turns::Subject;
use crate::undo::snapshot::Snapshot;
use crate::worktree::unregister;
use crate::{fault, files};

pub struct Source<'a> {
    /// The worktree, or bare directory, that the lane takes after.
    pub dir: &'a Path,
    pub config: &'a Config,
    /// Absent where no spare can be used.
    pub recipe: Option<&'a Recipe>,
    /// Refuses a commit whose cold checkout cannot fit.
    pub check_room: &'a dyn Fn(&str) -> Result<()>,
    /// The remote whose branch the lane's is made from.
    pub remote: Option<&'a str>,
}

/// True if the files came from a spare.
pub fn make(job: &Job, record: &Record, source: &Source, commit: &str, branch_exists: bool) -> Result<bool> {
    let (lane, git) = (&record.lane, job.git()?);
    let (git_dir, name) =
        (record.git_dir.as_deref().unwrap_or(source.dir), lane.own_branch.as_deref().unwrap_or_default());
    let admin_dir = || worktrees::admin_dir(git_dir, &lane.cwd);
    let register = || {
        let pointer = lane.cwd.join(".git");
        if pointer.exists() {
            Ok(())
        } else if let Some(admin_dir) = lane.cwd.exists().then(admin_dir).transpose()?.flatten() {
            // The daemon died as a spare was taking this folder's place.
            std::fs::write(&pointer, format!("gitdir: {}\n", admin_dir.display())).at("write", &pointer)
        } else {
            let from = if source.dir == git_dir { git.on(git_dir) } else { git.at(source.dir) };
            let start = if branch_exists { Start::Branch(name) } else { Start::NewBranch { name, commit } };
            let _turn = job.registry.take_turn(git_dir, Subject::Refs)?;
            worktrees::register(&from, &lane.cwd, start)
        }
    };
    register().or_else(|error| {
        // The branch appeared since the refs were read, so it is not ours to unwind.
        if error.code == ccam_protocol::Code::Exists {
            job.write(|tables| tables.set_branch(job.lane, &lane.slug, name, false))?;
        }
        Err(error)
    })?;
    fault::checkpoint("add:registered")?;
    let admin_dir = admin_dir()?.ok_or_else(|| crate::failure::internal("git did not register the worktree"))?;
    worktrees::share_keys(git_dir, &admin_dir)?;
    let (git, mut from_spare) = (git.at(&lane.cwd), false);
    if files::lstat(&admin_dir.join("index"))?.is_none() {
        job.progress("checking out");
        // A branch that was there already may have moved since `commit` was read from it.
        let is_at_commit = !branch_exists || refs::commit_of(&git, "HEAD")?.as_deref() == Some(commit);
        let spare = source.recipe.filter(|_| is_at_commit).and_then(|recipe| Claimed::take(&job.host, recipe, commit));
        let has_fresh_index = spare.as_ref().is_some_and(|spare| !spare.is_racy);
        from_spare = spare.is_some_and(|spare| spare.install(&lane.cwd, &admin_dir).is_ok());
        if !from_spare {
            (source.check_room)(commit)?;
            files::remove_file(&admin_dir.join("index.lock"))?;
            checkout::fill(&git, "HEAD")?;
        }
        checkout::stamp(&admin_dir)?;
        if !(from_spare && has_fresh_index) {
            job.refresh_index_later(&git, &admin_dir)?;
        }
    }
    fault::checkpoint("add:filled")?;
    if let Some(remote) = source.remote {
        // From here on nothing is unwound, and the branch is the user's like any other that was there before.
        job.write(|tables| tables.set_branch(job.lane, &lane.slug, name, false))?;
        let _turn = job.registry.take_turn(git_dir, Subject::Refs)?;
        job.warn(
            refs::track(&git, name, remote, &head_ref(name))
                .err()
                .map(|failure| format!("{name} has no upstream: {failure}")),
        );
    }
    job.warn(submodules::populate(&git, Some(source.dir)));
    addresses::copy_included(job, source.dir).unwrap_or_else(|failure| job.warn([failure.message]));
    job.warn(checkout_hook::copy_ignored_hooks(job, source.config, source.dir, &git).err().map(|it| it.message));
    checkout_hook::run(job, source.config, git_dir, None, commit, &mut Snapshot::not_needed(job));
    fault::checkpoint("add:populated")?;
    Ok(from_spare)
}

/// After a crash. With no commit, the add had not yet chosen one, and nothing was made.
pub fn resume(job: &Job, from: &Path, commit: Option<&str>, remote: Option<&str>) -> Result<()> {
    let finish = || {
        let commit =
            commit.ok_or_else(|| Error::new(ccam_protocol::Code::Interrupted, "the daemon stopped before it began"))?;
        let (record, git) = (job.record()?, job.git()?.at(from));
        let branch_exists =
            refs::commit_of(&git, &head_ref(record.lane.own_branch.as_deref().unwrap_or_default()))?.is_some();
        let source = Source { dir: from, config: &Config::read(&git)?, recipe: None, check_room: &|_| Ok(()), remote };
        make(job, &record, &source, commit, branch_exists).map(drop)
    };
    conclude(job, finish())
}

/// Closes the journal. A lane that could not be made is left `failed`, with no branch and no directory.
pub fn conclude<T>(job: &Job, made: Result<T>) -> Result<T> {
    let leftover = made.is_err().then(|| unwind(job).err()).flatten();
    let lane = job.record()?.lane;
    job.write(|tables| {
        if let Err(error) = &made {
            tables.set_notes(job.lane, Some(&error.message))?;
            if leftover.is_none() {
                tables.set_branch(job.lane, &lane.slug, lane.own_branch.as_deref().unwrap_or_default(), false)?;
            }
        }
        tables.set_status(job.lane, if made.is_ok() { Status::Idle } else { Status::Failed })?;
        tables.close_journal(job.lane)
    })?;
    job.host.publish_lane(job.lane)?;
    made.map_err(|error| {
        let hint = error.hint.clone().unwrap_or_else(|| "fix the cause".into());
        error.hint(advice![hint, ", clear the failed lane with ", Verb::Remove.of(job.lane), ", and add it again"])
    })
}

fn unwind(job: &Job) -> Result<()> {
    let entry = job.host.store.read(|tables| tables.unfinished(job.lane))?;
    let Some(Intent::Add { commit: Some(commit), .. }) = entry.map(|entry| entry.intent) else { return Ok(()) };
    let lane = job.guard()?;
    // With an index the checkout had finished, and someone may have begun to work in it.
    if lane.checkout().admin_dir.as_ref().is_some_and(|dir| dir.join("index").exists()) {
        return Err(crate::failure::internal("the worktree was left in place"));
    }
    unregister::worktree(&*job.registry, &lane)?;
    let branch = head_ref(lane.lane().own_branch.as_deref().unwrap_or_default());
    let tip = refs::commit_of(&lane.checkout().repo, &branch)?.filter(|tip| *tip == commit);
    unregister::branch(&*job.registry, &lane, &Config::default(), tip.as_deref())
}
