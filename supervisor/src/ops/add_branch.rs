//! The branch that `add` is asked for, and the commit that the lane starts from.

use ccam_protocol::words::{count, short};
use ccam_protocol::{Code, Error, Notice, Slug, request};

use super::naming;
use crate::failure::Result;
use crate::git::Git;
use crate::git::base::Base;
use crate::git::refs::{self, Refs, head_ref, origin_ref};

pub enum Choice {
    /// The prefix and the slug. `lookalike` is a title that could be the name of a branch.
    BySlug { prefix: String, lookalike: Option<String> },
    /// `--branch`: it must exist, here or on origin.
    Named(String),
}

pub struct Start {
    /// Where a branch that exists already was found: `fix`, `origin/fix`. A new one starts from the base.
    pub found_as: Option<String>,
    pub commit: String,
}

impl Choice {
    pub fn of(request: &request::Add, prefix: &str) -> Result<Self> {
        let Some(name) = &request.branch else {
            let lookalike = request.title.clone().filter(|title| refs::is_branch_name(title));
            return Ok(Self::BySlug { prefix: prefix.into(), lookalike });
        };
        let name = name.strip_prefix("origin/").unwrap_or(name);
        if refs::is_branch_name(name) { Ok(Self::Named(name.into())) } else { Err(no_such_branch(name)) }
    }

    pub fn name(&self, slug: &Slug) -> String {
        match self {
            Self::BySlug { prefix, .. } => format!("{prefix}{slug}"),
            Self::Named(name) => name.clone(),
        }
    }

    pub fn named(&self) -> Option<&str> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }

    /// The refs that the other methods need.
    pub fn patterns(&self, slug: &Slug) -> Vec<String> {
        match self {
            Self::BySlug { prefix, lookalike } => {
                let alike = lookalike.iter().flat_map(|name| [head_ref(name), origin_ref(name)]);
                alike.chain([refs::family(prefix), naming::on_origin(prefix, slug)]).collect()
            }
            Self::Named(name) => vec![refs::family(name), origin_ref(name)],
        }
    }

    /// `local` is where the branch was when the lane was admitted, if it existed.
    pub fn start(&self, branch: &str, local: Option<&str>, refs: &Refs, base: &Base) -> Result<Start> {
        let (found_as, commit) = match (local, self) {
            (Some(tip), _) => (Some(branch.into()), tip),
            (None, Self::Named(_)) => {
                (Some(format!("origin/{branch}")), refs.get(&origin_ref(branch)).ok_or_else(|| no_such_branch(branch))?)
            }
            (None, Self::BySlug { .. }) => (None, &*base.commit),
        };
        Ok(Start { found_as, commit: commit.into() })
    }

    /// What is to be said where the lane may not get the commits that were meant.
    pub fn notices(&self, git: &Git, branch: &str, start: &Start, refs: &Refs, base: &Base) -> Result<Vec<Notice>> {
        let mut warnings = Vec::new();
        if start.found_as.is_none() {
            warnings.extend(base.local_lead(git)?.into_iter().chain(naming::shadowing(refs, branch)));
        } else if let Some(remote) = refs.get(&origin_ref(branch)).filter(|remote| *remote != start.commit)
            && let behind @ 1.. = refs::lead(git, remote, &start.commit)?
        {
            let commits = count(behind, "commit");
            warnings.push(format!("{branch} lacks {commits} of origin/{branch}, which is at {}", short(remote)));
        }
        let mut notices: Vec<_> = warnings.into_iter().map(|message| Notice { warning: true, message }).collect();
        if let Self::BySlug { lookalike: Some(title), .. } = self
            && ![branch, &base.name].contains(&title.as_str())
            && refs.branch(title).or(refs.get(&origin_ref(title))).is_some()
        {
            let message = format!("{title} is taken as a title; `--branch {title}` opens the branch of that name");
            notices.push(Notice { warning: false, message });
        }
        Ok(notices)
    }
}

fn no_such_branch(name: &str) -> Error {
    Error::new(Code::BadBase, format!("there is no branch '{name}', here or on origin"))
        .hint("check the name with `git branch --all`, or add --fetch if it is new on the remote")
}
