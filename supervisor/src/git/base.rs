//! Which commit a lane starts from.

use ccam_protocol::words::{count, short};
use ccam_protocol::{Code, Error};

use super::refs::{self, Refs, head_ref};
use super::remote::{self, Upstream};
use super::worktrees::Worktree;
use super::{Config, Git};
use crate::failure::Result;

const USUAL: [&str; 2] = ["main", "master"];
const LAST_MERGE: &str = "ccammerge";

#[derive(Clone, Debug)]
pub enum Wanted {
    /// `--base`: it must exist.
    Exactly(String),
    /// `LANE_BASE_BRANCH`, which many repositories share: HEAD stands in where it is missing.
    Preferably(String),
    Default,
    /// The branch of a lane to stack on. Its local tip counts, whatever was pushed.
    Stacked(String),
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
    /// The remote's branch and its commit, even where the local one was used.
    pub on_remote: Option<(Upstream, String)>,
}

/// `main`, `master` and the lane's base are never deleted or moved.
pub fn is_protected(branch: &str, base: Option<&str>) -> bool {
    USUAL.contains(&branch) || base == Some(branch)
}

impl Wanted {
    /// The refs that [`Self::resolve`] needs.
    pub fn patterns(&self) -> Vec<String> {
        let names = match self {
            Self::Exactly(name) | Self::Preferably(name) | Self::Stacked(name) => vec![name.as_str()],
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
            Self::Stacked(name) => {
                return Ok(Self::Exactly(name.clone()).resolve(git, config, refs, main)?.at_local_tip());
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

/// What the local branch tracks, else the default remote's branch, else the local branch, else a tag or a commit. A
/// local branch with a merge of ours that was not pushed comes first.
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
        on_remote: None,
    }))
}

/// As [`lookup`], but only for a branch, and it reads the refs itself.
pub fn branch(git: &Git, config: &Config, name: &str) -> Result<Option<Base>> {
    branch_in(git, config, &Refs::read(git, &patterns(name))?, name)
}

fn branch_in(git: &Git, config: &Config, refs: &Refs, name: &str) -> Result<Option<Base>> {
    let local = refs.branch(name).map(String::from);
    for upstream in Upstream::candidates(config, name) {
        if let Some(commit) = upstream.commit(git, refs, name)? {
            let local = local.filter(|local| *local != commit);
            let found_as = upstream.short_name().into();
            let on_remote = Some((upstream, commit.clone()));
            let base = Base { name: name.into(), found_as, commit, is_remote: true, local, on_remote };
            return Ok(Some(if base.has_unpushed_merge(git, config)? { base.at_local_tip() } else { base }));
        }
    }
    Ok(local.map(|commit| Base::only_local(name, name, commit)))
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
    Ok(Base::only_local(&commit, "HEAD", commit.clone()))
}

/// The last merge of ours into the branch, if it may not have been pushed. It is kept in the branch's configuration, so
/// it moves with the repository and goes with the branch.
pub fn last_merge<'a>(config: &'a Config, branch: &str) -> Option<&'a str> {
    config.get(&format!("branch.{branch}.{LAST_MERGE}"))
}

pub fn set_last_merge(git: &Git, branch: &str, commit: Option<&str>) -> Result<()> {
    let key = format!("branch.{branch}.{LAST_MERGE}");
    git.run(["config", "--local", "--replace-all", "--", &key, commit.unwrap_or_default()]).done()
}

impl Base {
    fn only_local(name: &str, found_as: &str, commit: String) -> Self {
        Self { name: name.into(), found_as: found_as.into(), commit, is_remote: false, local: None, on_remote: None }
    }

    pub fn at_local_tip(self) -> Self {
        let Some(commit) = self.local else { return self };
        Self { found_as: self.name.clone(), commit, is_remote: false, local: None, ..self }
    }

    /// The merge itself need not be on the local branch any more, since `git pull --rebase` rewrites it.
    fn has_unpushed_merge(&self, git: &Git, config: &Config) -> Result<bool> {
        let (Some(local), Some(merge)) = (&self.local, last_merge(config, &self.name)) else { return Ok(false) };
        let is_unpushed = |commit: &str| refs::lead(git, commit, &self.commit).map(|lead| lead > 0);
        Ok(!merge.is_empty() && is_unpushed(merge)? && (merge == local || is_unpushed(local)?))
    }

    /// Only a local branch is left of one that a remote had, as after its pull request was merged.
    pub fn was_deleted_on_remote(&self, config: &Config, was_on_remote: bool) -> bool {
        let upstream = upstream(config, &self.name);
        let is_tracking = config.get(&format!("branch.{}.merge", self.name)) == Some(&head_ref(&upstream.branch))
            && config.get(&format!("branch.{}.remote", self.name)) == Some(&upstream.remote);
        (was_on_remote || is_tracking)
            && self.on_remote.is_none()
            && !self.is_remote
            && !USUAL.contains(&self.name.as_str())
            && remote::names(config).any(|name| name == upstream.remote)
            && upstream.is_fetched_by_default(config)
    }

    pub fn describe(&self) -> String {
        format!("{} at {}", self.found_as, short(&self.commit))
    }

    /// Says so if the local branch is used although the remote's has commits that it lacks.
    pub fn missed_on_remote(&self, git: &Git) -> Result<Option<String>> {
        let Some((upstream, theirs)) = self.on_remote.as_ref().filter(|_| !self.is_remote) else { return Ok(None) };
        let (missed, name) = (refs::lead(git, theirs, &self.commit)?, &self.name);
        Ok((missed > 0).then(|| {
            let (commits, theirs) = (count(missed, "commit"), upstream.short_name());
            let fact = format!("{name} has merges that were not pushed, and lacks {commits} of {theirs}");
            format!("{fact}; `git pull --rebase` on it takes them in")
        }))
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
