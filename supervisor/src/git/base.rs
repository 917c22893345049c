//! Which commit a lane starts from.

use ccam_protocol::words::{count, short};
use ccam_protocol::{Code, Error};

use super::refs::{self, Refs, head_ref};
use super::remote::{self, Upstream};
use super::worktrees::Worktree;
use super::{Config, Git};
use crate::failure::Result;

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
    /// Whether `found_as` is a branch of a remote's.
    pub is_remote: bool,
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
        names.into_iter().flat_map(patterns).collect()
    }

    pub fn resolve(&self, git: &Git, config: &Config, refs: &Refs, main: &Worktree) -> Result<Base> {
        let found = match self {
            Self::Exactly(name) => {
                return lookup(git, config, refs, name)?.ok_or_else(|| {
                    Error::new(Code::BadBase, format!("{} has no branch, tag or commit '{name}'", main.path.display()))
                        .hint("check the name with `git branch --all`, or add --fetch if it is new on the remote")
                });
            }
            Self::Preferably(name) => lookup(git, config, refs, name)?,
            Self::Default => match refs.default_branch_of(remote::default_name(config)) {
                Some(name) if USUAL.contains(&name) => branch_in(git, config, refs, name)?,
                Some(name) => branch(git, config, name)?,
                // A bare repository's HEAD is its default branch.
                None if main.bare => None,
                None => {
                    let current = main.branch.as_deref().filter(|name| USUAL.contains(name));
                    let mut usual = current.into_iter().chain(USUAL);
                    usual.find_map(|name| branch_in(git, config, refs, name).transpose()).transpose()?
                }
            },
        };
        found.map_or_else(|| head(&git.at(&main.path), config), Ok)
    }
}

/// The refs that [`lookup`] needs for this name.
pub fn patterns(name: &str) -> [String; 2] {
    [head_ref(name), remote::on_any(name)]
}

/// What to fetch so that the base of this name is up to date.
pub fn upstream(config: &Config, name: &str) -> Upstream {
    Upstream::spelled_out(config, name).unwrap_or_else(|| Upstream::candidates(config, name).remove(0))
}

/// What the local branch tracks, else the default remote's branch, else the local branch, else a tag or a commit.
pub fn lookup(git: &Git, config: &Config, refs: &Refs, name: &str) -> Result<Option<Base>> {
    if let Some(base) = branch_in(git, config, refs, name)?.filter(|_| name != "HEAD") {
        return Ok(Some(base));
    }
    let Some(commit) = refs::commit_of(git, name)? else { return Ok(None) };
    let full = git.run(["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name]).text()?;
    // `HEAD~2` means something else tomorrow, so only the name of a ref is kept.
    let lasting = ["refs/heads/", "refs/remotes/", "refs/tags/"]
        .into_iter()
        .find_map(|prefix| full.strip_prefix(prefix))
        .unwrap_or(&commit);
    // `origin/main` is kept as `main`, unless that name leads to another remote.
    let plain = Upstream::spelled_out(config, lasting).filter(|found| upstream(config, &found.branch) == *found);
    Ok(Some(Base {
        name: plain.map_or(lasting.into(), |found| found.branch),
        found_as: name.into(),
        commit,
        is_remote: full.starts_with("refs/remotes/"),
        local: None,
    }))
}

fn branch(git: &Git, config: &Config, name: &str) -> Result<Option<Base>> {
    branch_in(git, config, &Refs::read(git, &patterns(name))?, name)
}

fn branch_in(git: &Git, config: &Config, refs: &Refs, name: &str) -> Result<Option<Base>> {
    let local = refs.branch(name).map(String::from);
    for upstream in Upstream::candidates(config, name) {
        if let Some(commit) = upstream.commit(git, refs, name)? {
            let local = local.filter(|local| *local != commit);
            let found_as = upstream.short_name().into();
            return Ok(Some(Base { name: name.into(), found_as, commit, is_remote: true, local }));
        }
    }
    Ok(local.map(|commit| Base { name: name.into(), found_as: name.into(), commit, is_remote: false, local: None }))
}

fn head(git: &Git, config: &Config) -> Result<Base> {
    let commit = git.run(["rev-parse", "--verify", "HEAD"]).text().map_err(|error| {
        Error::new(Code::Git, format!("the repository has no commits: {error}")).hint("make a first commit")
    })?;
    let name = git.run(["symbolic-ref", "--quiet", "HEAD"]).text_if_any()?;
    if let Some(name) = name.as_deref().and_then(|name| name.strip_prefix("refs/heads/"))
        && let Some(base) = branch(git, config, name)?
    {
        return Ok(base);
    }
    Ok(Base { name: commit.clone(), found_as: "HEAD".into(), commit, is_remote: false, local: None })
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
