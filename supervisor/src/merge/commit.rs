//! The commits that a merge makes of a lane's files: its uncommitted work, and its squash.
//!
//! `git commit` itself makes them, so the user's identity, signing and hooks apply. It runs in the lane, but with a
//! HEAD and an index of its own, so the lane's stay as they are.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use super::plan::Examined;
use crate::failure::{Context, Result};
use crate::files;
use crate::git::{Git, refs, trees};
use crate::job::Job;
use crate::lane::checkout_hook;
use crate::worktree::content::{self, IndexCopy, LargeFiles};
use crate::worktree::{Destroyable, rewind};

/// A `pre-commit` hook may run a whole suite.
const DEADLINE: Duration = Duration::from_secs(1800);

/// What git needs of a worktree's admin folder, beside HEAD and the index.
const SHARED: [&str; 5] = ["config.worktree", "info", "modules", "git-crypt", "sharedindex."];

pub struct Made {
    /// What goes in.
    pub tip: String,
    /// The uncommitted work, on top of the lane's HEAD.
    pub of_edits: Option<String>,
    pub work_digest: String,
    /// A hook or a person has changed a file since.
    pub has_more_edits: bool,
}

pub fn make(job: &Job, examined: &Examined, message: Option<&str>) -> Result<Made> {
    let (head, work_digest) = (&examined.standing.head, examined.work_digest.clone());
    let squashes = examined.squash.is_some() && !examined.standing.own.is_empty();
    if !examined.has_edits && !squashes {
        return Ok(Made { tip: head.clone(), of_edits: None, work_digest, has_more_edits: false });
    }
    job.progress("committing");
    let lane = job.guard()?;
    let git = checkout_hook::git_with_variables(job)?;
    let stage = || {
        let inventory = content::scan(lane.checkout())?;
        let index = IndexCopy::of(&git, lane.checkout())?.add(&content::uncommitted(&inventory), LargeFiles::Copied);
        index.map(|index| (index, inventory.work_digest(&lane.checkout().worktree)))
    };
    let (index, digest) = stage()?;
    super::entry::check_unchanged(lane.lane(), &work_digest, &digest)?;

    let commit =
        |parent: &str, message: &str, author: Option<&str>| commit(job, &lane, &index, parent, message, author);
    let of_edits = message.filter(|_| examined.has_edits).map(|message| commit(head, message, None)).transpose()?;
    let tip = if squashes {
        let summary = summarise(&git, examined)?;
        let message = format!("{}\n{}", message.unwrap_or(&summary.message).trim_end(), summary.credit);
        commit(&examined.standing.fork, &message, summary.author.as_deref())?
    } else {
        of_edits.clone().unwrap_or(head.clone())
    };
    // A hook may have rewritten files, or only touched them.
    let (now, work_digest) = stage()?;
    Ok(Made { has_more_edits: now.tree()? != trees::tree_of(&git, &tip)?, tip, of_edits, work_digest })
}

/// Returns `parent` if there is nothing to commit.
fn commit(
    job: &Job,
    lane: &Destroyable,
    index: &IndexCopy,
    parent: &str,
    message: &str,
    author: Option<&str>,
) -> Result<String> {
    if index.tree()? == trees::tree_of(&index.git, parent)? {
        return Ok(parent.into());
    }
    let scratch = job.host.scratch_dir();
    files::create_private_dir(&scratch)?;
    let folder = tempfile::tempdir_in(&scratch).at("make a folder in", &scratch)?;
    imitate(rewind::admin_dir(lane)?, &lane.checkout().git_dir, folder.path(), parent).at("write", folder.path())?;
    let git = index.git.with("GIT_DIR", folder.path());
    refs::set(&git, "HEAD", parent)?;
    let command = git.run(["commit", "--quiet", "--file=-"]).args(author.map(|author| format!("--author={author}")));
    let made = command.input(message).deadline(DEADLINE).interruptible().done();
    made.map_err(|error| error.hint("nothing was merged; fix the cause, and merge again"))?;
    git.run(["rev-parse", "HEAD"]).text()
}

/// Makes `folder` the admin folder of a worktree that no list shows.
fn imitate(admin_dir: &Path, git_dir: &Path, folder: &Path, head: &str) -> std::io::Result<()> {
    fs::write(folder.join("commondir"), git_dir.as_os_str().as_bytes())?;
    fs::write(folder.join("HEAD"), format!("{head}\n"))?;
    for entry in admin_dir.read_dir()? {
        let name = entry?.file_name();
        if SHARED.iter().any(|start| name.as_bytes().starts_with(start.as_bytes())) {
            std::os::unix::fs::symlink(admin_dir.join(&name), folder.join(&name))?;
        } else if name == "reftable" {
            fs::create_dir(folder.join(name))?;
        }
    }
    Ok(())
}

struct Summary {
    message: String,
    /// If all the commits have the same.
    author: Option<String>,
    /// Otherwise, a line for each author but the user.
    credit: String,
}

fn summarise(git: &Git, Examined { record, standing, .. }: &Examined) -> Result<Summary> {
    let ids: String = standing.own.iter().filter(|it| it.parents.len() < 2).flat_map(|it| [&it.id, "\n"]).collect();
    let options = ["--no-walk=unsorted", "--stdin", "--no-commit-header", "--format=%an <%ae>%n%B%x00"];
    let listing = git.run(["rev-list"]).args(options).input(ids).text()?;
    let commits: Vec<_> = listing.split('\0').filter_map(|commit| commit.trim_start().split_once('\n')).collect();
    let author = commits.first().map(|(author, _)| *author).filter(|first| commits.iter().all(|(it, _)| it == first));
    let message = match commits[..] {
        [(_, message)] => message.into(),
        _ => {
            commits.iter().fold(record.lane.title.clone(), |all, (_, message)| format!("{all}\n\n* {}", message.trim()))
        }
    };
    let mut others = Vec::from_iter(commits.iter().map(|(author, _)| *author).filter(|_| author.is_none()));
    let user = git.run(["var", "GIT_AUTHOR_IDENT"]).text()?;
    others.retain(|other| !user.starts_with(other));
    others.sort_unstable();
    others.dedup();
    let credit: String = others.iter().map(|other| format!("\nCo-authored-by: {other}")).collect();
    Ok(Summary { message, credit, author: author.map(Into::into) })
}
