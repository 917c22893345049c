//! The counts of `list --git` and what they were made from, so that only a lane that has changed is scanned again.
//!
//! Nothing is taken on trust: git is asked for the refs and the configuration each time, the index and the rule files
//! are examined, and the watcher or the files' times vouch for the worktree. Preflight never comes here.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use ccam_protocol::Environment;
use ccam_state::Record;
use sha2::{Digest, Sha256};

use super::inventory::Inventory;
use super::survey::{History, Purpose};
use super::{Checkout, content, untouched};
use crate::failure::Result;
use crate::files::Version;
use crate::git::base::Base;
use crate::git::refs::Refs;
use crate::git::worktrees::Worktrees;
use crate::git::{Config, Git};
use crate::host::Host;
use crate::host::counts::{Scanned, Uncommitted};
use crate::parallel;
use crate::process::Changes;
use crate::watcher::Tree;

/// What the lanes of one repository share, read once for all of them.
pub struct Repository {
    pub worktrees: Worktrees,
    pub refs: Refs,
    config: Config,
    refs_digest: String,
    rules_digest: String,
    /// Some of the configuration depends on the worktree or its branch.
    has_local_rules: bool,
    env: Arc<Environment>,
}

impl Repository {
    pub fn read(host: &Host, git: &Git, env: &Arc<Environment>) -> Result<Self> {
        let tree = Tree::Git(git.dir().into());
        if !host.watcher.is_quiet(&tree) {
            watch_refs_and_indexes(git.dir(), host.watcher.begin(&tree, git.dir()));
        }
        let patterns = ["refs/heads", "refs/remotes", "refs/tags", "refs/replace"].map(String::from);
        let ((config, refs), worktrees) = parallel::both(
            || parallel::both(|| Config::read(git), || Refs::read(git, &patterns)),
            || Worktrees::read(git),
        );
        let (config, refs) = (config?, refs?);
        let replaced: Vec<_> =
            refs.names().filter(|name| name.starts_with("refs/replace/")).map(|name| (name, refs.get(name))).collect();
        Ok(Self {
            worktrees: worktrees?,
            refs_digest: digest(&(&refs, Vec::from_iter(config.entries()))),
            rules_digest: digest(&(rules_digest(&config, git.dir(), env), replaced)),
            has_local_rules: config.is_on("extensions.worktreeconfig") || config.each("includeif", "path").count() > 0,
            env: env.clone(),
            refs,
            config,
        })
    }
}

fn rules_digest(config: &Config, git_dir: &Path, env: &Environment) -> String {
    let files = [config.user_file("ignore", env), config.user_file("attributes", env)];
    let files = files.into_iter().chain(["info/exclude", "info/attributes"].map(|name| git_dir.join(name)));
    let rules: Vec<_> = files.map(|file| std::fs::read(file).ok()).collect();
    let settings: Vec<_> = config.entries().filter(|(name, _)| !name.starts_with("branch.")).collect();
    digest(&(settings, rules))
}

fn digest(facts: &impl Debug) -> String {
    hex::encode(Sha256::digest(format!("{facts:?}")))
}

fn watch_refs_and_indexes(git_dir: &Path, watch: impl Fn(&Path)) {
    watch(git_dir);
    for (name, depth) in [("refs", usize::MAX), ("reftable", 0), ("worktrees", 1)] {
        let found = walkdir::WalkDir::new(git_dir.join(name)).max_depth(depth).into_iter().flatten();
        found.filter(|entry| entry.file_type().is_dir()).for_each(|entry| watch(entry.path()));
    }
}

pub struct Counted {
    pub uncommitted: Arc<Uncommitted>,
    pub unpushed: u64,
    pub base: Option<Base>,
}

/// `verify` is called before any scan, and must fail if the folder is no longer this worktree.
pub fn of(
    host: &Host,
    record: &Record,
    checkout: &Checkout,
    repository: &Repository,
    verify: impl FnOnce() -> Result<()>,
) -> Result<Counted> {
    let entry = host.counts.of(record.lane.id);
    let (mut entry, tree, head) = (entry.lock(), Tree::Lane(record.lane.id), &checkout.worktree.head);

    let of_git = ["index", "config.worktree", "info/sparse-checkout"]
        .map(|name| checkout.admin_dir.as_ref().map(|dir| Version::at(&dir.join(name))));
    let local_config = repository.has_local_rules.then(|| Config::read(&checkout.git())).transpose()?;
    let local_rules = local_config.map(|config| rules_digest(&config, &checkout.git_dir, &repository.env));
    let files_key = format!("{:?}", (head, &repository.rules_digest, local_rules, of_git, Version::at(&checkout.path)));
    let is_untouched = |scanned: &Scanned| untouched::since(scanned, checkout).unwrap_or(false);
    let uncommitted = match entry.files.take() {
        Some((key, uncommitted))
            if key == files_key
                && (host.watcher.is_quiet(&tree) || entry.scanned.as_ref().is_some_and(is_untouched)) =>
        {
            uncommitted
        }
        _ => {
            verify()?;
            let (began, began_steadily) = (SystemTime::now(), Instant::now());
            let inventory = Inventory::for_counting(checkout, &host.watcher.begin(&tree, &checkout.path))?;
            let is_unwatched = host.watcher.is_too_large(&tree) || inventory.has_hard_links;
            // Another machine's clock gives the times on a network disk.
            entry.scanned = (is_unwatched
                && inventory.submodules.is_empty()
                && Changes::sees_everything_in(&checkout.path))
            .then(|| Scanned { began, began_steadily, untracked_inputs: untouched::untracked_inputs(&inventory) });
            // A submodule has an index, refs and rules of its own, and a write through another link is not reported.
            if !inventory.submodules.is_empty() || inventory.has_hard_links {
                host.watcher.forget(&tree);
            }
            Arc::new(content::uncommitted(&inventory))
        }
    };
    entry.files = Some((files_key, uncommitted.clone()));

    let branches = (checkout.counted_branch(&record.lane), &record.lane.base_branch, &checkout.other_lanes_branches);
    let commits_key = format!("{:?}", (head, &repository.refs_digest, branches, &record.footing));
    let (unpushed, base) = match entry.commits.take() {
        Some((key, unpushed, base)) if key == commits_key => (unpushed, base),
        _ => {
            let purpose = Purpose::Reset { on_new_branch: false };
            let history =
                History::from_refs(record, checkout, purpose, repository.config.clone(), repository.refs.clone())?;
            (history.unpushed.len() as u64, history.base)
        }
    };
    entry.commits = Some((commits_key, unpushed, base.clone()));
    Ok(Counted { uncommitted, unpushed, base })
}
