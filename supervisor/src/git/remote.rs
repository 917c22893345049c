//! Which remote a branch belongs to, fetching from it, and pushing to it.

use std::time::Duration;

use super::refs::{self, Refs, head_ref};
use super::{Config, Git};
use crate::failure::Result;

/// A fetch goes on for as long as it makes progress.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(20);

/// A branch on a remote.
#[derive(Clone, Debug, PartialEq)]
pub struct Upstream {
    pub remote: String,
    pub branch: String,
    /// The ref in which this repository keeps what it last fetched of the branch.
    pub tracking_ref: String,
}

pub fn names(config: &Config) -> impl Iterator<Item = &str> {
    config.each("remote", "url").map(|(name, _)| name)
}

/// The remote for a branch that tracks nothing: `origin`, or in its absence the one that the repository has.
pub fn default_name(config: &Config) -> &str {
    names(config).min_by_key(|name| *name != "origin").unwrap_or("origin")
}

/// The pattern that finds a branch on every remote.
pub fn on_any(branch: &str) -> String {
    format!("refs/remotes/*/{branch}")
}

impl Upstream {
    pub fn on(config: &Config, remote: &str, branch: &str) -> Self {
        let configured = refspecs(config, remote).find_map(|spec| destination(spec, &head_ref(branch)));
        let tracking_ref = configured.unwrap_or_else(|| format!("refs/remotes/{remote}/{branch}"));
        Self { remote: remote.into(), branch: branch.into(), tracking_ref }
    }

    /// What the local branch `name` tracks, and then the default remote's branch of that name.
    pub fn candidates(config: &Config, name: &str) -> Vec<Self> {
        let setting = |key: &str| config.get(&format!("branch.{name}.{key}"));
        let remote = setting("remote").filter(|remote| names(config).any(|known| known == *remote));
        let branch = setting("merge").and_then(|merge| merge.strip_prefix("refs/heads/"));
        let tracked = remote.zip(branch).map(|(remote, branch)| Self::on(config, remote, branch));
        let mut candidates = Vec::from_iter(tracked);
        candidates.push(Self::on(config, default_name(config), name));
        candidates.dedup();
        candidates
    }

    /// Reads a name such as `upstream/main`.
    pub fn spelled_out(config: &Config, name: &str) -> Option<Self> {
        names(config).find_map(|remote| Some(Self::on(config, remote, name.strip_prefix(remote)?.strip_prefix('/')?)))
    }

    /// False where a clone of a single branch leaves this one out.
    pub fn is_fetched_by_default(&self, config: &Config) -> bool {
        let mut specs = refspecs(config, &self.remote).peekable();
        specs.peek().is_none() || specs.any(|spec| destination(spec, &head_ref(&self.branch)).is_some())
    }

    /// As git shows it, such as `origin/main`.
    pub fn short_name(&self) -> &str {
        self.tracking_ref.trim_start_matches("refs/remotes/")
    }

    /// Where it was last seen. `refs` has [`on_any`] of `local_name`, so git is asked only about an unusual layout.
    pub fn commit(&self, git: &Git, refs: &Refs, local_name: &str) -> Result<Option<String>> {
        if self.short_name().split_once('/').is_some_and(|(_, branch)| branch == local_name) {
            return Ok(refs.get(&self.tracking_ref).map(Into::into));
        }
        refs::commit_of(git, &self.tracking_ref)
    }
}

/// Those of the remote's refspecs that write only remote-tracking refs. A mirror's would move and prune local branches.
fn refspecs<'a>(config: &'a Config, remote: &'a str) -> impl Iterator<Item = &'a str> {
    let configured = config.each("remote", "fetch").filter(move |(name, _)| *name == remote);
    configured.map(|(_, spec)| spec).filter(|spec| spec.contains(":refs/remotes/") || spec.starts_with('^'))
}

/// Where a refspec stores the remote's ref `name`, if it takes that ref at all.
fn destination(spec: &str, name: &str) -> Option<String> {
    let (from, to) = spec.trim_start_matches('+').split_once(':')?;
    match from.split_once('*') {
        Some((start, end)) => Some(to.replacen('*', name.strip_prefix(start)?.strip_suffix(end)?, 1)),
        None => (from == name).then(|| to.into()),
    }
}

/// Never by force, and nothing but this one commit, whatever the remote's configuration says.
pub fn push(git: &Git, commit: &str, Upstream { remote, branch, tracking_ref }: &Upstream) -> Result<()> {
    /// A `pre-push` hook may run a whole suite without a word.
    const SILENCE: Duration = Duration::from_secs(600);
    let push =
        git.run(["push", "--progress", "--no-follow-tags", "--", remote, &format!("{commit}:{}", head_ref(branch))]);
    push.config([format!("remote.{remote}.mirror=false")]).longest_silence(SILENCE).done()?;
    // Git does this only where a fetch refspec covers the branch.
    refs::set(git, tracking_ref, commit)
}

#[derive(Default)]
pub struct Fetched {
    /// The repository has that remote, and it answered.
    pub has_succeeded: bool,
    /// A failure is only a warning.
    pub warning: Option<String>,
    /// The remote branches that were deleted or rewritten, and so may no longer hold a commit.
    pub dropped: Vec<String>,
}

/// Fetches what the user has configured for `wanted`'s remote, and `wanted` itself even if a narrow clone leaves it
/// out.
pub fn fetch(git: &Git, config: &Config, wanted: &Upstream, prune: bool) -> Fetched {
    let Upstream { remote, branch, tracking_ref } = wanted;
    if !names(config).any(|name| name == remote) {
        return Fetched::default();
    }
    let mut specs: Vec<String> = refspecs(config, remote).map(Into::into).collect();
    if specs.is_empty() {
        specs.push(format!("+refs/heads/*:refs/remotes/{remote}/*"));
    } else if refs::is_branch_name(branch) && !wanted.is_fetched_by_default(config) {
        // Without the wildcard, a branch that the remote lacks would fail the whole fetch.
        specs.push(format!("+{}*:{tracking_ref}*", head_ref(branch)));
    }
    let options = ["--progress", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune-tags", "--refmap="];
    let fetch = git
        .run(["fetch"])
        .args(options)
        // A small fetch would otherwise be unpacked, which reports no progress.
        .config([
            "fetch.unpackLimit=1",
            "fetch.output=full",
            "fetch.pruneTags=false",
            &format!("remote.{remote}.pruneTags=false"),
        ])
        .args([if prune { "--prune" } else { "--no-prune" }, "--", remote]);
    // Each line of the report starts with a flag and names the local ref after an arrow, in any language.
    let dropped = |line: &str| {
        let verb = [(" - ", "pruned"), (" + ", "moved")].into_iter().find(|(flag, _)| line.starts_with(flag))?.1;
        Some(format!("{verb} {}", line.split_once(" -> ")?.1.split(' ').next()?))
    };
    match fetch.args(specs).longest_silence(LONGEST_SILENCE).said() {
        Ok(report) => {
            Fetched { has_succeeded: true, warning: None, dropped: report.lines().filter_map(dropped).collect() }
        }
        Err(failure) => Fetched { warning: Some(format!("the base may be stale: {failure}")), ..Fetched::default() },
    }
}
