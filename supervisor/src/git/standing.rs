//! Where a commit stands to a base, and which of the commits behind it are its own work.

use std::collections::HashSet;

use ccam_protocol::words::count;

use super::{Git, trees, unpushed};
use crate::failure::Result;

/// What `git revert` writes before the id.
const REVERTS: &str = "This reverts commit ";

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
}

/// What is known of a lane's past that the commits alone do not show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Past<'a> {
    /// A commit that the base once had. Nothing behind it is the lane's own.
    pub footing: Option<&'a str>,
    /// The commits after this one went onto the base as they are, and are the lane's own again if the base reverts
    /// them.
    pub merged_after: Option<&'a str>,
}

#[derive(Clone, Debug)]
pub struct Standing {
    pub head: String,
    pub base: String,
    /// The commits that the base lacks, less those of a former base.
    pub ahead: u64,
    pub behind: u64,
    /// Oldest first. It leaves out those of a former base, and the oldest ones if the base has their changes.
    pub own: Vec<Commit>,
    /// The merge base: where the own commits start.
    pub fork: String,
    /// The commits of a former base whose changes this one lacks. A rebase leaves them behind.
    pub dropped: Vec<String>,
    /// The base has the own commits, and has reverted them.
    pub was_reverted: bool,
    /// The newest of the commits that the base lacks, and that are not among the own.
    left_out: Vec<String>,
}

impl Standing {
    /// `None` if the two share no history.
    pub fn of(git: &Git, head: &str, base: &str, past: Past) -> Result<Option<Self>> {
        let (mut own, behind) = if head == base { Default::default() } else { either_side(git, head, base)? };
        let all: HashSet<String> = own.iter().map(|commit| commit.id.clone()).collect();
        let standing = |own, fork, ahead: usize, dropped, left_out| {
            let (head, base, ahead) = (head.into(), base.into(), ahead as u64);
            Self { head, base, ahead, behind, own, fork, dropped, was_reverted: false, left_out }
        };
        if let Some(start) = past.merged_after.filter(|_| behind > 0)
            && let Some(own) = reverted(git, start, head, base)?
        {
            let ahead = own.len();
            return Ok(Some(Self { was_reverted: true, ..standing(own, start.into(), ahead, Vec::new(), Vec::new()) }));
        }

        let mut of_former_base: HashSet<String> = past.footing.into_iter().map(Into::into).collect();
        for commit in own.iter().rev() {
            if of_former_base.contains(&commit.id) {
                of_former_base.extend(commit.parents.iter().cloned());
            }
        }
        let merged = if behind > 0 && !own.is_empty() { merged_for_good(git, head, base)? } else { HashSet::new() };
        let former = own.extract_if(.., |commit| of_former_base.contains(&commit.id));
        let dropped = former.filter(|it| it.parents.len() < 2 && !merged.contains(&it.id)).map(|it| it.id).collect();
        let ahead = own.len();
        let mut left = HashSet::new();
        own.retain(|Commit { id, parents }| {
            (!merged.contains(id) || parents.iter().any(|parent| left.contains(parent))) && left.insert(id.clone())
        });

        let parents = own.iter().flat_map(|commit| &commit.parents).map(String::as_str);
        let mut edge: Vec<&str> = parents.chain([head]).filter(|commit| !left.contains(*commit)).collect();
        edge.sort_unstable();
        edge.dedup();
        let fork = match edge[..] {
            [] => return Ok(None),
            [only] => only.into(),
            _ => git.run(["merge-base", head]).args(&edge).text()?,
        };
        let left_out = edge.into_iter().filter(|commit| all.contains(*commit)).map(Into::into).collect();
        Ok(Some(standing(own, fork, ahead, dropped, left_out)))
    }

    /// The own commits lie right on top of the base.
    pub fn is_up_to_date(&self) -> bool {
        self.behind == 0 && self.left_out.is_empty()
    }

    pub fn has_merge_commits(&self) -> bool {
        self.own.iter().any(|commit| commit.parents.len() != 1)
    }

