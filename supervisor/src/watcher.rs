//! Knows which trees of folders have not changed since they were last walked. It has no thread, and never guesses:
//! a tree that it could not watch whole, or whose events were lost, counts as changed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ccam_protocol::LaneId;
use ccam_state::SpareId;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::process::{self, Changes, FolderWatch};

/// We take at most one in this many of the user's watches. The rest are for their editor and dev servers.
const SHARE: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Tree {
    Lane(LaneId),
    /// A lane between the count of a reset or remove and the discarding.
    Counted(LaneId),
    /// A lane that waits to be merged. Each look at it has a number of its own, so no other can vouch for it.
    Queued(u64),
    Spare(SpareId),
    /// A repository's refs and indexes. It only wakes subscribers; no answer relies on it.
    Git(PathBuf),
}

#[derive(Default)]
pub struct Watcher {
    changes: OnceLock<Option<(Changes, usize)>>,
    state: Mutex<State>,
    stirred: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    /// One folder may lie in several trees.
    trees_of: HashMap<FolderWatch, Vec<Tree>>,
    quiet: HashSet<Tree>,
    /// Those whose last walk was refused a watch.
    too_large: HashSet<Tree>,
}

impl Watcher {
    fn changes(&self) -> Option<&(Changes, usize)> {
        self.changes.get_or_init(|| Changes::new().ok().map(|changes| (changes, Changes::limit() / SHARE))).as_ref()
    }

    /// Starts a walk of the tree. Each folder must be given to the returned function before it is read.
    pub fn begin<'a>(&'a self, tree: &'a Tree, top: &Path) -> impl Fn(&Path) + Sync + use<'a> {
        let mut state = self.drained();
        state.quiet.remove(tree);
        state.too_large.remove(tree);
        if self.changes().is_some() && Changes::sees_everything_in(top) {
            state.quiet.insert(tree.clone());
        }
        drop(state);
        move |folder| self.watch(tree, folder)
    }

    fn watch(&self, tree: &Tree, folder: &Path) {
        let (Some((changes, budget)), mut state) = (self.changes(), self.state.lock()) else { return };
        if !state.quiet.contains(tree) {
            return;
        }
        match changes.watch(folder) {
            Ok(watch) if state.trees_of.len() < *budget || state.trees_of.contains_key(&watch) => {
                let trees = state.trees_of.entry(watch).or_default();
                trees.extend((!trees.contains(tree)).then(|| tree.clone()));
            }
            refused => {
                refused.into_iter().for_each(|watch| changes.unwatch(watch));
                // Half a tree proves nothing, and another may fit in its place.
                drop(state);
                self.forget(tree);
                self.state.lock().too_large.insert(tree.clone());
            }
        }
    }

    pub fn is_quiet(&self, tree: &Tree) -> bool {
        self.drained().quiet.contains(tree)
    }

    pub fn is_too_large(&self, tree: &Tree) -> bool {
        self.state.lock().too_large.contains(tree)
    }

    pub fn forget(&self, tree: &Tree) {
        let Some(Some((changes, _))) = self.changes.get() else { return };
        let mut state = self.state.lock();
        state.quiet.remove(tree);
        state.too_large.remove(tree);
        state.trees_of.retain(|watch, trees| {
            trees.retain(|other| other != tree);
            if trees.is_empty() {
                changes.unwatch(*watch);
            }
            !trees.is_empty()
        });
    }

    fn drained(&self) -> parking_lot::MutexGuard<'_, State> {
        let mut state = self.state.lock();
        let Some(Some((changes, _))) = self.changes.get() else { return state };
        let changed: Vec<Tree> = match changes.drain() {
            Some(ended) => ended.iter().filter_map(|watch| state.trees_of.remove(watch)).flatten().collect(),
            None => {
                state.trees_of.drain().for_each(|(watch, _)| changes.unwatch(watch));
                state.quiet.iter().cloned().collect()
            }
        };
        for tree in changed {
            if state.quiet.remove(&tree) && matches!(tree, Tree::Lane(_) | Tree::Git(_)) {
                self.stirred.send_replace(());
            }
        }
        state
    }

    /// Marked each time that a quiet lane or repository is found to have changed.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.stirred.subscribe()
    }

    /// Looks for changes as they come, for as long as it is awaited.
    pub async fn keep_up(&self) -> std::convert::Infallible {
        if let Some((changes, _)) = self.changes() {
            let _ = process::each_time_readable(changes.fd(), || drop(self.drained())).await;
        }
        std::future::pending().await
    }
}
