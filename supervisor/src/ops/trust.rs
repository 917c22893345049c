//! `trust`: lets a profile's content run unasked. Trust is for that exact content, in that one repository.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ccam_protocol::{Lane, LaneId, Trusted};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::failure::{Context, Result};
use crate::git::Git;
use crate::host::Host;
use crate::inspect::Checkout;
use crate::profile::Profile;
use crate::requester::Requester;

const MAX_FILES: usize = 1000;
const MAX_BYTES: u64 = 64 << 20;

/// For the lane; without one, for the checkout that the caller is in.
pub fn run(host: &Host, requester: &Requester, lane: Option<LaneId>, revoke: bool) -> Result<Trusted> {
    let (top, repository) = match lane {
        Some(id) => host.lane(id).map(|lane| (lane.cwd.clone(), repository_of(&lane).to_owned()))?,
        None => checkout_here(requester)?,
    };
    if revoke {
        host.store.write(|tables| tables.revoke_trust(&repository))?;
        return Ok(Trusted { repository, profile: None, trusted: false });
    }
    let profile = Profile::require_in("this checkout", &top, Some(&repository))?;
    grant(host, &repository, &profile.dir)?;
    Ok(Trusted { repository, profile: Some(profile.dir), trusted: true })
}

/// The top of the caller's worktree, and its repository.
pub fn checkout_here(requester: &Requester) -> Result<(PathBuf, PathBuf)> {
    let here = requester.resolve(None)?;
    let checkout = Checkout::around(&Git::find(&requester.env)?, &here)
        .map_err(|error| error.hint("run this inside a git repository or a lane"))?;
    Ok(checkout.map_or((here.clone(), here), |it| (it.path, it.worktrees.main().path)))
}

pub fn repository_of(lane: &Lane) -> &Path {
    lane.source_repo.as_ref().unwrap_or(&lane.cwd)
}

pub fn grant(host: &Host, repository: &Path, profile_dir: &Path) -> Result<()> {
    let digest = digest(profile_dir)?;
    if !host.store.read(|tables| tables.is_trusted(repository, &digest))? {
        host.store.write(|tables| tables.trust(repository, &digest))?;
    }
    Ok(())
}

pub fn is_granted(host: &Host, repository: &Path, profile_dir: &Path) -> Result<bool> {
    let digest = digest(profile_dir)?;
    Ok(host.store.read(|tables| tables.is_trusted(repository, &digest))?)
}

/// Of every file in the folder, since a hook may source any of them. What a tool leaves there by itself is left out.
fn digest(dir: &Path) -> Result<String> {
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
