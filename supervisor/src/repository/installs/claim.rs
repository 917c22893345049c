//! Giving a lane an install that was made ahead of time.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;

use ccam_protocol::{Code, Error};
use ccam_state::{Content, Ready, SpareId};
use serde::{Deserialize, Serialize};

use super::copy::{Original, read_json};
use super::relocate::Mentions;
use super::{Key, stock};
use crate::failure::{Context, Result};
use crate::host::{Host, Ours};
use crate::process::Interrupt;
use crate::repository::spares::{Held, INDEX, TREE, seal};
use crate::{fault, files};

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    /// The outermost files and folders that the hook made.
    pub outputs: Vec<PathBuf>,
    pub mentions: Mentions,
}

/// A kept install that fits a lane.
pub struct Claim<'a> {
    host: &'a Host,
    lane: &'a Path,
    id: SpareId,
    kept: Ready,
    manifest: Manifest,
}

impl<'a> Claim<'a> {
    /// `None` for any reason at all, since running the hook always does.
    pub fn find(host: &'a Host, git_dir: &Path, key: &Key, lane: &'a Path) -> Option<Self> {
        host.settings().ok()?.spares().ok().filter(|wanted| *wanted > 0)?;
        let (id, kept) = stock::kept(host, git_dir, key)?;
        let manifest: Manifest = read_json(&Ours::spare(&host.root, id).ok()?.path().join(INDEX)).ok()?;
        // Only an earlier install's cache is replaced. What else is in the way is for the hook to judge.
        let has_place = |output: &PathBuf| {
            let (target, parent) = (lane.join(output), lane.join(output.parent().unwrap_or(output)));
            parent.canonicalize().is_ok_and(|real| real == parent)
                && target.symlink_metadata().ok().is_none_or(|found| found.is_dir() && files::is_cache(&target))
        };
        let fits = lane.parent() == Some(host.root.path())
            && manifest.mentions.can_move_to(lane)
            && manifest.outputs.iter().all(has_place);
        fits.then_some(Self { host, lane, id, kept, manifest })
    }

    /// Returns the outputs. `on_copy` is called if no spare is ready.
    pub fn install(self, interrupt: &Interrupt, on_copy: &dyn Fn()) -> Result<Vec<PathBuf>> {
        let spare = match self.take_spare() {
            Some(spare) => spare,
            None => {
                on_copy();
                self.copy(interrupt)?
            }
        };
        let tree = spare.path().join(TREE);
        self.manifest.mentions.move_to(&tree, self.lane)?;
        for (number, output) in self.manifest.outputs.iter().enumerate() {
            let target = self.lane.join(output);
            // The spare's folder is left over from here on, and is deleted with all in it.
            if files::is_cache(&target) && files::lstat(&target)?.is_some() {
                fs::rename(&target, spare.path().join(format!("replaced-{number}"))).at("move", &target)?;
            }
            fault::checkpoint("install:placing")?;
            fs::rename(tree.join(output), &target).at("write", &target)?;
        }
        Ok(self.manifest.outputs)
    }

    fn take_spare(&self) -> Option<Held<'a>> {
        let fits = |it: &Ready| {
            it.content == Content::SpareInstall && (&it.git_dir, &it.recipe) == (&self.kept.git_dir, &self.kept.recipe)
        };
        let (spare, ready) = Held::take(self.host, |ready| fits(ready).then_some(()))?;
        // It may be a copy of an earlier run of the hook, which wrote another folder's name.
        let index = |folder: &Path| fs::read(folder.join(INDEX)).ok();
        let is_copy = index(spare.path()) == index(Ours::spare(&self.host.root, self.id).ok()?.path());
        (is_copy && seal::is_untouched(self.host, &spare, ready.sealed_at_ns)).then_some(spare)
    }

    /// Goes on from where the background copy is, if there is one.
    fn copy(&self, interrupt: &Interrupt) -> Result<Held<'a>> {
        let _precedence = self.host.spares.give_precedence();
        let copying = self.host.spares.copying.lock().clone();
        let copying = copying.filter(|it| it.key == self.kept.recipe && !it.is_wanted.swap(true, SeqCst));
        fault::checkpoint("install:taking-over")?;
        let (spare, done) = match copying.and_then(|copying| copying.left.lock().take()) {
            Some((id, done)) => (Held::resume(self.host, id)?, done),
            None if let Some(finished) = self.take_spare() => return Ok(finished),
            None => (Held::new(self.host)?, 0),
        };
        let go_on = || match interrupt.is_raised() {
            true => Err(Error::new(Code::Interrupted, "the install was interrupted")),
            false => Ok(()),
        };
        let copied =
            Original::open(self.host, self.id, &self.kept).and_then(|it| it.copy_rest(done, spare.path(), &go_on));
        if copied.as_ref().is_err_and(|error| error.code != Code::Interrupted) {
            stock::discard(self.host, self.id)?;
        }
        copied.map(|()| spare)
    }
}
