//! Turning a spare into a lane's files.

use std::fs;
use std::path::Path;

use ccam_state::Ready;

use super::{Held, INDEX, Recipe, TREE, seal};
use crate::failure::{Context, Result};
use crate::git::{checkout, fields, size, to_path};
use crate::host::Host;
use crate::{fault, files};

/// A spare that is at the wanted commit, and that nobody else can have.
pub struct Claimed<'a> {
    spare: Held<'a>,
    /// Its files were written within the last second, so git will not trust its index yet.
    pub is_racy: bool,
}

impl<'a> Claimed<'a> {
    /// `None` for any reason at all, since a cold checkout always does.
    pub fn take(host: &'a Host, recipe: &Recipe, commit: &str) -> Option<Self> {
        host.settings().ok()?.spares().ok().filter(|wanted| *wanted > 0)?;
        let (spare, ready) = Held::take(host, |ready| recipe.made(ready).then(|| ready.commit == commit))?;
        let claimed = Self { spare, is_racy: crate::host::now_ns() < ready.sealed_at_ns + 1_100_000_000 };
        fault::checkpoint("spare:taken").ok()?;
        let is_untouched = seal::is_untouched(host, &claimed.spare, ready.sealed_at_ns);
        (is_untouched && claimed.advance(recipe, &ready, commit).unwrap_or(false)).then_some(claimed)
    }

    /// Writes only the difference. False if that cannot fit, or changes the rules by which the other files were written.
    fn advance(&self, recipe: &Recipe, ready: &Ready, commit: &str) -> Result<bool> {
        let index = self.spare.path().join(INDEX);
        checkout::outdate_racy_entries(&index)?;
        if ready.commit == commit {
            return Ok(true);
        }
        let git = recipe.git.elsewhere(&self.spare.path().join(TREE), &index);
        let changed = git.run(["diff-tree", "-r", "-z", "--no-renames", &ready.commit, commit]).bytes()?;
        // Each change is `:mode mode old new status`, and then its path.
        let arriving = fields(&changed).step_by(2).filter_map(|change| change.split(|byte| *byte == b' ').nth(3));
        if fields(&changed).any(|name| to_path(name).ends_with(".gitattributes"))
            || size::of_blobs(&git, arriving)? > files::free_bytes(self.spare.path())?
        {
            return Ok(false);
        }
        checkout::advance(&git, &ready.commit, commit).map(|()| true)
    }

    /// Takes the place of an empty worktree. The index comes last, as it does in a cold checkout, so after a crash
    /// the files are checked out again.
    pub fn install(self, worktree: &Path, admin_dir: &Path) -> Result<()> {
        let (tree, index) = (self.spare.path().join(TREE), self.spare.path().join(INDEX));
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
