//! Takes a worktree to another commit, discarding what a survey found. Every step is safe to repeat.

use std::fs;
use std::path::Path;

use ccam_protocol::{Code, Error, Verb, advice};
use ccam_state::Rewind;

use super::Destroyable;
use super::checkout::OPERATIONS;
use super::inventory::Class;
use super::survey::Survey;
use crate::failure::Result;
use crate::git::checkout;
use crate::git::index::{self, Change};
use crate::git::refs::{self, head_ref};
use crate::host::label;
use crate::host::ours::{delete_tree, make_writable};
use crate::turns::{Repositories, Subject};
use crate::{fault, files};

/// What an operation leaves beside the file that shows it to be under way. A checkout clears the rest.
const LEFTOVERS: [&str; 13] = [
    "SQUASH_MSG",
    "MERGE_MSG",
    "MERGE_AUTOSTASH",
    "REBASE_HEAD",
    "BISECT_START",
    "BISECT_NAMES",
    "BISECT_TERMS",
    "BISECT_EXPECTED_REV",
    "BISECT_ANCESTORS_OK",
    "BISECT_RUN",
    "HEAD.lock",
    "refs/bisect",
    "refs/rewritten",
];

pub fn admin_dir(lane: &Destroyable) -> Result<&Path> {
    lane.checkout().admin_dir.as_deref().filter(|_| lane.checkout().is_present).ok_or_else(|| {
        Error::new(Code::Blocked, format!("the folder of {} is gone", label(lane.lane()))).hint(advice![
            "run ",
            Verb::Remove.of(lane.lane().id),
            " first"
        ])
    })
}

/// Deletes exactly the files in the inventory, so ignored ones survive whatever rules the next commit has. Each must
/// be unlinked, not overwritten, since the undo record shares it.
pub fn discard(lane: &Destroyable, Survey { inventory, .. }: &Survey) -> Result<()> {
    let (top, admin_dir) = (lane.path(), admin_dir(lane)?);
    inventory.odd_folders.iter().for_each(|folder| make_writable(&top.join(folder)));
    let doomed = inventory.files.iter().filter(|file| file.class != Class::Spared);
    for path in doomed.map(|file| &file.path).chain(&inventory.special) {
        let full = top.join(path);
        files::remove_file(&full).or_else(|_| {
            make_writable(full.parent().unwrap_or(top));
            files::remove_file(&full)
        })?;
    }
    for folder in inventory.folders.iter().rev().map(|folder| top.join(folder)) {
        make_writable(folder.parent().unwrap_or(top));
        // One that still holds an ignored file stays.
        let _ = fs::remove_dir(folder);
    }
    fault::checkpoint("rewind:discarded")?;
    let names = OPERATIONS.into_iter().map(|(name, _)| name).chain(LEFTOVERS);
    names.into_iter().try_for_each(|name| delete_tree(&admin_dir.join(name)))?;
    if !inventory.flagged.is_empty() {
        index::unflag(&lane.checkout().git(), &inventory.flagged, &admin_dir.join("index"))?;
    }
    // A checkout takes such an entry for an empty file, and leaves it be if the commit has one there.
    let intended = inventory.changes.iter().filter(|change| change.may_be_only_intended());
    index::forget(&lane.checkout().git(), intended.map(|change| change.path.as_path()))
}

/// What a checkout did to HEAD.
#[derive(PartialEq)]
pub enum Head {
    Unmoved,
    Detached,
}

/// As [`check_out`], after [`discard`]. Where the index is HEAD's, the survey has said which files are gone, and git
/// need not look at all the others again.
pub fn check_out_surveyed(lane: &Destroyable, survey: &Survey, commit: &str) -> Result<Head> {
    let (git, inventory) = (lane.checkout().git(), &survey.inventory);
    let in_full = || check_out(lane, survey, commit).map(|()| Head::Detached);
    let is_plain = survey.operation.is_none()
        && inventory.changes.iter().all(Change::is_unstaged_edit)
        && inventory.submodules.is_empty()
        && !inventory.has_unfilled_submodules
        && [&inventory.absent, &inventory.flagged, &inventory.special, &inventory.nested_repositories]
            .iter()
            .all(|paths| paths.is_empty())
        && !admin_dir(lane)?.join("info/sparse-checkout").exists();
    let Some(head) = survey.history.head.as_deref().filter(|_| is_plain) else { return in_full() };
    let gone =
        inventory.of_class(Class::Dirty).chain(inventory.of_class(Class::Unlisted)).map(|file| file.path.as_path());
    let mut done = checkout::restore(&git, gone);
    if head != commit {
        done = done.and_then(|()| checkout::advance(&git, head, commit)).and_then(|()| refs::set(&git, "HEAD", commit));
    }
    if done.is_err() {
        return in_full();
    }
    checkout::stamp(admin_dir(lane)?)?;
    fault::checkpoint("rewind:checked-out")?;
    Ok(if head == commit { Head::Unmoved } else { Head::Detached })
}

/// Leaves HEAD detached.
pub fn check_out(lane: &Destroyable, survey: &Survey, commit: &str) -> Result<()> {
    checkout::force(&lane.checkout().git(), &survey.history.config, commit)?;
    checkout::stamp(admin_dir(lane)?)?;
    fault::checkpoint("rewind:checked-out")?;
    Ok(())
}

/// Puts the plan's branch at `tip` with these settings, and deletes the lane's old branch if that is another and ours.
pub fn move_branch(
    repositories: &dyn Repositories,
    lane: &Destroyable,
    Survey { history, .. }: &Survey,
    plan: &Rewind,
    tip: &str,
    settings: &[(String, String)],
) -> Result<()> {
    let (git, old_branch) = (&lane.checkout().repo, lane.lane().own_branch.as_deref());
    let _turn = repositories.take_turn(&lane.checkout().git_dir, Subject::Refs)?;
    let is_same = old_branch == Some(&plan.branch);
    let current = if is_same { history.tip.clone() } else { refs::commit_of(git, &head_ref(&plan.branch))? };
    if current.as_deref() != Some(tip) {
        // Git refuses if the branch has moved since it was saved; or, for a new one, if it has come to exist.
        // After a crash, a new branch may have been made already, and worked on. That was saved as HEAD.
        let is_saved = plan.owns_branch && lane.checkout().worktree.branch.as_ref() == Some(&plan.branch);
        let expected = if is_same { current } else { history.head.clone().filter(|_| is_saved) };
        refs::move_branch(git, &plan.branch, expected.as_deref(), tip, "ccam")?;
    }
    if is_same || plan.owns_branch {
        refs::clear_branch_config(git, &history.config, &plan.branch)?;
        refs::add_branch_config(git, &plan.branch, settings)?;
    }
    if let (Some(old), Some(old_tip), false, true) = (old_branch, &history.tip, is_same, history.may_delete_branch) {
        refs::clear_branch_config(git, &history.config, old)?;
        refs::delete_branch(git, old, old_tip)?;
    }
    fault::checkpoint("rewind:branch-moved")?;
    Ok(())
}

pub fn attach_head(lane: &Destroyable, branch: &str) -> Result<()> {
    lane.checkout().git().run(["symbolic-ref", "HEAD", &head_ref(branch)]).done()
}
