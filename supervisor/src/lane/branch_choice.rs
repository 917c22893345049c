//! The branch that `add` is asked for, and the commit that the lane starts from.

use ccam_protocol::words::{count, short};
use ccam_protocol::{Code, Error, Notice, Slug, request};

use crate::failure::Result;
use crate::git::base::{self, Base};
use crate::git::refs::{self, Refs};
use crate::git::remote::{self, Upstream};
use crate::git::{Config, Git};
use crate::repository::naming;

pub enum Choice {
    /// The prefix and the slug. `lookalike` is a title that could be the name of a branch.
    BySlug { prefix: String, lookalike: Option<String> },
    /// `--branch`: it must exist, here or on a remote. `remote` is the one that was named, as in `upstream/fix`.
    Named { name: String, remote: Option<String> },
}

pub struct Start {
    /// Where a branch that exists already was found: `fix`, `origin/fix`. A new one starts from the base.
    pub found_as: Option<String>,
    pub commit: String,
    /// The remote whose branch is to be copied, if only a remote has it.
    pub remote: Option<String>,
    /// Where the branch is now, if it is to be fast-forwarded to `commit`.
    pub moves_from: Option<String>,
}

impl Start {
    pub fn new_branch(commit: &str) -> Self {
        Self { found_as: None, commit: commit.into(), remote: None, moves_from: None }
    }
}

impl Choice {
    pub fn of(request: &request::Add, prefix: &str) -> Result<Self> {
        let Some(name) = &request.branch else {
            let lookalike = request.title.clone().filter(|title| refs::is_branch_name(title));
            return Ok(Self::BySlug { prefix: prefix.into(), lookalike });
        };
        if !refs::is_branch_name(name) {
            return Err(no_such_branch(name));
        }
        Ok(Self::Named { name: name.clone(), remote: None })
    }

    /// The same choice with a remote's name taken off the front, if it starts with one.
    pub fn without_remote(&self, config: &Config, refs: &Refs) -> Option<Self> {
        let name = self.named().filter(|name| refs.branch(name).is_none())?;
        let Upstream { remote, branch, .. } = Upstream::spelled_out(config, name)?;
        Some(Self::Named { name: branch, remote: Some(remote) })
    }

    /// What to fetch so that a named branch is up to date.
    pub fn upstream(&self, config: &Config, refs: &Refs) -> Option<Upstream> {
        let Self::Named { name, remote } = self else { return None };
        let known = remote.as_deref().or(refs.remote_with(name));
        Some(known.map_or_else(|| base::upstream(config, name), |remote| Upstream::on(config, remote, name)))
    }

    pub fn name(&self, slug: &Slug) -> String {
        match self {
            Self::BySlug { prefix, .. } => format!("{prefix}{slug}"),
            Self::Named { name, .. } => name.clone(),
        }
    }

    pub fn named(&self) -> Option<&str> {
        if let Self::Named { name, .. } = self { Some(name) } else { None }
    }

    /// The refs that the other methods need.
    pub fn patterns(&self, slug: &Slug) -> Vec<String> {
        match self {
            Self::BySlug { prefix, lookalike } => {
                let alike = lookalike.iter().flat_map(|name| base::patterns(name));
                alike.chain([refs::family(prefix), naming::on_remotes(prefix, slug)]).collect()
            }
            Self::Named { name, .. } => vec![refs::family(name), remote::on_any(name)],
        }
    }

    /// `local` is where the branch was when the lane was admitted, if it existed.
    pub fn start(&self, branch: &str, local: Option<&str>, refs: &Refs, base: &Base) -> Result<Start> {
        match (local, self) {
            (Some(tip), _) => Ok(Start { found_as: Some(branch.into()), ..Start::new_branch(tip) }),
            (None, Self::BySlug { .. }) => Ok(Start::new_branch(&base.commit)),
            (None, Self::Named { .. }) => {
                let (remote, commit) = self.on_remote(refs, branch).ok_or_else(|| no_such_branch(branch))?;
                let found_as = Some(format!("{remote}/{branch}"));
                Ok(Start { found_as, remote: Some(remote.into()), ..Start::new_branch(commit) })
            }
        }
    }

    /// A copy that we made of a remote's branch follows that branch, for as long as it has no commits of its own.
    pub fn catch_up(&self, git: &Git, config: &Config, refs: &Refs, start: Start) -> Result<Start> {
        let copy = self.named().filter(|name| start.remote.is_none() && refs::is_our_copy(config, name));
        match copy.and_then(|name| self.on_remote(refs, name)) {
            Some((_, theirs)) if theirs != start.commit && refs::holds(git, theirs, &start.commit)? => {
                Ok(Start { moves_from: Some(start.commit), commit: theirs.into(), ..start })
            }
            _ => Ok(start),
        }
    }

    /// The remote that has the branch, and its commit there.
    fn on_remote<'a>(&'a self, refs: &'a Refs, branch: &str) -> Option<(&'a str, &'a str)> {
        let remote = match self {
            Self::Named { remote: Some(remote), .. } => remote,
            _ => refs.remote_with(branch)?,
        };
        Some((remote, refs.get(&format!("refs/remotes/{remote}/{branch}"))?))
    }

    /// What is to be said where the lane may not get the commits that were meant.
    pub fn notices(&self, git: &Git, branch: &str, start: &Start, refs: &Refs, base: &Base) -> Result<Vec<Notice>> {
        let mut warnings = Vec::new();
        if start.found_as.is_none() {
            warnings.extend(base.local_lead(git)?.into_iter().chain(naming::shadowing(refs, branch)));
        } else if let Some((remote, theirs)) = self.on_remote(refs, branch).filter(|(_, tip)| *tip != start.commit)
            && let behind @ 1.. = refs::lead(git, theirs, &start.commit)?
        {
            let commits = count(behind, "commit");
            warnings.push(format!("{branch} lacks {commits} of {remote}/{branch}, which is at {}", short(theirs)));
        }
        let mut notices: Vec<_> = warnings.into_iter().map(|message| Notice { warning: true, message }).collect();
        if let Self::BySlug { lookalike: Some(title), .. } = self
            && ![branch, &base.name].contains(&title.as_str())
            && refs.branch(title).or(refs.remote_with(title)).is_some()
        {
            let message = format!("{title} is taken as a title; `--branch {title}` opens the branch of that name");
            notices.push(Notice { warning: false, message });
        }
        Ok(notices)
    }
}

fn no_such_branch(name: &str) -> Error {
    Error::new(Code::BadBase, format!("there is no branch '{name}', here or on a remote"))
        .hint("check the name with `git branch --all`, or add --fetch if it is new on the remote")
}
