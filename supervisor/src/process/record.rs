//! The files in a run directory. Each record is written by one keeper, atomically, and is the authority on its
//! processes; `NAME.pid` is a courtesy to scripts and proves nothing.
//!
//! Keepers outlive upgrades, so a field may be added, with a default, but never changed.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Exit, Identity, sys};

const RECORD: &str = ".record.json";
const PID: &str = ".pid";
const DRAFT: &str = ".draft";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Hook,
    Service,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub kind: Kind,
    pub name: String,
    pub mark: String,
    pub keeper: Identity,
    pub process: Identity,
    pub exit: Option<Exit>,
    pub restarts: u32,
    pub restarting: bool,
    /// The keeper has nothing left to hold, and will not write again.
    pub released: bool,
}

impl Record {
    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub fn write(&self, dir: &Path) -> io::Result<()> {
        write_atomically(&self.path(dir), &serde_json::to_vec(self)?)
    }

    pub fn write_pid_file(&self, dir: &Path) -> io::Result<()> {
        write_atomically(&pid_path(dir, &self.name), format!("{}\n", self.process.pid).as_bytes())
    }

    pub fn path(&self, dir: &Path) -> PathBuf {
        match self.kind {
            Kind::Hook => hook_path(dir, &self.name, &self.mark),
            Kind::Service => service_path(dir, &self.name),
        }
    }

    pub fn is_boot(&self) -> bool {
        self.kind == Kind::Hook && self.name == "boot"
    }

    /// The `boot` hook, or a service.
    pub fn is_of_boot(&self) -> bool {
        self.is_boot() || self.kind == Kind::Service
    }

    /// Something that it started is running, or is about to again.
    pub fn is_active(&self) -> bool {
        !self.released && (self.process.is_alive() || self.keeper.is_alive())
    }

    /// Descent from the keeper may not account for all that it started, so its mark must be looked for.
    pub fn may_have_strays(&self) -> bool {
        !sys::ADOPTS_ORPHANS || !(self.released || self.keeper.is_alive())
    }
}

/// Named by run as well, since the keeper of an earlier run may still be holding its children.
pub(super) fn hook_path(dir: &Path, name: &str, mark: &str) -> PathBuf {
    dir.join(format!("{name}@{}{RECORD}", mark.rsplit(':').next().unwrap_or_default()))
}

pub(super) fn service_path(dir: &Path, name: &str) -> PathBuf {
    dir.join(format!("{name}{RECORD}"))
}

pub(super) fn pid_path(dir: &Path, name: &str) -> PathBuf {
    dir.join(format!("{name}{PID}"))
}

/// Not synced: after a power cut none of the processes exists, and a torn record reads as none.
fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_added_extension(&DRAFT[1..]);
    File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?.write_all(bytes)?;
    sys::replace_file(&draft, path)
}

/// The names in a run directory that are ours. Hooks may keep other files there.
pub(super) struct Listing<'a> {
    dir: &'a Path,
    names: Vec<String>,
}

impl<'a> Listing<'a> {
    pub fn of(dir: &'a Path) -> io::Result<Self> {
        let mut names = Vec::new();
        match fs::read_dir(dir) {
            Ok(entries) => {
                for entry in entries {
                    names.extend(entry?.file_name().into_string().ok().filter(|name| {
                        let name = name.strip_suffix(DRAFT).unwrap_or(name);
                        name.ends_with(RECORD) || name.ends_with(PID)
                    }));
                }
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        names.sort();
        Ok(Self { dir, names })
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.names.iter().map(|name| self.dir.join(name))
    }

    pub fn records(&self) -> Vec<Record> {
        let names = self.names.iter().filter(|name| name.ends_with(RECORD));
        names.filter_map(|name| Record::read(&self.dir.join(name))).collect()
    }

    /// The names that have a pid file.
    pub fn pid_names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().filter_map(|name| name.strip_suffix(PID))
    }
}

pub(super) fn all(dir: &Path) -> io::Result<Vec<Record>> {
    Ok(Listing::of(dir)?.records())
}

/// The keepers of the services in `dir`. They descend from the hook that spawned them, but are no part of it.
pub(super) fn service_keepers(dir: &Path) -> io::Result<Vec<Identity>> {
    Ok(all(dir)?.into_iter().filter(|record| record.kind == Kind::Service).map(|record| record.keeper).collect())
}
