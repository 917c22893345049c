//! Whether a profile may run unasked. Trust is for that exact content, in that one repository.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ccam_protocol::{Hook, Lane};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::failure::{Context, Result};
use crate::host::Host;
use crate::profile::Profile;

const MAX_FILES: usize = 1000;
const MAX_BYTES: u64 = 64 << 20;

/// What becomes of a hook that a verb would run unasked.
pub enum Unasked {
    Absent,
    Skipped { reason: String },
    Runs { profile_dir: PathBuf },
}

pub fn unasked(host: &Host, lane: &Lane, hook: Hook) -> Result<Unasked> {
    let Some(dir) = Profile::locate_with(lane, hook) else {
        return Ok(Unasked::Absent);
    };
    Ok(if !lane.cwd.is_dir() {
        Unasked::Skipped { reason: "the lane's folder is missing".into() }
    } else if !is_granted(host, repository_of(lane), &dir)? {
        Unasked::Skipped { reason: format!("{} is not trusted", dir.display()) }
    } else {
        Unasked::Runs { profile_dir: dir }
    })
}

pub fn repository_of(lane: &Lane) -> &Path {
    lane.source_repo.as_ref().unwrap_or(&lane.cwd)
}

pub fn is_granted(host: &Host, repository: &Path, profile_dir: &Path) -> Result<bool> {
    let digest = digest(profile_dir)?;
    Ok(host.store.read(|tables| tables.is_trusted(repository, &digest))?)
}

/// Of every file in the folder, since a hook may source any of them. What a tool leaves there by itself is left out.
pub fn digest(dir: &Path) -> Result<String> {
    let walk = WalkDir::new(dir).follow_links(true).sort_by_file_name().into_iter();
    let (mut hasher, mut bytes) = (Sha256::new(), 0);
    for (number, entry) in
        walk.filter_entry(|it| it.file_name() != "__pycache__" && it.file_name() != ".DS_Store").flatten().enumerate()
    {
        let length = if entry.file_type().is_file() { entry.metadata().at("read", entry.path())?.len() } else { 0 };
        bytes += length;
        if number > MAX_FILES || bytes > MAX_BYTES {
            let fact = format!("{} holds more than {MAX_FILES} files or 64 MiB", dir.display());
            return Err(ccam_protocol::Error::new(ccam_protocol::Code::BadProfile, fact)
                .hint("keep data elsewhere in the project"));
        }
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(dir).unwrap_or(entry.path());
            hasher.update([name.as_os_str().as_bytes(), b"\0", &length.to_le_bytes()].concat());
            File::open(entry.path())
                .and_then(|mut file| std::io::copy(&mut file, &mut hasher))
                .at("read", entry.path())?;
        }
    }
    Ok(format!("{:x}", hasher.finalize()))
}
