//! Whether a profile may run unasked. Trust is for that exact content, in that one repository. A lane on someone else's
//! commits needs the user's agreement as well, since even a trusted hook runs their code.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Details, Error, Hook, NewLine, Review, Verb, advice};
use ccam_state::{Record, StoredLane};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::{Profile, password};
use crate::failure::{Context, Result};
use crate::host::{Host, label};

const MAX_FILES: usize = 1000;
const MAX_LINES: usize = 10_000;
const MAX_BYTES: u64 = 64 << 20;

/// What becomes of a hook that a verb would run unasked.
pub enum Unasked {
    Absent,
    Skipped { reason: String },
    Runs { profile_dir: PathBuf },
}

pub fn unasked(host: &Host, lane: &StoredLane, hook: Hook) -> Result<Unasked> {
    let Some(dir) = Profile::locate_with(lane, hook) else {
        return Ok(Unasked::Absent);
    };
    Ok(if !lane.cwd.is_dir() {
        Unasked::Skipped { reason: "the lane's folder is missing".into() }
    } else if host.record(lane.id)?.setup.is_foreign {
        Unasked::Skipped { reason: "the lane is on someone else's commits".into() }
    } else if !is_granted(host, repository_of(lane), &dir)? {
        Unasked::Skipped { reason: format!("{} is not trusted", dir.display()) }
    } else {
        Unasked::Runs { profile_dir: dir }
    })
}

pub fn repository_of(lane: &StoredLane) -> &Path {
    lane.source_repo.as_ref().unwrap_or(&lane.cwd)
}

pub fn is_granted(host: &Host, repository: &Path, profile_dir: &Path) -> Result<bool> {
    let digest = digest(profile_dir)?;
    Ok(host.store.read(|tables| tables.is_trusted(repository, &digest))?)
}

pub fn is_granted_in(host: &Host, record: &Record, profile_dir: &Path) -> Result<bool> {
    Ok(!record.setup.is_foreign && is_granted(host, repository_of(&record.lane), profile_dir)?)
}

pub fn grant(host: &Host, repository: &Path, profile_dir: &Path) -> Result<()> {
    let digest = digest(profile_dir)?;
    if !host.store.read(|tables| tables.is_trusted(repository, &digest))? {
        let lines = lines(profile_dir);
        host.store.write(|tables| {
            lines.iter().try_for_each(|(digest, _)| tables.trust_line(repository, digest).map(drop))?;
            tables.trust(repository, &digest)
        })?;
    }
    Ok(())
}

/// What the user would have to agree to before the lane is set up, if anything.
pub fn review(host: &Host, record: &Record) -> Result<Option<Review>> {
    let (lane, is_foreign) = (&record.lane, record.setup.is_foreign);
    let profile = Profile::locate(lane);
    let is_trusted = profile.as_ref().map(|dir| is_granted(host, repository_of(lane), dir)).transpose()?;
    if !is_foreign && is_trusted != Some(false) {
        return Ok(None);
    }
    let known = host.store.read(|tables| tables.trusted_lines(repository_of(lane)))?;
    let lines = profile.as_deref().filter(|_| is_trusted == Some(false)).map(lines).unwrap_or_default();
    Ok(Some(Review {
        lane: lane.id,
        foreign_branch: lane.own_branch.clone().filter(|_| is_foreign),
        digest: profile.as_deref().map(digest).transpose()?,
        untrusted_profile: profile.filter(|_| is_trusted == Some(false)),
        new_lines: lines.into_iter().filter(|(digest, _)| !known.contains(digest)).map(|(_, line)| line).collect(),
    }))
}

/// Every verb that runs a lane's code asks this first.
pub fn check_not_foreign(host: &Host, record: &Record) -> Result<()> {
    let Some(review) = record.setup.is_foreign.then(|| review(host, record)).transpose()?.flatten() else {
        return Ok(());
    };
    Err(Error::new(
        Code::Untrusted,
        format!("{} is on someone else's commits, so none of its code is run", label(&record.lane)),
    )
    .hint(advice!["read them, then agree with ", Verb::Trust.of(record.lane.id)])
    .details(Details::Review(review)))
}

fn files(dir: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    let walk = WalkDir::new(dir).follow_links(true).sort_by_file_name().into_iter();
    walk.filter_entry(|it| it.file_name() != "__pycache__" && it.file_name() != ".DS_Store").flatten()
}

/// Each with its digest. That is of the line as it is shown, so it tells nothing of a password.
fn lines(dir: &Path) -> Vec<(String, NewLine)> {
    let mut lines = Vec::new();
    for entry in files(dir).take(MAX_FILES).filter(|entry| entry.file_type().is_file()) {
        let file = entry.path().strip_prefix(dir).unwrap_or(entry.path()).to_string_lossy().into_owned();
        let text = crate::profile::text::read_text(entry.path())
            .ok()
            .flatten()
            .unwrap_or("(not shown: it is long, or is not text)".into());
        for (line, text) in (1..).zip(text.lines().map(password::hidden)).filter(|(_, text)| !text.trim().is_empty()) {
            let digest = format!("{:.32}", hex::encode(Sha256::digest(format!("{file}\0{text}"))));
            lines.push((digest, NewLine { file: file.clone(), line, text }));
        }
    }
    lines.truncate(MAX_LINES);
    lines
}

/// Of every file in the folder, since a hook may source any of them. What a tool leaves there by itself is left out.
pub fn digest(dir: &Path) -> Result<String> {
    let (mut hasher, mut bytes) = (Sha256::new(), 0);
    for (number, entry) in files(dir).enumerate() {
        let length = if entry.file_type().is_file() { entry.metadata().at("read", entry.path())?.len() } else { 0 };
        bytes += length;
        if number > MAX_FILES || bytes > MAX_BYTES {
            let fact = format!("{} holds more than {MAX_FILES} files or 64 MiB", dir.display());
            return Err(Error::new(Code::BadProfile, fact).hint("keep data elsewhere in the project"));
        }
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(dir).unwrap_or(entry.path());
            hasher.update([name.as_os_str().as_bytes(), b"\0", &length.to_le_bytes()].concat());
            hasher.update(std::fs::read(entry.path()).at("read", entry.path())?);
        }
    }
    Ok(hex::encode(hasher.finalize()))
}

pub fn is_foreign(consequence: &str, record: &Record) -> String {
    let id = record.lane.id;
    format!(
        "{consequence}, since the lane is on someone else's commits; read them, then agree with {}",
        Verb::Trust.of(id)
    )
}

pub fn untrusted(consequence: &str, profile: &Profile, record: &Record) -> String {
    if record.setup.is_foreign {
        return is_foreign(consequence, record);
    }
    let (dir, id) = (profile.dir.display(), record.lane.id);
    format!(
        "{consequence}, since {dir} is new or has changed; read it, then run {}, which trusts it \
             and finishes the set-up",
        Verb::Up.of(id)
    )
}
