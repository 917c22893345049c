//! One look at a lane: its files, its commits, and the state of its repository.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use ccam_protocol::Counts;
use ccam_state::Record;
use sha2::{Digest, Sha256};

use super::checkout::OPERATIONS;
use super::inventory::{Class, Ignored, Inventory};
use super::walk::Watch;
use super::{Checkout, footing};
use crate::failure::Result;
use crate::git::base::{self, Base};
use crate::git::refs::{Refs, Reftable};
use crate::git::unpushed::{self, Commit, Question};
use crate::git::{Config, Location, index, submodules};
use crate::parallel;

/// What is about to happen decides what counts.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Remove,
    /// `on_new_branch` leaves a borrowed branch where it is.
    Reset {
        on_new_branch: bool,
    },
    /// Going to `commit`, then writing `files`, and leaving `kept` alone.
    Rewind {
        commit: &'a str,
        files: &'a [PathBuf],
        kept: &'a BTreeSet<PathBuf>,
    },
}

pub type Fetch<'a> = &'a (dyn Fn(&Config) + Sync);

pub struct Survey {
    pub inventory: Inventory,
    pub history: History,
    /// Submodules with commits that exist nowhere else, and those commits.
    pub submodule_commits: Vec<(PathBuf, Vec<String>)>,
    pub operation: Option<&'static str>,
    pub reftable: Reftable,
    /// When the look at the files ended.
    pub scanned_at: Instant,
}

pub struct History {
    pub config: Config,
    pub refs: Refs,
    pub head: Option<String>,
    /// Where the lane's own branch is, if it still exists.
    pub tip: Option<String>,
    pub base: Option<Base>,
    /// The base is another lane's branch.
    pub is_base_a_lane: bool,
    pub unpushed: Vec<Commit>,
    pub may_delete_branch: bool,
}

impl Survey {
    pub fn take(record: &Record, checkout: &Checkout, purpose: Purpose) -> Result<Self> {
        Self::take_with(record, checkout, purpose, None, None)
    }

    /// `fetch` runs while the files are looked at, and before the refs are.
    pub fn take_with(
        record: &Record,
        checkout: &Checkout,
        purpose: Purpose,
        watch: Option<Watch>,
        fetch: Option<Fetch>,
    ) -> Result<Self> {
        let ignored = match purpose {
            Purpose::Remove => Ignored::Discarded,
            Purpose::Rewind { kept, .. } => Ignored::Kept(kept),
            Purpose::Reset { .. } => Ignored::Kept(&BTreeSet::new()),
        };
        let (history, (inventory, scanned_at)) = parallel::both(
            || History::read(record, checkout, purpose, fetch),
            || (Inventory::take(checkout, ignored, watch), Instant::now()),
        );
        let (history, mut inventory) = (history?, inventory?);
        let destination = match purpose {
            Purpose::Reset { .. } => history.base.as_ref().map(|base| (base.commit.as_str(), &[][..])),
            Purpose::Rewind { commit, files, .. } => Some((commit, files)),
            Purpose::Remove => None,
        };
        if let Some((commit, files)) = destination.filter(|_| !inventory.kept.is_empty()) {
            let arriving = [&index::arriving(&checkout.git(), commit, !inventory.absent.is_empty())?, files].concat();
            inventory.add_obstacles(&checkout.path, &arriving)?;
            inventory.add_spared(&checkout.path, &endangered(checkout, &inventory, commit)?)?;
        }
        let reftable =
            checkout.admin_dir.as_ref().map(|dir| Reftable::read(&checkout.repo, dir)).transpose()?.unwrap_or_default();
        let is_under_way = |name: &str| {
            checkout.admin_dir.as_ref().is_some_and(|dir| dir.join(name).exists())
                || reftable.names.iter().any(|it| it == name)
        };
        Ok(Self {
            submodule_commits: submodule_commits(record, checkout, &inventory, purpose)?,
            operation: OPERATIONS.into_iter().find(|(name, _)| is_under_way(name)).map(|(_, what)| what),
            reftable,
            scanned_at,
            inventory,
            history,
        })
    }

    pub fn counts(&self) -> Counts {
        Counts {
            dirty: self.inventory.changes.len() as u64,
            untracked: self.inventory.of_class(Class::Untracked).count() as u64,
            unpushed: self.history.unpushed.len() as u64,
            ignored: self.inventory.of_class(Class::Ignored).count() as u64,
        }
    }

    /// Nothing would be lost if the worktree were checked out afresh.
    pub fn is_pristine(&self) -> bool {
        self.counts() == Counts::default() && self.inventory.files.is_empty() && self.operation.is_none()
    }

    /// The work that only git holds: where HEAD and the lane's branch are, submodules' own commits, and staged content.
    pub fn objects(&self) -> Vec<String> {
        let in_submodules = self.submodule_commits.iter().flat_map(|(_, commits)| commits);
        let tips = self.history.head.iter().chain(&self.history.tip);
        tips.chain(in_submodules).chain(&self.inventory.staged_objects).cloned().collect()
    }

    pub fn fingerprint(&self, record: &Record, checkout: &Checkout) -> String {
        let History { head, tip, unpushed, .. } = &self.history;
        let place = (record.lane.id, head, &checkout.worktree.branch, tip, unpushed.len(), &self.submodule_commits);
        let mut hasher = Sha256::new_with_prefix(format!("{place:?}"));
        self.inventory.digest(&mut hasher);
        format!("{:.16}", hex::encode(hasher.finalize()))
    }
}

