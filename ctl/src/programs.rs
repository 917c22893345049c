//! Where our two programs are installed.

use std::path::PathBuf;

use ccam_protocol::{Code, Error};

use crate::result::Result;

pub fn daemon() -> Result<PathBuf> {
    installed("ccamd")
}

/// The program beside this one, else the one on PATH. A link to it is kept, since an upgrade may move its target.
pub fn installed(name: &str) -> Result<PathBuf> {
    let beside = std::env::current_exe().map(|us| us.with_file_name(name)).ok().filter(|path| path.is_file());
    let on_path = which::which(name).ok();
    let is_the_same = |path: &PathBuf| beside.is_none() || path.canonicalize().ok() == beside;
    on_path.filter(is_the_same).or(beside).ok_or_else(|| {
        Error::new(Code::NoDaemon, format!("cannot find {name}"))
            .hint("install ccamd and ccamctl in one folder, or on PATH")
    })
}
