//! A worktree's index, read here so that one look at each file tells whether git need look at it at all.

use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ccam_protocol::{Code, Error};
use gix_index::State;
use gix_index::entry::{Flags, Mode, Stage, Stat, stat};
use gix_index::hash::Kind;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{Git, to_path};
use crate::failure::{Context, Result, if_present};
use crate::files::Version;

const STRICTEST: stat::Options =
    stat::Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };

pub struct Index {
    state: State,
    /// The version of the file that was read, if it holds HEAD's tree and no other object.
    pub of_head: Option<Version>,
    /// For each entry, the inode of the file that the last checkout wrote at its path. Empty where that is not known.
    checked_out: Vec<Option<u32>>,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub path: &'a Path,
    raw: &'a gix_index::Entry,
    state: &'a State,
    checked_out: Option<&'a Option<u32>>,
}

impl Index {
    pub fn read(git: &Git, admin_dir: &Path) -> Result<Self> {
        // A HEAD without commits gives no second line.
        let answer = git.run(["rev-parse", "--show-object-format", "--revs-only", "HEAD^{tree}"]).text()?;
        let (format, head_tree) = answer.split_once('\n').unwrap_or((&answer, ""));
        let hash = if format == "sha256" { Kind::Sha256 } else { Kind::Sha1 };
        let damaged = |cause| damaged(git, admin_dir, cause);
        let Some((mut state, version)) = decode(&admin_dir.join("index"), hash).map_err(damaged)? else {
            return Ok(Self { state: State::new(hash), of_head: None, checked_out: Vec::new() });
        };
        if state.is_sparse() || state.link().is_some() {
            let copy = Scratch::of(admin_dir)?;
            let expand = git.run(["update-index", "--no-split-index", "--force-write-index"]);
            let expand = expand.config(["index.sparse=false", "core.splitIndex=false"]);
            expand.env("GIT_INDEX_FILE", copy.path()).done().map_err(damaged)?;
            let written = state.timestamp();
            state = decode(&copy.path(), hash)?.map_or(State::new(hash), |(whole, _)| whole);
            state.set_timestamp(written);
        }
        // Git keeps the id of the tree that the entries make, until one of them changes.
        let is_head = state.tree().is_some_and(|tree| tree.num_entries.is_some() && tree.id == head_tree);
        let of_head = (is_head && state.resolve_undo().is_none()).then_some(version);
        Ok(Self { state, of_head, checked_out: Vec::new() })
    }

    /// `path` holds the index as the last checkout left it. One that is missing, damaged or split tells nothing.
    pub fn compare_with(&mut self, path: &Path) {
        let Ok(Some((then, _))) = decode(path, self.state.object_hash()) else { return };
        if then.link().is_some() {
            return;
        }
        // Both are sorted by path.
        let mut written = then.entries().iter().peekable();
        let inode = |entry: &gix_index::Entry| {
            let path = entry.path(&self.state);
            while written.next_if(|other| other.path(&then) < path).is_some() {}
            written.peek().filter(|other| other.path(&then) == path).map(|other| other.stat.ino)
        };
        self.checked_out = self.state.entries().iter().map(inode).collect();
    }

    /// A path in conflict comes once for each side.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let Self { state, checked_out, .. } = self;
        state.entries().iter().enumerate().map(move |(place, raw)| Entry {
            path: to_path(raw.path(state)),
            raw,
            state,
            checked_out: checked_out.get(place),
        })
    }
}

/// It may be a submodule's index, so the way out names both folders.
fn damaged(git: &Git, admin_dir: &Path, cause: Error) -> Error {
    if cause.code == Code::NoSpace {
        return cause;
    }
    let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
    let (index, worktree) = (quoted(&admin_dir.join("index")), quoted(git.dir()));
    cause.hint(format!(
        "make it anew with `rm -rf {index} && git -C {worktree} reset`, which keeps the files and unstages their changes"
    ))
}

