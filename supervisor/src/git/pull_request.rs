//! A pull or merge request, found by the ref under which its host publishes it.

use ccam_protocol::{Code, Error};

use super::remote::{self, LONGEST_SILENCE};
use super::{Config, Git};
use crate::failure::Result;

pub struct PullRequest {
    pub number: u32,
    pub remote: String,
    /// Its ref on the remote.
    pub theirs: String,
}

impl PullRequest {
    /// In a fork, the requests are those of `upstream`.
    pub fn fetch(git: &Git, config: &Config, number: u32) -> Result<Self> {
        if !config.has_remote() {
            return Err(Error::new(Code::BadBase, "the repository has no remote to ask for a pull request")
                .hint("add one with `git remote add`"));
        }
        let remote = remote::names(config).find(|name| *name == "upstream").unwrap_or(remote::default_name(config));
        // GitHub, Gitea and Forgejo; GitLab; Bitbucket Data Center.
        let places = [("pull", "head"), ("merge-requests", "head"), ("pull-requests", "from")];
        let places = places.map(|(folder, end)| format!("refs/{folder}/{number}/{end}"));
        let listing = git.run(["ls-remote", "--", remote]).args(&places).deadline(LONGEST_SILENCE).text()?;
        let is_listed = |name: &String| listing.lines().any(|line| line.split('\t').nth(1) == Some(name));
        let theirs = places.into_iter().find(is_listed).ok_or_else(|| {
            Error::new(Code::BadBase, format!("{remote} has no pull or merge request {number}"))
                .hint("check the number; where the host publishes no ref for requests, open its branch with --branch")
        })?;

        let request = Self { number, remote: remote.into(), theirs };
        let spec = format!("+{}:refs/remotes/{}/{}", request.theirs, request.folder(), request.branch());
        let options = ["--progress", "--no-write-fetch-head", "--no-recurse-submodules", "--no-tags", "--no-prune"];
        git.run(["fetch"])
            .args(options)
            .args(["--refmap=", "--", remote, &spec])
            .longest_silence(LONGEST_SILENCE)
            .done()?;
        Ok(request)
    }

    pub fn branch(&self) -> String {
        format!("pr/{}", self.number)
    }

    /// Where in `refs/remotes/` it is kept. In the remote's own folder, a `fetch --prune` would delete it.
    pub fn folder(&self) -> String {
        format!("{}-requests", self.remote)
    }
}
