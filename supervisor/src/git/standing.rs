//! Where a commit stands to a base, and which of the commits behind it are its own work.

use std::collections::HashSet;

use super::{Git, trees, unpushed};
use crate::failure::Result;

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Standing {
    pub head: String,
    pub base: String,
    pub ahead: u64,
    pub behind: u64,
    /// Oldest first. It leaves out those of a former base, and the oldest ones if the base has their changes.
    pub own: Vec<Commit>,
    /// The merge base: where the own commits start.
    pub fork: String,
    /// The newest of the commits that were left out.
    left_out: Vec<String>,
}

impl Standing {
    /// `footing` is a commit that the base once had. `None` if the two share no history.
    pub fn of(git: &Git, head: &str, base: &str, footing: Option<&str>) -> Result<Option<Self>> {
        let (mut own, behind) = if head == base { Default::default() } else { either_side(git, head, base)? };
        let all: HashSet<String> = own.iter().map(|commit| commit.id.clone()).collect();

        let mut of_former_base: HashSet<String> = footing.into_iter().map(Into::into).collect();
        for commit in own.iter().rev() {
            if of_former_base.contains(&commit.id) {
                of_former_base.extend(commit.parents.iter().cloned());
            }
        }
        own.retain(|commit| !of_former_base.contains(&commit.id));

        if behind > 0 && !own.is_empty() {
            let merged = unpushed::merged_into(git, head, base)?;
            let mut left = HashSet::new();
            own.retain(|Commit { id, parents }| {
                (!merged.contains(id) || parents.iter().any(|parent| left.contains(parent))) && left.insert(id.clone())
            });
        }

        let ids: HashSet<&str> = own.iter().map(|commit| commit.id.as_str()).collect();
        let parents = own.iter().flat_map(|commit| &commit.parents).map(String::as_str);
        let mut edge: Vec<&str> = parents.chain([head]).filter(|commit| !ids.contains(commit)).collect();
        edge.sort_unstable();
        edge.dedup();
        let fork = match edge[..] {
            [] => return Ok(None),
            [only] => only.into(),
            _ => git.run(["merge-base", head]).args(&edge).text()?,
        };
        let left_out = edge.into_iter().filter(|commit| all.contains(*commit)).map(Into::into).collect();
        Ok(Some(Self { head: head.into(), base: base.into(), ahead: all.len() as u64, behind, own, fork, left_out }))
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
        if self.left_out.is_empty() {
            return Ok(self.base.clone());
        }
        trees::stand_in(git, &self.base, std::iter::once(&self.base).chain(&self.left_out).map(String::as_str))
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
