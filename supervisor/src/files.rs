//! Small operations on files that must not follow a link or leave half a result.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, Metadata};
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ccam_protocol::{Code, Error};

use crate::failure::{Context, Result, if_present};

pub fn create_private_dir(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at("create", path)
}

/// Replaces the file in one step. Only the owner can read it.
pub fn write_private(path: &Path, content: &[u8]) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).at("write", path)?;
    file.write_all(content).at("write", path)?;
    file.persist(path).map(drop).at("write", path)
}

/// The same, and the new content is on the disk before the old is gone.
pub fn write_durably(path: &Path, content: &[u8]) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).at("write", path)?;
    file.write_all(content).and_then(|()| file.as_file().sync_all()).at("write", path)?;
    file.persist(path).map(drop).at("write", path)
}

pub fn lstat(path: &Path) -> Result<Option<Metadata>> {
    if_present(path.symlink_metadata()).at("examine", path)
}

pub fn remove_file(path: &Path) -> Result<()> {
    if_present(fs::remove_file(path)).map(drop).at("delete", path)
}

/// Relative, and with no `..` to climb out by.
pub fn stays_inside(relative: &Path) -> bool {
    relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Makes `relative` and its parents under `top`, through no link.
pub fn create_dirs_inside(top: &Path, relative: &Path) -> Result<()> {
    let mut path = top.to_owned();
    for part in relative {
        path.push(part);
        match lstat(&path)? {
            Some(found) if found.is_dir() => {}
            Some(_) => {
                return Err(Error::new(Code::Io, format!("{} is a link or a file, not a folder", path.display()))
                    .hint("move it aside, and try again"));
            }
            None => fs::create_dir(&path).at("create", &path)?,
        }
    }
    Ok(())
}

/// Tells a file from itself at another time, even if it was replaced by a rename or had its time set back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Version(u64, u64, u64, i64, i64);

impl Version {
    pub fn of(found: &Metadata) -> Self {
        Self(found.dev(), found.ino(), found.len(), modified_ns(found), changed_ns(found))
    }

    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }
}

pub fn modified_ns(metadata: &Metadata) -> i64 {
    nanoseconds(metadata.mtime(), metadata.mtime_nsec())
}

/// Unlike the time of modification, no program can set this back.
pub fn changed_ns(metadata: &Metadata) -> i64 {
    nanoseconds(metadata.ctime(), metadata.ctime_nsec())
}

fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.saturating_mul(1_000_000_000).saturating_add(fraction)
}

/// Files get their times from a clock that moves in ticks of at most 10 ms, so it lags by less than this.
pub const LONGEST_TICK: Duration = Duration::from_millis(12);

/// Waits for the files' clock to tick. Every earlier change then has a time before the one returned, and no later change
/// has.
pub fn next_tick_ns() -> i64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    std::thread::sleep(LONGEST_TICK);
    now.as_nanos() as i64
}

pub fn free_bytes(path: &Path) -> Result<u64> {
    let disk = nix::sys::statvfs::statvfs(path).at("measure the disk of", path)?;
    Ok((u128::from(disk.blocks_available()) * u128::from(disk.fragment_size())).try_into().unwrap_or(u64::MAX))
}

/// The other files that would make up one SQLite database with this one. A mix of two versions of them is damaged.
pub fn companions(path: &Path) -> impl Iterator<Item = PathBuf> {
    const ENDINGS: [&[u8]; 4] = [b"-wal", b"-shm", b"-journal", b""];
    let name = path.as_os_str().as_bytes();
    let stem = ENDINGS.iter().find_map(|ending| name.strip_suffix(*ending)).unwrap_or(name);
    let family = ENDINGS.iter().map(move |ending| PathBuf::from(OsString::from_vec([stem, ending].concat())));
    family.filter(move |other| other != path)
}

pub fn is_cache(folder: &Path) -> bool {
    const NAMES: [&str; 5] = ["node_modules", ".venv", "__pycache__", ".next", ".turbo"];
    NAMES.iter().any(|name| folder.ends_with(name)) || folder.join("CACHEDIR.TAG").symlink_metadata().is_ok()
}

/// "a, b, c, d, e and 4 more".
pub fn named<'a, P: AsRef<Path> + 'a>(paths: impl ExactSizeIterator<Item = &'a P>) -> String {
    const SHOWN: usize = 5;
    let more = paths.len().saturating_sub(SHOWN);
    let names = paths.take(SHOWN).map(|path| path.as_ref().to_string_lossy()).collect::<Vec<_>>().join(", ");
    if more == 0 { names } else { format!("{names} and {more} more") }
}
