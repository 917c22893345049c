//! The commits that exist nowhere else: no other branch, tag or remote holds them, and the base never held their
//! changes.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Git;
use crate::failure::Result;

/// How many of a lane's newest commits are tried as the end of a squash.
const SQUASH_ENDS: usize = 64;
/// Beyond this many, paths do not go on a command line, and whole commits are compared.
const MOST_PATHS: usize = 2000;
/// One line of context: enough to place a change, and it still matches after the base moved lines nearby.
const PATCH: [&str; 8] =
    ["diff-tree", "--stdin", "-r", "--root", "-U1", "--full-index", "--no-renames", "--ignore-submodules=none"];

#[derive(Clone, Debug, PartialEq)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}

pub struct Question<'a> {
    pub tips: &'a [&'a str],
    /// The branch that is about to go, and those of other lanes, which may go at any time.
    pub doomed_branches: &'a [&'a str],
    /// The base, and its local branch if that differs.
    pub bases: &'a [&'a str],
}

/// Newest first.
pub fn commits(git: &Git, Question { tips, doomed_branches, bases }: Question) -> Result<Vec<Commit>> {
    if tips.iter().all(|tip| bases.contains(tip)) {
        return Ok(Vec::new());
    }
    let listing = git
        .run(["rev-list", "--topo-order", "--no-commit-header", "--format=%H %s"])
        .args(tips)
        .arg("--not")
        .args(doomed_branches.iter().map(|branch| format!("--exclude={branch}")))
        .args(["--branches", "--remotes", "--tags"])
        .args(bases)
        .arg("--")
        .text()?;
    let commit =
        |line: &str| line.split_once(' ').map(|(id, subject)| Commit { id: id.into(), subject: subject.into() });
    let mut commits: Vec<_> = listing.lines().filter_map(commit).collect();
    for base in bases {
        for tip in tips {
            if commits.iter().any(|commit| commit.id == *tip) {
                let merged = merged_into(git, tip, base)?;
                commits.retain(|commit| !merged.contains(&commit.id));
            }
        }
    }
    Ok(commits)
}

/// The commits behind `tip` that reached `base` by a squash, a rebase or a cherry-pick.
pub(super) fn merged_into(git: &Git, tip: &str, base: &str) -> Result<HashSet<String>> {
    let Some(fork) = git.run(["merge-base", tip, base]).text_if_any()? else { return Ok(HashSet::new()) };
    let mut paths = git.run(["diff-tree", "-r", "-z", "--name-only", "--no-renames", &fork, tip]).paths()?;
    if paths.is_empty() {
        // The lane took its own squash back in. Without a merge, it only reverted itself, which the base never saw.
        let has_merged = !between(git, &fork, tip, &["--merges"], &[])?.is_empty();
        return Ok(if has_merged { between(git, &fork, tip, &[], &[])?.into_iter().collect() } else { HashSet::new() });
    }
    if fork == base {
        return Ok(HashSet::new());
    }
    if paths.len() > MOST_PATHS {
        paths.clear();
    }
    let on_base = between(git, &fork, base, &["--no-merges", "--full-history"], &paths)?;
    let held: HashSet<String> = patch_ids(git, on_base, &paths)?.into_iter().map(|(patch, _)| patch).collect();
    if held.is_empty() {
        return Ok(HashSet::new());
    }
    let matching = |pairs: Vec<String>| -> Result<HashSet<String>> {
        let ids = patch_ids(git, pairs, &[])?;
        Ok(ids.into_iter().filter(|(patch, _)| held.contains(patch)).map(|(_, commit)| commit).collect())
    };
    // The cheaper question comes first: after a rebase, each commit is there by itself.
    let commits = between(git, &fork, tip, &[], &[])?;
    let mut merged = matching(commits.clone())?;
    if merged.len() == commits.len() {
        return Ok(merged);
    }
    // A lane may have been squashed several times, each from where the last one ended.
    let mut start = fork.clone();
    loop {
        let ends = between(git, &start, tip, &["--first-parent", &format!("--max-count={SQUASH_ENDS}")], &[])?;
        let squashed = matching(ends.iter().map(|end| format!("{end} {start}")).collect())?;
        match ends.into_iter().find(|end| squashed.contains(end)) {
            Some(end) => start = end,
            None => break,
        }
    }
    merged.extend(between(git, &fork, &start, &[], &[])?);
    Ok(merged)
}

fn between(git: &Git, from: &str, to: &str, options: &[&str], paths: &[PathBuf]) -> Result<Vec<String>> {
    let listing = git.run(["rev-list", to, &format!("^{from}")]).args(options).arg("--").args(paths);
    Ok(listing.literally().text()?.lines().map(Into::into).collect())
}

/// Each line is a commit, or a commit and the one to compare it with. Gives pairs of patch id and commit.
fn patch_ids(git: &Git, lines: Vec<String>, paths: &[PathBuf]) -> Result<Vec<(String, String)>> {
    if lines.is_empty() {
        return Ok(Vec::new());
    }
    let patches = git.run(PATCH).arg("--").args(paths).literally().input(lines.join("\n") + "\n");
    Ok(pairs(&patches.pipe_into(git.run(["patch-id", "--verbatim"]))?))
}

/// Those of `objects` that the repository has, each with its type.
pub fn existing<'a>(git: &Git, objects: impl Iterator<Item = &'a str>) -> Result<Vec<(String, String)>> {
    let input: String = objects.flat_map(|object| [object, "\n"]).collect();
    let check = git.run(["cat-file", "--batch-check=%(objectname) %(objecttype)"]).env("GIT_NO_LAZY_FETCH", "1");
    Ok(pairs(&check.input(input).text()?).into_iter().filter(|(_, kind)| kind != "missing").collect())
}

fn pairs(text: &str) -> Vec<(String, String)> {
    text.lines().filter_map(|line| line.split_once(' ')).map(|(left, right)| (left.into(), right.into())).collect()
}
