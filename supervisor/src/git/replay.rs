//! Makes the commits of a rebase or a merge in memory. No ref, index or file changes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use super::runner::Invocation;
use super::standing::Standing;
use super::{Config, Git, trees};
use crate::failure::{Result, internal};
use crate::parallel;

/// Long enough to answer a key's prompt for its passphrase.
const SIGNING_DEADLINE: Duration = Duration::from_secs(300);

/// The new tip, or the files that conflict.
pub type Replayed = std::result::Result<String, Vec<PathBuf>>;

/// Puts the own commits on top of the base, with their authors and messages. They must form a straight line.
///
/// Each commit is merged with the base by itself, so one process finds every tree. A commit is dropped if the base has
/// its change already.
pub fn rebase(git: &Git, config: &Config, standing: &Standing) -> Result<Replayed> {
    if standing.own.is_empty() {
        return Ok(Ok(standing.base.clone()));
    } else if standing.is_up_to_date() {
        return Ok(Ok(standing.head.clone()));
    }
    let base = standing.base_to_merge_with(git)?;
    let own = || standing.own.iter().map(|commit| commit.id.as_str());
    let ((listing, base_tree), merged) = parallel::both(
        || (describe(git, std::iter::once(standing.fork.as_str()).chain(own())), trees::tree_of(git, &base)),
        || trees::merge_each(git, own().map(|commit| (base.as_str(), commit))),
    );
    // The last conflict is the most complete.
    let merged = match merged?.into_iter().rev().collect::<std::result::Result<Vec<_>, _>>() {
        Ok(newest_first) => newest_first.into_iter().rev(),
        Err(files) => return Ok(Err(files)),
    };

    let listing = listing?;
    let fields: Vec<&[u8]> = listing.split(|byte| *byte == 0).collect();
    let originals = fields.as_chunks::<5>().0;
    if originals.len() != standing.own.len() + 1 {
        return Err(internal("git rev-list left out a commit"));
    }
    let mut tip = standing.base.clone();
    let mut tip_tree = base_tree?;
    for ([[tree_before, ..], [tree, name, email, date, message]], new_tree) in originals.array_windows().zip(merged) {
        let was_empty = tree.trim_ascii() == tree_before.trim_ascii();
        if new_tree == tip_tree && !was_empty {
            continue;
        }
        tip = commit_tree(git, config, &new_tree, &[&tip])
            .env("GIT_AUTHOR_NAME", OsStr::from_bytes(name))
            .env("GIT_AUTHOR_EMAIL", OsStr::from_bytes(email))
            .env("GIT_AUTHOR_DATE", OsStr::from_bytes(&[b"@", *date].concat()))
            .input(*message)
            .text()?;
        tip_tree = new_tree;
    }
    Ok(Ok(tip))
}

/// A merge commit that brings the base into the head.
pub fn merge(git: &Git, config: &Config, standing: &Standing, message: &str) -> Result<Replayed> {
    match trees::merge(git, &standing.base_to_merge_with(git)?, &standing.head)? {
        Ok(tree) => commit_tree(git, config, &tree, &[&standing.head, &standing.base]).input(message).text().map(Ok),
        Err(files) => Ok(Err(files)),
    }
}

/// Five fields for each commit.
fn describe<'a>(git: &Git, commits: impl Iterator<Item = &'a str>) -> Result<Vec<u8>> {
    let options = ["--no-walk=unsorted", "--stdin", "--no-commit-header", "--encoding=UTF-8", "--date=raw"];
    let input: String = commits.flat_map(|commit| [commit, "\n"]).collect();
    git.run(["rev-list", "--format=%T%x00%an%x00%ae%x00%ad%x00%B%x00"]).args(options).input(input).bytes()
}

/// Unlike `git commit`, `commit-tree` must be told to sign.
fn commit_tree<'a>(git: &'a Git, config: &Config, tree: &str, parents: &[&str]) -> Invocation<'a> {
    let command = git.run(["commit-tree", tree]).config(["i18n.commitEncoding=UTF-8"]);
    let command = command.args(parents.iter().flat_map(|parent| ["-p", parent]));
    if config.is_on("commit.gpgsign") { command.arg("-S").deadline(SIGNING_DEADLINE).interruptible() } else { command }
}

/// Each commit that `tip` has and `others` lack, as its short id and its subject, oldest first.
pub fn titles(git: &Git, tip: &str, others: &[&str]) -> Result<Vec<String>> {
    let options = ["rev-list", "--reverse", "--topo-order", "--no-commit-header", "--abbrev=8", "--format=%h %s"];
    Ok(git.run(options).args([tip, "--not"]).args(others).arg("--").text()?.lines().map(Into::into).collect())
}
