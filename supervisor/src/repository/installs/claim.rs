//! Giving a lane an install that was made ahead of time.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;

use ccam_protocol::{Code, Error};
use ccam_state::{Content, Ready, SpareId};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::copy::{Original, read_json};
use super::in_git::InGit;
use super::relocate::Mentions;
use super::{Key, stock};
use crate::failure::{Context, Result};
use crate::git::Git;
use crate::host::{Host, Ours};
use crate::process::Interrupt;
use crate::repository::spares::{Held, INDEX, TREE, seal};
use crate::{fault, files};

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    /// The outermost files and folders that the hook made.
    pub outputs: Vec<PathBuf>,
    pub mentions: Mentions,
    pub in_git: InGit,
}

/// A kept install that fits a lane.
pub struct Claim<'a> {
    host: &'a Host,
    lane: &'a Path,
    id: SpareId,
    kept: Ready,
    manifest: Manifest,
}

/// Why the hook must run in the lane.
pub enum Unfit {
    NothingKept,
    /// In words that follow "since".
    Because(String),
}

impl<'a> Claim<'a> {
    /// `git` is at the lane's top.
    pub fn find(host: &'a Host, git: &'a Git, git_dir: &Path, key: &Key) -> Result<Self, Unfit> {
        let because = |reason: &str| Unfit::Because(reason.into());
        if !host.settings().and_then(|settings| settings.spares()).is_ok_and(|wanted| wanted > 0) {
            return Err(Unfit::NothingKept);
        }
        let failure = || stock::failure(host, git_dir, key).map_or(Unfit::NothingKept, Unfit::Because);
        let ((id, kept), lane) = (stock::kept(host, git_dir, key).ok_or_else(failure)?, git.dir());
        let folder = Ours::spare(&host.root, id).or(Err(Unfit::NothingKept))?;
        let manifest: Manifest = read_json(&folder.path().join(INDEX)).or(Err(Unfit::NothingKept))?;
        // Only an earlier install's cache is replaced. What else is in the way is for the hook to judge.
        let has_place = |output: &&PathBuf| {
            let (target, parent) = (lane.join(output), lane.join(output.parent().unwrap_or(output)));
            let can_give_way = |found: fs::Metadata| {
                found.is_dir() && files::is_cache(&target) || is_same(&folder.path().join(TREE).join(output), &target)
            };
            parent.canonicalize().is_ok_and(|real| real == parent)
                && target.symlink_metadata().ok().is_none_or(can_give_way)
        };
        // Such a hook fills a cache elsewhere, and perhaps one for each checkout.
        if manifest.outputs.is_empty() {
            Err(Unfit::NothingKept)
        } else if manifest.mentions.has_broken_link() {
            let _ = stock::discard(host, id);
            Err(Unfit::NothingKept)
        } else if lane.parent() != Some(host.root.path()) || !manifest.mentions.can_move_to(lane) {
            Err(because("the lane's path is too long or unusual to be written into the kept packages"))
        } else if !manifest.in_git.is_done_in(git, git_dir) {
            Err(because("it sets up git's hooks, which this repository does not have yet"))
        } else if let Some(output) = manifest.outputs.iter().find(|output| !has_place(output)) {
            Err(because(&format!("{} is in the way", output.display())))
        } else {
            Ok(Self { host, lane, id, kept, manifest })
        }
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
            if files::lstat(&target)?.is_some() {
                if !files::is_cache(&target) {
                    continue;
                }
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

/// Whether `target` has each file of `kept`, with the same content.
fn is_same(kept: &Path, target: &Path) -> bool {
    WalkDir::new(kept).into_iter().all(|entry| {
        let Ok(entry) = entry else { return false };
        let other: PathBuf = target.join(entry.path().strip_prefix(kept).unwrap_or(kept)).components().collect();
        entry.file_type().is_dir() || fs::read(entry.path()).is_ok_and(|it| fs::read(other).is_ok_and(|own| own == it))
    })
}