    /// A commit with the base's files, into which git merges only the changes of the own commits.
    pub fn base_to_merge_with(&self, git: &Git) -> Result<String> {
        if self.was_reverted {
            return trees::stand_in(git, &self.base, [self.fork.as_str()]);
        } else if self.left_out.is_empty() {
            return Ok(self.base.clone());
        }
        trees::stand_in(git, &self.base, std::iter::once(&self.base).chain(&self.left_out).map(String::as_str))
    }

    /// Names the commits that a rebase leaves behind, if there are any.
    pub fn describe_dropped(&self, git: &Git) -> Result<Option<String>> {
        const NAMED: usize = 5;
        if self.dropped.is_empty() {
            return Ok(None);
        }
        let options = ["rev-list", "--no-walk=unsorted", "--no-commit-header", "--abbrev=8", "--format=%h %s"];
        let titles = git.run(options).args(self.dropped.iter().rev().take(NAMED)).arg("--").text()?.replace('\n', "; ");
        let more = if self.dropped.len() > NAMED { "; …" } else { "" };
        Ok(Some(format!("without {} of its former base ({titles}{more})", count(self.dropped.len(), "commit"))))
    }
}

/// The commits that only `head` has, oldest first, and how many only `base` has.
fn either_side(git: &Git, head: &str, base: &str) -> Result<(Vec<Commit>, u64)> {
    let options = ["rev-list", "--left-right", "--parents", "--topo-order", "--reverse"];
    let listing = git.run(options).args([&format!("{base}...{head}"), "--"]).text()?;
    let commit = |line: &str| {
        let mut ids = line.strip_prefix('>')?.split(' ').map(String::from);
        Some(Commit { id: ids.next()?, parents: ids.collect() })
    };
    let behind = listing.lines().filter(|line| line.starts_with('<')).count();
    Ok((listing.lines().filter_map(commit).collect(), behind as u64))
}

/// The commits whose changes reached the base in other commits. Once the base has reverted something in their files,
/// none is taken for granted, and a merge decides.
fn merged_for_good(git: &Git, head: &str, base: &str) -> Result<HashSet<String>> {
    let merged = unpushed::merged_into(git, head, base)?;
    let reverts = if merged.is_empty() { Vec::new() } else { reverts(git, head, base)? };
    if reverts.is_empty() {
        return Ok(merged);
    }
    let changed = |commits: String| {
        git.run(["diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-commit-id"]).input(commits).paths()
    };
    let ours: HashSet<_> = changed(merged.iter().flat_map(|id| [id, "\n"]).collect())?.into_iter().collect();
    let is_undone =
        changed(reverts.iter().flat_map(|(id, _)| [id, "\n"]).collect())?.iter().any(|path| ours.contains(path));
    Ok(if is_undone { HashSet::new() } else { merged })
}

/// The commits from `start` to `head`, if the base has reverted one of them.
fn reverted(git: &Git, start: &str, head: &str, base: &str) -> Result<Option<Vec<Commit>>> {
    let reverts = reverts(git, head, base)?;
    if reverts.is_empty() {
        return Ok(None);
    }
    let (commits, missing) = either_side(git, head, start)?;
    let is_named = |commit: &Commit| reverts.iter().any(|(_, message)| message.contains(&commit.id));
    Ok((missing == 0 && commits.iter().any(is_named)).then_some(commits))
}

/// The ids and messages of the reverts that the base has and `head` lacks.
fn reverts(git: &Git, head: &str, base: &str) -> Result<Vec<(String, String)>> {
    let options = ["rev-list", "--no-commit-header", "--format=%H %B%x00", "--fixed-strings", "--grep", REVERTS];
    let listing = git.run(options).args([base, "--not", head, "--"]).text()?;
    let entries = listing.split('\0').filter_map(|entry| entry.trim_start().split_once(' '));
    Ok(entries.map(|(id, message)| (id.into(), message.into())).collect())
}
