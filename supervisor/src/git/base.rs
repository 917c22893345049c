//! Which commit a lane starts from.

use std::time::Duration;

use ccam_protocol::words::{count, short};
use ccam_protocol::{Code, Error};

use super::refs::{self, Refs, head_ref, origin_ref};
use super::worktrees::Worktree;
use super::{Config, Git};
use crate::failure::Result;

const FETCH_DEADLINE: Duration = Duration::from_secs(20);
const USUAL: [&str; 2] = ["main", "master"];

#[derive(Clone, Debug)]
pub enum Wanted {
    /// `--base`: it must exist.
    Exactly(String),
    /// `LANE_BASE_BRANCH`, which many repositories share: HEAD stands in where it is missing.
    Preferably(String),
    Default,
}

#[derive(Clone, Debug)]
pub struct Base {
    /// What a later reset looks up again.
    pub name: String,
    /// What was found under that name: `origin/main`, `main`.
    pub found_as: String,
    pub commit: String,
    /// The local branch, where it differs from the remote one that was used.
    pub local: Option<String>,
}

/// `main`, `master` and the lane's base are never deleted or moved.
pub fn is_protected(branch: &str, base: Option<&str>) -> bool {
    USUAL.contains(&branch) || base == Some(branch)
}

impl Wanted {
    /// The refs that [`Self::resolve`] needs.
    pub fn patterns(&self) -> Vec<String> {
        let names = match self {
            Self::Exactly(name) | Self::Preferably(name) => vec![name.as_str()],
            Self::Default => [&USUAL[..], &["HEAD"]].concat(),
        };
        names.into_iter().flat_map(|name| [head_ref(name), origin_ref(name)]).collect()
    }

    pub fn resolve(&self, git: &Git, refs: &Refs, main: &Worktree) -> Result<Base> {
        let found = match self {
            Self::Exactly(name) => {
                return lookup(git, refs, name)?.ok_or_else(|| {
                    Error::new(Code::BadBase, format!("{} has no branch, tag or commit '{name}'", main.path.display()))
                        .hint("check the name with `git branch --all`, or add --fetch if it is new on the remote")
                });
            }
            Self::Preferably(name) => lookup(git, refs, name)?,
            Self::Default => match refs.origin_default() {
                Some(name) => branch_in(refs, name).map_or_else(|| branch(git, name), |base| Ok(Some(base)))?,
                // A bare repository's HEAD is its default branch.
                None if main.bare => None,
                None => {
                    let current = main.branch.as_deref().filter(|name| USUAL.contains(name));
                    current.into_iter().chain(USUAL).find_map(|name| branch_in(refs, name))
                }
            },
        };
        found.map_or_else(|| head(&git.at(&main.path)), Ok)
    }
}

/// `origin/<name>`, else the local branch, else a tag or a commit.
pub fn lookup(git: &Git, refs: &Refs, name: &str) -> Result<Option<Base>> {
    if let Some(base) = branch_in(refs, name).filter(|_| name != "HEAD") {
        return Ok(Some(base));
    }
    let Some(commit) = refs::commit_of(git, name)? else { return Ok(None) };
    let full = git.run(["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name]).text()?;
    // `HEAD~2` means something else tomorrow, so only the name of a ref is kept.
    let lasting = ["refs/remotes/origin/", "refs/heads/", "refs/remotes/", "refs/tags/"]
        .into_iter()
        .find_map(|prefix| full.strip_prefix(prefix))
        .unwrap_or(&commit);
    Ok(Some(Base { name: lasting.into(), found_as: name.into(), commit, local: None }))
}

fn branch(git: &Git, name: &str) -> Result<Option<Base>> {
    Ok(branch_in(&Refs::read(git, &[head_ref(name), origin_ref(name)])?, name))
}

fn branch_in(refs: &Refs, name: &str) -> Option<Base> {
    let (remote, local) = (refs.get(&origin_ref(name)), refs.branch(name));
    Some(Base {
        name: name.into(),
        found_as: if remote.is_some() { format!("origin/{name}") } else { name.into() },
        commit: remote.or(local)?.into(),
        local: local.filter(|local| remote.is_some_and(|remote| remote != *local)).map(Into::into),
    })
}

fn head(git: &Git) -> Result<Base> {
    let commit = git.run(["rev-parse", "--verify", "HEAD"]).text().map_err(|error| {
        Error::new(Code::Git, format!("the repository has no commits: {error}")).hint("make a first commit")
    })?;
    let name = git.run(["symbolic-ref", "--quiet", "HEAD"]).text_if_any()?;
    let on_a_branch = name.as_deref().and_then(|name| name.strip_prefix("refs/heads/")).map(|name| branch(git, name));
    let detached = || Base { name: commit.clone(), found_as: "HEAD".into(), commit: commit.clone(), local: None };
    Ok(on_a_branch.transpose()?.flatten().unwrap_or_else(detached))
}

impl Base {
    pub fn describe(&self) -> String {
        format!("{} at {}", self.found_as, short(&self.commit))
    }

    /// Says so if the local branch has commits that the lane will not get.
    pub fn local_lead(&self, git: &Git) -> Result<Option<String>> {
        let Some(local) = &self.local else { return Ok(None) };
        let ahead = refs::lead(git, local, &self.commit)?;
        Ok((ahead > 0).then(|| {
            let (name, commits) = (&self.name, count(ahead, "commit"));
            format!(
                "local {name} is {commits} ahead of {}; `git merge {name}` in the lane takes them in",
                self.found_as
            )
        }))
    }
}

#[derive(Default)]
pub struct Fetched {
    /// A failure is only a warning.
    pub warning: Option<String>,
    /// The remote branches that were deleted or rewritten, and so may no longer hold a commit.
    pub dropped: Vec<String>,
}

pub fn fetch(git: &Git, config: &Config, prune: bool) -> Fetched {
    if config.get("remote.origin.url").is_none() {
        return Fetched::default();
    }
    // The refspec is ours, since a mirror's own would move and prune local branches, and the user's may prune tags.
    let fetch = git
        .run([
            "fetch",
            "--no-progress",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-prune-tags",
            "--refmap=",
        ])
        .config(["fetch.output=full", "fetch.pruneTags=false", "remote.origin.pruneTags=false"])
        .args([if prune { "--prune" } else { "--no-prune" }, "origin"]);
    let configured = config.each("remote", "fetch").filter(|(remote, _)| *remote == "origin").map(|(_, spec)| spec);
    let mut specs: Vec<_> =
        configured.filter(|spec| spec.contains(":refs/remotes/") || spec.starts_with('^')).collect();
    if specs.is_empty() {
        specs.push("+refs/heads/*:refs/remotes/origin/*");
    }
    // Each line of the report starts with a flag and names the local ref after an arrow, in any language.
    let dropped = |line: &str| {
        let verb = [(" - ", "pruned"), (" + ", "moved")].into_iter().find(|(flag, _)| line.starts_with(flag))?.1;
        Some(format!("{verb} {}", line.split_once(" -> ")?.1.split(' ').next()?))
    };
    match fetch.args(specs).deadline(FETCH_DEADLINE).said() {
        Ok(report) => Fetched { warning: None, dropped: report.lines().filter_map(dropped).collect() },
        Err(failure) => Fetched { warning: Some(format!("the base may be stale: {failure}")), dropped: Vec::new() },
    }
}
