//! Installers write the checkout's path into scripts, links and lists. This finds those places once, and puts them right
//! in each copy.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ccam_protocol::{Code, Error};
use memchr::memmem;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::copy::{Entry, Kind};
use crate::failure::{Context, Result};
use crate::git::to_path;

/// Installers write a longer path in another way, since the kernel would cut a script's first line.
const LONGEST_PATH: usize = 200;

/// Paths are relative to the checkout.
#[derive(Default, Serialize, Deserialize)]
pub struct Mentions {
    /// The name of the workshop's folder. Lanes lie beside it, so nothing else in a path differs.
    folder: String,
    /// The files and links that hold that name.
    paths: Vec<PathBuf>,
    /// Python's lists of installed files that have the digest of one of those.
    records: Vec<PathBuf>,
    /// What links lead to outside the checkout, such as a venv's Python.
    outside: Vec<PathBuf>,
}

fn unmovable(path: &Path, what: &str) -> Error {
    Error::new(Code::Hook, format!("{} {what}", path.display()))
}

impl Mentions {
    /// `name` is the workshop's slug, with which its host and its `folder` start.
    pub fn find(top: &Path, entries: &[Entry], name: &str, folder: &str) -> Result<Self> {
        let mut found = Self { folder: folder.into(), ..Self::default() };
        let (finder, mut digests) = (memmem::Finder::new(name), Vec::new());
        for Entry { path, kind } in entries {
            if finder.find(path.as_os_str().as_bytes()).is_some() {
                return Err(unmovable(path, "is named after the lane"));
            }
            // Python corrects the path in a compiled module as it loads it.
            if *kind == Kind::Folder || path.extension().is_some_and(|ending| ending == "pyc") {
                continue;
            }
            let content = read(&top.join(path))?;
            let places: Vec<_> = finder.find_iter(&content).collect();
            if places.is_empty() {
                let is_outside = *kind == Kind::Link && to_path(&content).is_absolute() && to_path(&content).exists();
                found.outside.extend(is_outside.then(|| to_path(&content).into()));
            } else if content.contains(&0) {
                return Err(unmovable(path, "is a binary file that holds the checkout's path"));
            } else if places.iter().any(|place| !content[*place..].starts_with(folder.as_bytes())) {
                return Err(unmovable(path, "holds the lane's name or host"));
            } else {
                found.paths.push(path.clone());
                digests.push(as_recorded(&content));
            }
        }
        for Entry { path, .. } in entries.iter().filter(|it| it.kind == Kind::File && it.path.ends_with("RECORD")) {
            let list = read(&top.join(path))?;
            let lists_one = digests.iter().any(|digest| memmem::find(&list, digest.as_bytes()).is_some());
            found.records.extend(lists_one.then(|| path.clone()));
        }
        Ok(found)
    }

    /// Each kind of file has its own way to quote, so only a name that needs none can be put in.
    pub fn can_move_to(&self, lane: &Path) -> bool {
        let is_plain = lane_name(lane).iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte));
        self.paths.is_empty() || is_plain && lane.as_os_str().len() <= LONGEST_PATH
    }

    pub fn has_broken_link(&self) -> bool {
        self.outside.iter().any(|target| !target.exists())
    }

    /// In the copy at `top`, which is about to become part of `lane`.
    pub fn move_to(&self, top: &Path, lane: &Path) -> Result<()> {
        let mut digests = Vec::new();
        for path in self.paths.iter().map(|path| top.join(path)) {
            let before = read(&path)?;
            let after = replaced(&before, self.folder.as_bytes(), lane_name(lane));
            rewrite(&path, &after).at("write", &path)?;
            digests.extend((!self.records.is_empty()).then(|| (as_recorded(&before), as_recorded(&after))));
        }
        for path in self.records.iter().map(|path| top.join(path)) {
            let update = |list: Vec<u8>, (old, new): &(String, String)| replaced(&list, old.as_bytes(), new.as_bytes());
            rewrite(&path, &digests.iter().fold(read(&path)?, update)).at("write", &path)?;
        }
        Ok(())
    }
}

fn lane_name(lane: &Path) -> &[u8] {
    lane.file_name().unwrap_or_default().as_bytes()
}

/// A file's content, or a link's target.
fn read(path: &Path) -> Result<Vec<u8>> {
    path.read_link().map(|target| target.as_os_str().as_bytes().into()).or_else(|_| fs::read(path)).at("read", path)
}

/// It is made anew, since it may be read-only.
fn rewrite(path: &Path, content: &[u8]) -> std::io::Result<()> {
    let found = path.symlink_metadata()?;
    fs::remove_file(path)?;
    if found.is_symlink() {
        return symlink(to_path(content), path);
    }
    let mut file = fs::File::options().write(true).create_new(true).mode(found.permissions().mode()).open(path)?;
    std::io::Write::write_all(&mut file, content)?;
    file.set_permissions(found.permissions())
}

fn as_recorded(content: &[u8]) -> String {
    format!("sha256={},{}", BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(content)), content.len())
}

fn replaced(content: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut result, mut done) = (Vec::new(), 0);
    for place in memmem::find_iter(content, old) {
        result.extend([&content[done..place], new].concat());
        done = place + old.len();
    }
    result.extend(&content[done..]);
    result
}
