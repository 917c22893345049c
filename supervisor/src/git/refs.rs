//! Reading and moving refs. They are always given in full, so a tag cannot stand in for a branch.

use std::collections::BTreeMap;
use std::path::Path;

use ccam_protocol::{Code, Error};

use super::{Config, Git};
use crate::failure::Result;

pub fn head_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

#[derive(Clone, Debug)]
struct Target {
    object: String,
    symbolic: String,
}

/// Some of a repository's refs at one moment.
#[derive(Clone, Debug, Default)]
pub struct Refs(BTreeMap<String, Target>);

impl Refs {
    /// Each pattern gives the ref of that name, and those below it, in any case.
    pub fn read(git: &Git, patterns: &[String]) -> Result<Self> {
        let format = "--format=%(refname) %(objectname) %(symref)";
        let listing = git.run(["for-each-ref", "--ignore-case", format]).args(patterns).text()?;
        let entry = |line: &str| {
            let mut words = line.split(' ').map(String::from);
            Some((words.next()?, Target { object: words.next()?, symbolic: words.next()? }))
        };
        Ok(Self(listing.lines().filter_map(entry).collect()))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|target| target.object.as_str())
    }

    pub fn branch(&self, branch: &str) -> Option<&str> {
        self.get(&head_ref(branch))
    }

    /// A branch whose name differs from this one only in case. On a Mac's disk the two are one.
    pub fn variant_of(&self, branch: &str) -> Option<&str> {
        let mut branches = self.names().filter_map(|name| name.strip_prefix("refs/heads/"));
        branches.find(|other| *other != branch && other.to_lowercase() == branch.to_lowercase())
    }

    /// The name under which git lists a branch. Where the disk ignores case, `feat/new` may lie in the folder `Feat`.
    pub fn listed_name<'a>(&'a self, git: &Git, branch: &'a str) -> Result<&'a str> {
        match self.variant_of(branch).filter(|_| self.branch(branch).is_none()) {
            Some(variant) if commit_of(git, &head_ref(branch))?.is_some() => Ok(variant),
            _ => Ok(branch),
        }
    }

    /// The commits of the repository's default branches: the remotes', or failing that the local ones.
    pub fn of_default_branches(&self) -> Vec<&str> {
        let is_default = |name: &&str| {
            let branch = name.strip_prefix("refs/remotes/").and_then(|name| name.split_once('/'));
            branch.is_some_and(|(_, branch)| ["HEAD", "main", "master"].contains(&branch))
        };
        let remote: Vec<_> = self.names().filter(is_default).filter_map(|name| self.get(name)).collect();
        if remote.is_empty() {
            ["main", "master"].iter().filter_map(|name| self.branch(name)).collect()
        } else {
            remote
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn has_remote_branch_at(&self, commit: &str) -> bool {
        self.0.iter().any(|(name, target)| name.starts_with("refs/remotes/") && target.object == commit)
    }

    /// The branch that a remote's `HEAD` names.
    pub fn default_branch_of(&self, remote: &str) -> Option<&str> {
        let prefix = format!("refs/remotes/{remote}/");
        self.0.get(&format!("{prefix}HEAD"))?.symbolic.strip_prefix(&prefix)
    }

    /// A remote that has this branch, `origin` for preference.
    pub fn remote_with(&self, branch: &str) -> Option<&str> {
        let remote_branches = self.names().filter_map(|name| name.strip_prefix("refs/remotes/")?.split_once('/'));
        let remotes = remote_branches.filter(|(_, name)| *name == branch).map(|(remote, _)| remote);
        remotes.min_by_key(|remote| *remote != "origin")
    }

    /// A branch that keeps git from making this one: `feat` for `feat/x`, and the other way round.
    pub fn in_the_way_of(&self, branch: &str) -> Option<&str> {
        let is_below = |lower: &str, upper: &str| lower.strip_prefix(upper).is_some_and(|rest| rest.starts_with('/'));
        let mut branches = self.names().filter_map(|name| name.strip_prefix("refs/heads/"));
        branches.find(|other| is_below(branch, other) || is_below(other, branch))
    }
}

/// The pattern that finds every branch that could clash with one under `prefix`.
pub fn family(prefix: &str) -> String {
    prefix.split_once('/').map_or("refs/heads".into(), |(first, _)| head_ref(first))
}

/// Applies the rules of `git check-ref-format --branch`.
pub fn is_branch_name(name: &str) -> bool {
    let bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    let bad_char = |c: char| c.is_control() || " ~^:?*[\\".contains(c);
    !(name.starts_with('-')
        || name.ends_with('.')
        || name == "HEAD"
        || name.contains("..")
        || name.contains("@{")
        || name.contains(bad_char)
        || name.split('/').any(bad_part))
}

/// A slug is always valid, so only the prefix can spoil a new branch's name.
pub fn check_prefix(prefix: &str) -> Result<()> {
    if !is_branch_name(&format!("{prefix}x")) {
        return Err(Error::new(Code::Config, format!("LANE_BRANCH_PREFIX '{prefix}' cannot start a branch name"))
            .hint("use letters, digits, '-' and '/', as in feat/"));
    }
    Ok(())
}

/// What a worktree keeps in reftables where it would otherwise have files: refs such as `CHERRY_PICK_HEAD`, and HEAD's
/// reflog.
#[derive(Default)]
pub struct Reftable {
    pub names: Vec<String>,
    pub objects: Vec<String>,
}

impl Reftable {
    pub fn read(git: &Git, admin_dir: &Path) -> Result<Self> {
        if !admin_dir.join("reftable").exists() {
            return Ok(Self::default());
        }
        let git = git.on(admin_dir);
        let list = git.run(["for-each-ref", "--include-root-refs", "--format=%(refname) %(objectname)"]);
        let listing = list.args(["[A-Z]*", "refs/bisect", "refs/rewritten", "refs/worktree"]).text()?;
        let pairs = listing.lines().filter_map(|line| line.split_once(' '));
        let (names, mut objects): (Vec<String>, Vec<String>) = pairs.map(|(name, id)| (name.into(), id.into())).unzip();
        let reflog = git.run(["rev-list", "--ignore-missing", "--walk-reflogs", "HEAD", "--"]).text()?;
        objects.extend(reflog.lines().map(Into::into));
        Ok(Self { names, objects })
    }
}

pub fn commit_of(git: &Git, revision: &str) -> Result<Option<String>> {
    git.run(["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).text_if_any()
}

pub fn set(git: &Git, name: &str, commit: &str) -> Result<()> {
    git.run(["update-ref", "--no-deref", "-m", "ccam", name, commit]).done()
}

/// Fails, and moves nothing, unless the branch is at `from`; or without one, unless it is new.
pub fn move_branch(git: &Git, branch: &str, from: Option<&str>, to: &str, reason: &str) -> Result<()> {
    git.run(["update-ref", "--no-deref", "-m", reason, &head_ref(branch), to, from.unwrap_or_default()]).done()
}

pub fn holds(git: &Git, tip: &str, commit: &str) -> Result<bool> {
    Ok(tip == commit || git.run(["merge-base", "--is-ancestor", commit, tip]).bytes_if_any()?.is_some())
}

pub fn delete(git: &Git, name: &str) -> Result<()> {
    git.run(["update-ref", "--no-deref", "-d", name]).done()
}

/// Fails, and deletes nothing, if the branch has moved from `tip`.
pub fn delete_branch(git: &Git, branch: &str, tip: &str) -> Result<()> {
    git.run(["update-ref", "--no-deref", "-d", &head_ref(branch), tip]).done()
}

/// Forgets a branch's upstream and the rest of its section.
pub fn clear_branch_config(git: &Git, config: &Config, branch: &str) -> Result<()> {
    if config.of_branch(branch).is_empty() {
        return Ok(());
    }
    // The section may lie in a file other than the repository's own, which is not ours to edit.
    let section = format!("branch.{branch}");
    let local = git.run(["config", "--local", "--list", "--name-only"]).text()?;
    if !local.lines().any(|name| name.rsplit_once('.').is_some_and(|(found, _)| found == section)) {
        return Ok(());
    }
    git.run(["config", "--local", "--remove-section", &section]).done()
}

/// Marks a branch that we copied from a remote.
const COPIED: &str = "ccamcopy";

pub fn is_our_copy(config: &Config, branch: &str) -> bool {
    config.is_on(&format!("branch.{branch}.{COPIED}"))
}

/// Makes the remote's ref `theirs` the upstream of our copy of it. Unlike `git branch --track`, it needs no fetch
/// refspec.
pub fn track(git: &Git, branch: &str, remote: &str, theirs: &str) -> Result<()> {
    [("remote", remote), ("merge", theirs), (COPIED, "true")].iter().try_for_each(|(key, value)| {
        git.run(["config", "--local", "--replace-all", "--", &format!("branch.{branch}.{key}"), value]).done()
    })
}

/// How many commits `tip` has that `other` lacks. A commit that was pruned has none.
pub fn lead(git: &Git, tip: &str, other: &str) -> Result<u64> {
    Ok(git.run(["rev-list", "--count", "--ignore-missing", tip, "--not", other]).text()?.parse().unwrap_or(0))
}

pub fn add_branch_config(git: &Git, branch: &str, settings: &[(String, String)]) -> Result<()> {
    settings.iter().try_for_each(|(key, value)| {
        git.run(["config", "--local", "--add", "--", &format!("branch.{branch}.{key}"), value]).done()
    })
}

/// Whether `tip` has a commit that `known` lack, and that the user neither wrote nor committed.
pub fn has_others_commits<'a>(git: &Git, tip: &str, known: impl Iterator<Item = &'a String>) -> Result<bool> {
    let identity = git.run(["var", "GIT_AUTHOR_IDENT"]).text().unwrap_or_default().to_lowercase();
    let people = git.run(["rev-list", "--no-merges", "--format=<%ae> <%ce>", tip, "--not"]).args(known).text()?;
    let is_the_users = |line: &str| line.split(' ').any(|address| identity.contains(&address.to_lowercase()));
    Ok(people.lines().any(|line| line.starts_with('<') && !is_the_users(line)))
}
