//! Turning a spare into a lane's files.

use std::fs;
use std::path::{Path, PathBuf};

use ccam_state::{Ready, SpareId};

use super::{INDEX, Recipe, TREE, stock};
use crate::failure::{Context, Result};
use crate::git::{checkout, fields, size, to_path};
use crate::host::{Host, Ours};
use crate::watcher::Tree;
use crate::{fault, files};

/// A spare that is at the wanted commit, and that nobody else can have. Dropped, it is left over, and soon deleted.
pub struct Claimed<'a> {
    host: &'a Host,
    id: SpareId,
    folder: PathBuf,
    /// Its files were written within the last second, so git will not trust its index yet.
    pub is_racy: bool,
}

impl Drop for Claimed<'_> {
    fn drop(&mut self) {
        self.host.spares.in_use.lock().remove(&self.id);
    }
}

impl<'a> Claimed<'a> {
    /// `None` for any reason at all, since a cold checkout always does.
    pub fn take(host: &'a Host, recipe: &Recipe, commit: &str) -> Option<Self> {
        host.settings().ok()?.spares().ok().filter(|wanted| *wanted > 0)?;
        let mut in_use = host.spares.in_use.lock();
        let ready =
            host.store.read(|tables| tables.spares()).ok()?.into_iter().filter_map(|(id, ready)| Some((id, ready?)));
        let fitting = ready.filter(|(id, it)| recipe.made(it) && !in_use.contains(id));
        let (id, ready) = fitting.max_by_key(|(_, ready)| ready.commit == commit)?;
        let folder = Ours::spare(&host.root, id).ok()?.path().to_owned();
        host.store.write(|tables| tables.unstock_spare(id)).ok()?;
        in_use.insert(id);
        drop(in_use);
        let claimed = Self { host, id, folder, is_racy: crate::host::now_ns() < ready.sealed_at_ns + 1_100_000_000 };
        fault::checkpoint("spare:taken").ok()?;
        let is_untouched = claimed
            .folder
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir() && files::changed_ns(&found) <= ready.sealed_at_ns)
            && (host.watcher.is_quiet(&Tree::Spare(id))
                || stock::size_if_untouched(&claimed.folder, ready.sealed_at_ns, |_| {}).is_some());
        (is_untouched && claimed.advance(recipe, &ready, commit).unwrap_or(false)).then_some(claimed)
    }

    /// Writes only the difference. False if that cannot fit, or changes the rules by which the other files were written.
    fn advance(&self, recipe: &Recipe, ready: &Ready, commit: &str) -> Result<bool> {
        let index = self.folder.join(INDEX);
        checkout::outdate_racy_entries(&index)?;
        if ready.commit == commit {
            return Ok(true);
        }
        let git = recipe.git.elsewhere(&self.folder.join(TREE), &index);
        let changed = git.run(["diff-tree", "-r", "-z", "--no-renames", &ready.commit, commit]).bytes()?;
        // Each change is `:mode mode old new status`, and then its path.
        let arriving = fields(&changed).step_by(2).filter_map(|change| change.split(|byte| *byte == b' ').nth(3));
        if fields(&changed).any(|name| to_path(name).ends_with(".gitattributes"))
            || size::of_blobs(&git, arriving)? > files::free_bytes(&self.folder)?
        {
            return Ok(false);
        }
        checkout::advance(&git, &ready.commit, commit).map(|()| true)
    }

    /// Takes the place of an empty worktree. The index comes last, as it does in a cold checkout, so after a crash
    /// the files are checked out again.
    pub fn install(self, worktree: &Path, admin_dir: &Path) -> Result<()> {
        let (tree, index) = (self.folder.join(TREE), self.folder.join(INDEX));
        fs::rename(worktree.join(".git"), tree.join(".git")).at("move", &worktree.join(".git"))?;
        fault::checkpoint("spare:linked")?;
        if let Err(cause) = fs::rename(&tree, worktree) {
            fs::rename(tree.join(".git"), worktree.join(".git")).at("move", &tree.join(".git"))?;
            return Err(cause).at("move a spare to", worktree);
        }
        fault::checkpoint("spare:moved")?;
        // The repository may lie on another disk than the lanes.
        let (arriving, written) =
            (admin_dir.join("index.lock"), files::lstat(&index)?.and_then(|found| found.modified().ok()));
        if fs::rename(&index, &arriving).is_err() {
            fs::copy(&index, &arriving).at("copy", &index)?;
            fs::File::open(&arriving)
                .and_then(|copy| written.map_or(Ok(()), |time| copy.set_modified(time)))
                .at("write", &arriving)?;
        }
        fs::rename(&arriving, admin_dir.join("index")).at("write", &arriving)
    }
}