fn decode(path: &Path, hash: Kind) -> Result<Option<(State, Version)>> {
    let Some(mut file) = if_present(File::open(path)).at("read", path)? else { return Ok(None) };
    let (metadata, mut bytes) = (file.metadata().at("read", path)?, Vec::new());
    file.read_to_end(&mut bytes).at("read", path)?;
    let written = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
    let fault =
        |cause: &dyn Display| Error::new(Code::Git, format!("git's index {} is damaged: {cause}", path.display()));
    if !has_its_checksum(&bytes, hash) {
        return Err(fault(&"its checksum is wrong"));
    }
    let (state, _) =
        State::from_bytes(&bytes, written.into(), hash, Default::default()).map_err(|cause| fault(&cause))?;
    Ok(Some((state, Version::of(&metadata))))
}

/// Git itself does not look, and would fail halfway through a reset. With `index.skipHash` it is all zeros.
fn has_its_checksum(bytes: &[u8], hash: Kind) -> bool {
    let (content, sum) = bytes.split_at(bytes.len().saturating_sub(hash.len_in_bytes()));
    sum.iter().all(|byte| *byte == 0)
        || if hash == Kind::Sha256 { *Sha256::digest(content) == *sum } else { *Sha1::digest(content) == *sum }
}

impl Entry<'_> {
    pub fn object(&self) -> String {
        self.raw.id.to_string()
    }

    pub fn is_submodule(&self) -> bool {
        self.raw.mode == Mode::COMMIT
    }

    pub fn skips_worktree(&self) -> bool {
        self.raw.flags.contains(Flags::SKIP_WORKTREE)
    }

    /// Git was told not to look at it.
    pub fn is_flagged(&self) -> bool {
        self.raw.flags.intersects(Flags::SKIP_WORKTREE | Flags::ASSUME_VALID)
    }

    /// A file can be older than the checkout and yet not be its work: it came with a folder, or was ignored then.
    pub fn is_from_elsewhere(&self, file: &Metadata) -> bool {
        self.checked_out.is_some_and(|inode| *inode != Some(file.ino() as u32))
    }

    /// Whether `file` is still as git last saw it. This is git's own test at its strictest, so git would agree.
    pub fn vouches_for(&self, file: &Metadata) -> bool {
        let gix_index::Entry { stat: recorded, id, mode, flags, .. } = self.raw;
        let time = |secs: i64, nsecs: i64| stat::Time { secs: secs as u32, nsecs: nsecs as u32 };
        // The index keeps 32 bits of each.
        let found = Stat {
            mtime: time(file.mtime(), file.mtime_nsec()),
            ctime: time(file.ctime(), file.ctime_nsec()),
            dev: file.dev() as u32,
            ino: file.ino() as u32,
            uid: file.uid(),
            gid: file.gid(),
            size: file.size() as u32,
        };
        let found_mode = match file.mode() & 0o100 {
            _ if file.is_symlink() => Mode::SYMLINK,
            0 => Mode::FILE,
            _ => Mode::FILE_EXECUTABLE,
        };
        // Git sets the size to 0 in an entry that it does not trust.
        let is_distrusted = recorded.size == 0 && !id.is_empty_blob();
        (file.is_file() || file.is_symlink())
            && *mode == found_mode
            && recorded.matches(&found, STRICTEST)
            && !recorded.is_racy(self.state.timestamp(), STRICTEST)
            && !is_distrusted
            && !flags.contains(Flags::INTENT_TO_ADD)
            && flags.stage() == Stage::Unconflicted
    }
}

/// A copy of an index for git to change, so that a read leaves the real one alone.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn of(admin_dir: &Path) -> Result<Self> {
        let (real, copy) = (admin_dir.join("index"), Self(tempfile::tempdir().to("make a temporary folder")?));
        fs::copy(&real, copy.path()).at("copy", &real)?;
        // Git tells by the index's own time which entries it must not trust.
        let written = real.metadata().and_then(|index| index.modified()).at("examine", &real)?;
        File::open(copy.path()).and_then(|file| file.set_modified(written)).at("write", &copy.path())?;
        Ok(copy)
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("index")
    }
}
