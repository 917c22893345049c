//! `add --take`: moves a checkout's uncommitted work into a new lane. The checkout gives up nothing until the lane and
//! an undo record both have it.

use std::path::{Path, PathBuf};

use ccam_protocol::words::count;
use ccam_protocol::{Code, Error, UndoId, Verb, advice};
use ccam_state::{Effect, Intent, Taking, Trees};

use crate::failure::Result;
use crate::git::{Git, Location, index, paths, trees};
use crate::job::Job;
use crate::undo::record::{self, FILES, Saved};
use crate::undo::save::Pending;
use crate::undo::snapshot::Snapshot;
use crate::undo::{objects, restore};
use crate::worktree::content::{self, IndexCopy, LargeFiles};
use crate::worktree::survey::{Purpose, Survey};
use crate::worktree::{UsersCheckout, carry};
use crate::{fault, profile};

/// The checkout to take from.
pub struct Source {
    pub top: PathBuf,
    pub head: String,
    pub branch: Option<String>,
}

impl Source {
    pub fn at(git: &Git, location: &Location) -> Result<Self> {
        let nothing = |fact: &str| Error::new(Code::Usage, fact).hint("run this in a checkout that has a commit");
        let top = location.top.clone().ok_or_else(|| nothing("there is no checkout here to take edits from"))?;
        let worktree = UsersCheckout::check(git, &location.git_dir, &top)?.checkout().worktree.clone();
        let head = worktree.head.ok_or_else(|| nothing("this checkout has no commit for a lane to start from"))?;
        Ok(Self { top, head, branch: worktree.branch })
    }
}

pub fn run(job: &Job, source: &Source) -> Result<()> {
    job.progress("taking the edits");
    let taking = examine(job, source).map_err(|error| edits_stay(job, source.top.as_path(), error))?;
    let Some(taking) = taking else {
        job.note(format!("{} has no uncommitted work to take", source.top.display()));
        return Ok(());
    };
    job.write(|tables| job.journal(tables, Intent::Take { record: None, taking: taking.clone() }))?;
    fault::checkpoint("take:journalled")?;
    resume(job, &taking, None)
}

fn open(job: &Job, top: &Path, head: &str) -> Result<UsersCheckout> {
    let source = UsersCheckout::check(&job.git()?, &job.record()?.git_dir.unwrap_or_default(), top)?;
    if source.checkout().worktree.head.as_deref() != Some(head) {
        return Err(Error::new(Code::Stale, format!("{} has moved to another commit", top.display())));
    }
    Ok(source)
}

fn examine(job: &Job, Source { top, head, .. }: &Source) -> Result<Option<Taking>> {
    let source = open(job, top, head)?;
    let (checkout, git) = (source.checkout(), source.checkout().git());
    let mut work = content::uncommitted(&content::scan(checkout)?);
    // Every lane reads a profile that was never committed from there.
    if !paths::is_tracked(&git, profile::FOLDER.as_ref())? {
        work.written.retain(|path| !path.starts_with(profile::FOLDER));
    }
    if work.written.is_empty() && work.dirty == 0 {
        return Ok(None);
    }
    let copy = IndexCopy::of(&git, checkout)?;
    let trees = Trees { index: copy.tree()?, files: copy.add(&work, LargeFiles::Copied)?.tree()? };
    let way_back = trees::changes(&git, &trees.files, head)?;
    if let Some(change) = way_back.iter().find(|change| change.is_submodule) {
        return Err(Error::new(Code::Blocked, format!("the submodule {} has changed", change.path.display())));
    }
    carry::check_way_is_clear(top, &way_back)?;
    let intended = git.run(["diff-files", "-z", "--name-only", "--diff-filter=A"]).paths()?;
    Ok(Some(Taking { checkout: top.clone(), head: head.clone(), trees, intended: trees::names(&intended) }))
}

/// Every step is safe to repeat. `record` is there once the lane has its copy.
pub fn resume(job: &Job, taking: &Taking, record: Option<UndoId>) -> Result<()> {
    let take = || {
        let record = record.map_or_else(|| copy_into_lane(job, taking), Ok)?;
        fault::checkpoint("take:saved")?;
        let source = open(job, &taking.checkout, &taking.head)?;
        source.carry(&taking.trees, &Trees::clean(&taking.head))?;
        index::forget(&source.checkout().git(), taking.intended.iter().map(Path::new))?;
        let files = count(trees::changes(&source.checkout().repo, &taking.head, &taking.trees.files)?.len(), "file");
        let (top, undo) = (taking.checkout.display(), Verb::Undo.with(record));
        job.note(format!("took the changes to {files} from {top}; {undo} puts them back"));
        Ok(())
    };
    let outcome = take();
    job.write(|tables| tables.close_journal(job.lane))?;
    outcome.map_err(|error| edits_stay(job, &taking.checkout, error))
}

fn copy_into_lane(job: &Job, taking: &Taking) -> Result<UndoId> {
    let lane = job.guard()?;
    carry::in_lane(&lane, &Trees::clean(&taking.head), &taking.trees, LargeFiles::Copied)?;
    make_exact(&lane.checkout().git(), taking, &taking.checkout)?;

    let mut snapshot = Snapshot::new(job, "take");
    snapshot.note_effect(Effect::Taken(taking.clone()));
    let mut save = || {
        let survey = Survey::take(lane.record(), lane.checkout(), Purpose::Reset { on_new_branch: false })?;
        let id = snapshot.before_changing(&lane, &survey)?;
        objects::save_trees(&lane.checkout().repo, &taking.trees, &taking.head, &record::folder(&job.host.root, id))?;
        let intent = Intent::Take { record: Some(id), taking: taking.clone() };
        job.write(|tables| Pending::publish(id, tables).and_then(|_| job.journal(tables, intent))).map(|_| id)
    };
    let saved = save();
    snapshot.finish(saved)
}

/// For `undo`. It refuses if the checkout has newer edits to those files.
pub fn put_back(git: &Git, saved: &Saved, taking: &Taking) -> Result<()> {
    let git_dir = saved.manifest.record.git_dir.clone().unwrap_or_default();
    objects::restore(git, &git_dir, &saved.folder)?;
    let source = UsersCheckout::check(git, &git_dir, &taking.checkout)?;
    source.carry(&Trees::clean(&taking.head), &taking.trees)?;
    make_exact(&source.checkout().git(), taking, &saved.folder.join(FILES))
}

/// Adds what git's trees cannot hold to the checkout in which `git` runs.
fn make_exact(git: &Git, taking: &Taking, originals: &Path) -> Result<()> {
    let written = trees::changes(git, &taking.head, &taking.trees.files)?.into_iter().filter(|it| it.status != b'D');
    restore::copy_exactly(originals, git.dir(), written.map(|change| change.path))?;
    if !taking.intended.is_empty() {
        git.run(["add", "--intent-to-add", "--force", "--"]).args(&taking.intended).literally().done()?;
    }
    index::refresh(git)
}

fn edits_stay(job: &Job, top: &Path, error: Error) -> Error {
    let hint = advice![
        format!("no edit is lost; see what {} still has, and clear the lane with ", top.display()),
        Verb::Remove.of(job.lane)
    ];
    Error { message: format!("the lane was made, but the edits were not moved: {error}"), ..error }.hint(hint)
}
