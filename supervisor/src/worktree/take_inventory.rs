//! Takes an [`Inventory`], and adds the ignored files that a checkout would overwrite.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::inventory::{Class, File, Ignored, Inventory};
use super::scan::Scan;
use super::walk::Watch;
use super::{Checkout, spelling};
use crate::failure::Result;
use crate::files;

/// Git deletes it along with a file at `path`, if that leaves it empty.
pub fn last_folder_on_the_way(top: &Path, path: &Path) -> Option<PathBuf> {
    let folders: Vec<_> = path.ancestors().skip(1).collect();
    let is_folder = |folder: &&Path| top.join(folder).symlink_metadata().is_ok_and(|found| found.is_dir());
    folders.into_iter().rev().take_while(is_folder).last().map(Into::into)
}

/// Whatever lies at `path`, or the file or link that lies where one of its folders must be.
pub fn first_in_the_way(top: &Path, path: &Path) -> Result<Option<PathBuf>> {
    let mut reached = PathBuf::new();
    for part in path {
        reached.push(part);
        match files::lstat(&top.join(&reached))? {
            None => return Ok(None),
            Some(found) if !found.is_dir() => break,
            Some(_) => {}
        }
    }
    Ok(Some(reached))
}

impl Inventory {
    pub fn take(checkout: &Checkout, ignored: Ignored, watch: Option<Watch>) -> Result<Self> {
        let mut inventory = Self::default();
        if let Some(admin_dir) = checkout.admin_dir.as_ref().filter(|_| checkout.is_present) {
            Scan::new(&mut inventory, &checkout.path, admin_dir, ignored).watched(watch).worktree(&checkout.git())?;
        }
        inventory.files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(inventory)
    }

    /// Enough for the counts `dirty` and `untracked`, and not for saving. `watch` is given each folder that they depend
    /// on, before anything in it is looked at.
    pub fn for_counting(checkout: &Checkout, watch: Watch) -> Result<Self> {
        let (mut inventory, nothing_else) = (Self::default(), BTreeSet::new());
        if let Some(admin_dir) = &checkout.admin_dir {
            Scan::new(&mut inventory, &checkout.path, admin_dir, Ignored::Kept(&nothing_else))
                .watched(Some(watch))
                .only_counting()
                .worktree(&checkout.git())?;
        }
        inventory.files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(inventory)
    }

    /// Adds the ignored files that would be overwritten by writing a file at each of `arriving`.
    pub fn add_obstacles(&mut self, top: &Path, arriving: &[PathBuf]) -> Result<()> {
        let ignores_case = spelling::ignores_case(top);
        let mut obstacles = BTreeSet::new();
        for path in arriving {
            let path = &if ignores_case { spelling::on_disk(top, path) } else { path.clone() };
            obstacles.extend(self.kept.range(path.clone()..).take_while(|kept| kept.starts_with(path)).cloned());
            if path.ancestors().skip(1).any(|folder| self.kept.contains(folder)) {
                obstacles.extend(first_in_the_way(top, path)?);
                self.odd_folders.extend(last_folder_on_the_way(top, path));
            }
        }
        let companions = obstacles.iter().flat_map(|obstacle| files::companions(obstacle));
        let is_ignored = |path: &PathBuf| path.ancestors().any(|it| self.kept.contains(it)) && top.join(path).is_file();
        obstacles.extend(Vec::from_iter(companions.filter(is_ignored)));
        let mut last: Option<&PathBuf> = None;
        for obstacle in &obstacles {
            if !last.is_some_and(|outer| obstacle.starts_with(outer)) {
                self.kept.remove(obstacle);
                Scan::new(self, top, top, Ignored::Discarded).whole(obstacle, Class::Ignored)?;
                last = Some(obstacle);
            }
        }
        Ok(())
    }

    /// Adds the ignored files at or under `places` as [`Class::Spared`], caches aside.
    pub fn add_spared(&mut self, top: &Path, places: &[PathBuf]) -> Result<()> {
        let mut ignored = BTreeSet::new();
        for place in places {
            ignored.extend(self.kept.range(place.clone()..).take_while(|kept| kept.starts_with(place)).cloned());
            if place.ancestors().any(|folder| self.kept.contains(folder)) {
                self.odd_folders.extend(last_folder_on_the_way(top, place));
                ignored.extend(first_in_the_way(top, place)?);
            }
        }
        let mut found = Self::default();
        for path in ignored {
            if let Some(metadata) = files::lstat(&top.join(&path))? {
                Scan::new(&mut found, top, top, Ignored::Discarded).ignored(path, &metadata, false)?;
            }
        }
        let listed: HashSet<_> = self.files.iter().map(|file| &file.path).collect();
        found.files.retain(|file| !listed.contains(&file.path));
        self.files.extend(found.files.into_iter().map(|file| File { class: Class::Spared, ..file }));
        Ok(())
    }
}
