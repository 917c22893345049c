//! The counts of `list --git` and what they were made from, so that only a lane that has changed is scanned again.
//!
//! Nothing is taken on trust: git is asked for the refs and the configuration each time, the index and the rule files
//! are examined, and the watcher vouches for the worktree. Preflight never comes here.

use std::path::Path;

use ccam_protocol::{Environment, GitCounts};
use ccam_state::Record;
use sha2::{Digest, Sha256};

use super::Checkout;
use super::inventory::{Class, Inventory};
use super::survey::{History, Purpose};
use crate::failure::Result;
use crate::files::Version;
use crate::git::refs::Refs;
use crate::git::worktrees::Worktrees;
use crate::git::{Config, Git};
use crate::host::Host;
use crate::parallel;
use crate::watcher::Tree;

/// What the lanes of one repository share, read once for all of them.
pub struct Repository {
    pub worktrees: Worktrees,
    refs: Refs,
    refs_digest: String,
    rules_digest: String,
}

impl Repository {
    pub fn read(host: &Host, git: &Git, env: &Environment) -> Result<Self> {
        let tree = Tree::Git(git.dir().into());
        if !host.watcher.is_quiet(&tree) {
            watch_refs_and_indexes(git.dir(), host.watcher.begin(&tree, git.dir()));
        }
        let patterns = ["refs/heads", "refs/remotes", "refs/tags"].map(String::from);
        let ((config, refs), worktrees) = parallel::both(
            || parallel::both(|| Config::read(git), || Refs::read(git, &patterns)),
            || Worktrees::read(git),
        );
        let (config, refs) = (config?, refs?);
        let rule_files = [config.user_file("ignore", env), config.user_file("attributes", env)];
        let rule_files =
            rule_files.into_iter().chain(["info/exclude", "info/attributes"].map(|name| git.dir().join(name)));
        let rules: Vec<_> = rule_files.map(|file| std::fs::read(file).ok()).collect();
        let settings: Vec<_> = config.entries().filter(|(name, _)| !name.starts_with("branch.")).collect();
        let digest = |text: String| format!("{:x}", Sha256::digest(text));
        Ok(Self {
            worktrees: worktrees?,
            refs_digest: digest(format!("{refs:?}")),
            rules_digest: digest(format!("{settings:?}{rules:?}")),
            refs,
        })
    }
}

fn watch_refs_and_indexes(git_dir: &Path, watch: impl Fn(&Path)) {
    watch(git_dir);
    for (name, depth) in [("refs", usize::MAX), ("reftable", 0), ("worktrees", 1)] {
        let found = walkdir::WalkDir::new(git_dir.join(name)).max_depth(depth).into_iter().flatten();
        found.filter(|entry| entry.file_type().is_dir()).for_each(|entry| watch(entry.path()));
    }
}

/// `verify` is called before any scan, and must fail if the folder is no longer this worktree.
pub fn of(
    host: &Host,
    record: &Record,
    checkout: &Checkout,
    repository: &Repository,
    verify: impl FnOnce() -> Result<()>,
) -> Result<GitCounts> {
    let entry = host.counts.of(record.lane.id);
    let (mut entry, tree, head) = (entry.lock(), Tree::Lane(record.lane.id), &checkout.worktree.head);

    let of_git = ["index", "config.worktree", "info/sparse-checkout"]
        .map(|name| checkout.admin_dir.as_ref().map(|dir| Version::at(&dir.join(name))));
    let files_key = format!("{:?}", (head, &repository.rules_digest, of_git, Version::at(&checkout.path)));
    let (dirty, untracked) = match entry.files.take() {
        Some((key, dirty, untracked)) if key == files_key && host.watcher.is_quiet(&tree) => (dirty, untracked),
        _ => {
            verify()?;
            let inventory = Inventory::for_counting(checkout, &host.watcher.begin(&tree, &checkout.path))?;
            // A submodule has an index, refs and rules of its own, and a write through another link is not reported.
            if !inventory.submodules.is_empty() || inventory.has_hard_links {
                host.watcher.forget(&tree);
            }
            (inventory.changes.len() as u64, inventory.of_class(Class::Untracked).count() as u64)
        }
    };
    entry.files = Some((files_key, dirty, untracked));

    let commits_key = format!("{:?}", (head, &repository.refs_digest, &record.lane.branch, &record.lane.base_branch));
    let unpushed = match entry.commits.take() {
        Some((key, unpushed)) if key == commits_key => unpushed,
        _ => History::from_refs(
            record,
            checkout,
            Purpose::Reset { on_new_branch: false },
            Config::default(),
            repository.refs.clone(),
        )?
        .unpushed
        .len() as u64,
    };
    entry.commits = Some((commits_key, unpushed));
    Ok(GitCounts { dirty, untracked, unpushed })
}