impl History {
    pub fn read(record: &Record, checkout: &Checkout, purpose: Purpose, fetch: Option<Fetch>) -> Result<Self> {
        let (git, lane) = (&checkout.repo, &record.lane);
        let (branch, base_name) = (checkout.counted_branch(lane), lane.base_branch.as_deref());
        let mut patterns = base::Wanted::Default.patterns();
        patterns.push("refs/stash".into());
        patterns.extend(branch.into_iter().flat_map(base::patterns));
        patterns.extend(base_name.into_iter().flat_map(base::patterns));
        let (config, refs) = (|| Config::read(&checkout.git()), || Refs::read(git, &patterns));
        let (config, refs) = match fetch {
            Some(fetch) => (config().inspect(fetch), refs()),
            None => parallel::both(config, refs),
        };
        Self::from_refs(record, checkout, purpose, config?, refs?)
    }

    pub fn from_refs(
        record: &Record,
        checkout: &Checkout,
        purpose: Purpose,
        config: Config,
        refs: Refs,
    ) -> Result<Self> {
        let (git, branch, base_name) =
            (&checkout.repo, checkout.counted_branch(&record.lane), record.lane.base_branch.as_deref());
        let head = checkout.worktree.head.clone();
        let listed_branch = branch.map(|name| refs.listed_name(git, name)).transpose()?;
        let tip = listed_branch.and_then(|name| refs.branch(name)).map(String::from);
        let base = footing::base_of(record, checkout, &config, &refs)?;
        let may_delete_branch = checkout.may_delete_branch(record);
        let loses_branch = match purpose {
            Purpose::Remove | Purpose::Reset { on_new_branch: true } => may_delete_branch,
            Purpose::Reset { on_new_branch: false } | Purpose::Rewind { .. } => true,
        };
        let tips: Vec<&str> =
            head.iter().chain(tip.iter().filter(|tip| head.as_ref() != Some(tip))).map(String::as_str).collect();
        // A lane that sits on its base holds that branch's commits itself.
        let local_base = base.as_ref().and_then(|base| base.local.as_deref()).filter(|_| branch != base_name);
        // A base that is a bare commit holds nothing by itself. Only a reset puts the lane's branch there.
        let holds = |base: &&Base| base.name != base.commit || matches!(purpose, Purpose::Reset { .. });
        let bases: Vec<&str> = base.iter().filter(holds).map(|base| base.commit.as_str()).chain(local_base).collect();
        let others = checkout.other_lanes_branches.iter().map(String::as_str);
        let doomed: Vec<&str> = listed_branch.filter(|_| loses_branch).into_iter().chain(others).collect();
        let question = Question { tips: &tips, doomed_branches: &doomed, bases: &bases };
        let unpushed = unpushed::commits(git, question)?;
        let is_base_a_lane = checkout.other_lanes_branches.iter().any(|name| Some(name.as_str()) == base_name);
        Ok(Self { config, refs, head, tip, base, is_base_a_lane, unpushed, may_delete_branch })
    }

    pub fn has_stashes_of(&self, checkout: &Checkout, branch: &str) -> Result<bool> {
        if self.refs.get("refs/stash").is_none() {
            return Ok(false);
        }
        let subjects = checkout.repo.run(["log", "--walk-reflogs", "--format=%gs", "refs/stash", "--"]).text()?;
        Ok(subjects.lines().any(|line| line.split_once(':').is_some_and(|(on, _)| on.ends_with(&format!(" {branch}")))))
    }

    pub fn remote_branch(&self, branch: &str) -> Option<&str> {
        let mut remotes = self.refs.names().filter_map(|name| name.strip_prefix("refs/remotes/"));
        remotes.find(|name| name.split_once('/').is_some_and(|(_, rest)| rest == branch))
    }
}

fn submodule_commits(
    record: &Record,
    checkout: &Checkout,
    inventory: &Inventory,
    purpose: Purpose,
) -> Result<Vec<(PathBuf, Vec<String>)>> {
    let Some(admin_dir) = &checkout.admin_dir else { return Ok(Vec::new()) };
    let twin = |path: &Path| {
        let folder = record.lane.source_repo.as_ref().filter(|source| **source != checkout.path)?.join(path);
        folder.join(".git").exists().then(|| Location::of(&checkout.repo.at(&folder)).ok())?.map(|it| it.git_dir)
    };
    let mut clones: Vec<_> =
        inventory.submodules.iter().map(|it| (it.path.clone(), it.clone.clone(), twin(&it.path))).collect();
    if let Purpose::Remove = purpose {
        // The clone of a submodule that is no longer checked out goes too.
        let mut idle = submodules::clones(admin_dir);
        idle.retain(|clone| !inventory.submodules.iter().any(|it| it.clone == *clone));
        idle.sort();
        for clone in idle {
            let name = clone.strip_prefix("modules").unwrap_or(&clone).into();
            clones.push((name, clone.clone(), Some(checkout.git_dir.join(clone))));
        }
    }
    let mut found = Vec::new();
    for (name, clone, twin) in clones {
        let commits = submodules::own_commits(&checkout.repo, &admin_dir.join(clone), twin.as_deref())?;
        found.extend((!commits.is_empty()).then_some((name, commits)));
    }
    Ok(found)
}

/// Where going to `commit`, or coming back from it, may overwrite an ignored file unannounced: in a submodule that
/// moves, whose next commit may not even be fetched yet, and at a path that only HEAD still tracks.
fn endangered(checkout: &Checkout, inventory: &Inventory, commit: &str) -> Result<Vec<PathBuf>> {
    let mut places = inventory.absent.clone();
    if !inventory.submodules.is_empty() {
        let paths = || inventory.submodules.iter().map(|it| it.path.as_path());
        places.extend(index::moving_submodules(&checkout.git(), commit, paths())?);
        places.extend(paths().filter(|path| inventory.changes.iter().any(|it| it.path == *path)).map(Into::into));
    }
    Ok(places)
}
