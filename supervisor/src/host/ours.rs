//! The second guard, for what we keep for ourselves: it is named by an id of ours, and reached through no link.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error, Root, UndoId};
use ccam_state::{SpareId, TrashId};
use walkdir::WalkDir;

use super::SlotDir;
use crate::failure::{Context, Result, if_present};
use crate::{files, process};

pub fn undo_folder(root: &Root, id: UndoId) -> PathBuf {
    root.state_dir().join("undo").join(id.to_string())
}

pub fn scratch_folder(root: &Root) -> PathBuf {
    root.state_dir().join("scratch")
}

/// A word that no project's files hold by chance.
pub fn workshop_name(root: &Root, id: SpareId) -> String {
    format!("ccam{}install{id}x", &root.tag()[..6])
}

pub struct Ours(PathBuf);

impl Ours {
    pub fn trash(root: &Root, id: TrashId) -> Result<Self> {
        Self::check(root.state_dir().join("trash").join(id.to_string()))
    }

    pub fn undo_record(root: &Root, id: UndoId) -> Result<Self> {
        Self::check(undo_folder(root, id))
    }

    pub fn spare(root: &Root, id: SpareId) -> Result<Self> {
        Self::check(root.state_dir().join("spares").join(id.to_string()))
    }

    /// Where a spare's `install` runs. It lies beside the lanes, so that a relative path out of it holds for them too.
    pub fn workshop(root: &Root, id: SpareId) -> Result<Self> {
        Self::check(root.path().join(format!("{}-folder", workshop_name(root, id))))
    }

    pub fn scratch(root: &Root) -> Result<Self> {
        Self::check(scratch_folder(root))
    }

    pub fn slot(root: &Root, slot: u16) -> Result<Self> {
        Self::check(SlotDir::of(root, slot).path().into())
    }

    fn check(path: PathBuf) -> Result<Self> {
        let parent = path.parent().unwrap_or(&path);
        if Root::real_path(parent) != parent {
            return Err(Error::new(
                Code::OutsideRoot,
                format!("{} is a link, and we follow none there", parent.display()),
            )
            .hint("make it a plain folder; to use another disk, move all of LANES_ROOT"));
        }
        files::create_private_dir(parent)?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// What cannot be looked at fails later, with the better error.
    pub fn is_vacant(&self) -> bool {
        self.0.symlink_metadata().is_err()
    }

    pub fn delete(&self) -> Result<()> {
        delete_tree(&self.0)
    }
}

/// Follows no link, enters no mount, and is not stopped by a read-only folder.
pub fn delete_tree(path: &Path) -> Result<()> {
    let Some(top) = files::lstat(path)? else { return Ok(()) };
    if !top.is_dir() {
        return files::remove_file(path);
    }
    let mounts = process::mounts_inside(path);
    let mut folders = Vec::new();
    make_writable(path);
    let mut walk = WalkDir::new(path).follow_root_links(false).same_file_system(true).into_iter();
    while let Some(entry) = walk.next() {
        match entry {
            Ok(entry) if entry.file_type().is_dir() && mounts.iter().any(|mount| mount == entry.path()) => {
                // The walk has not entered one on another device anyway.
                if entry.path().symlink_metadata().is_ok_and(|folder| folder.dev() == top.dev()) {
                    walk.skip_current_dir();
                }
                folders.push(entry.into_path());
            }
            Ok(entry) if entry.file_type().is_dir() => {
                if entry
                    .path()
                    .symlink_metadata()
                    .is_ok_and(|folder| folder.dev() == top.dev() && folder.mode() & 0o700 != 0o700)
                {
                    // It may have failed to open, so it is walked afresh.
                    walk.skip_current_dir();
                    make_writable(entry.path());
                    if entry.depth() > 0 {
                        delete_tree(entry.path())?;
                    }
                }
                folders.push(entry.into_path());
            }
            Ok(entry) => files::remove_file(entry.path())?,
            Err(cause) => drop(if_present::<()>(Err(cause.into())).at("delete", path)?),
        }
    }
    folders.iter().rev().try_for_each(|folder| if_present(fs::remove_dir(folder)).map(drop).at("delete", folder))
}

/// If this fails, so does what follows, with the better error.
pub fn make_writable(folder: &Path) {
    if let Ok(found) = folder.symlink_metadata()
        && found.is_dir()
        && found.mode() & 0o700 != 0o700
    {
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(found.mode() | 0o700));
    }
}
