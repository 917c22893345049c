//! `LANES_ROOT`: one installation, and where its parts lie.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::{Code, Environment, Error};

/// A real path, so that every spelling of one root leads to one daemon.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root(PathBuf);

impl Root {
    pub fn locate(env: &Environment) -> Result<Self, Error> {
        let variable = |name: &str| variable(env, name).map(Path::new);
        let bad = |problem: &str| Error::new(Code::Config, problem).hint("set LANES_ROOT to an absolute path");
        let named = variable(ROOT).unwrap_or(Path::new("~/ccam-lanes"));
        let path = match named.strip_prefix("~") {
            Ok(rest) => variable("HOME").ok_or_else(|| bad("HOME is not set, so lanes have no place"))?.join(rest),
            Err(_) => std::path::absolute(named).map_err(|cause| bad(&format!("cannot locate LANES_ROOT: {cause}")))?,
        };
        let real = Self::real_path(&path);
        real.to_str().ok_or_else(|| bad("LANES_ROOT is not valid UTF-8"))?;
        Ok(Self(real))
    }

    /// Resolves links in as much of `path` as exists.
    pub fn real_path(path: &Path) -> PathBuf {
        let resolve = |part: &Path| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?));
        path.ancestors().find_map(resolve).unwrap_or_else(|| path.into()).components().collect()
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Tells this root from others wherever they share a namespace: refs, process marks, unit names.
    pub fn tag(&self) -> String {
        format!("{:.12}", hex::encode(Sha256::digest(self.0.as_os_str().as_bytes())))
    }

    /// The start of `CCAM_MARK` in every process that this root's hooks start.
    pub fn mark_prefix(&self) -> String {
        format!("{}:", self.tag())
    }

    pub fn config_file(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.0.join(".state")
    }

    pub fn daemon_log(&self) -> PathBuf {
        self.state_dir().join("ccamd.log")
    }

    /// The running daemon holds an exclusive `flock` on this file until it has exited.
    pub fn daemon_lock(&self) -> PathBuf {
        self.state_dir().join("ccamd.lock")
    }
}

pub const ROOT: &str = "LANES_ROOT";

/// An empty variable is as good as unset.
pub fn variable<'a>(env: &'a Environment, name: &str) -> Option<&'a OsStr> {
    env.get(OsStr::new(name)).map(AsRef::as_ref).filter(|value: &&OsStr| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;

    use super::*;
    use crate::settings::{MAX_SOCKET_PATH, Settings};

    fn root(path: impl AsRef<OsStr>) -> Root {
        Root::locate(&[(ROOT.into(), path.as_ref().into()), ("HOME".into(), "/nowhere".into())].into()).unwrap()
    }

    #[test]
    fn every_spelling_of_a_root_is_the_same_root() {
        let dir = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(dir.path(), dir.path().join("link")).unwrap();
        assert_eq!(root(dir.path().join("link/new/")).tag(), root(dir.path().join("new")).tag());
        assert_eq!(root("~/lanes").path(), Path::new("/nowhere/lanes"));
    }

    #[test]
    fn the_default_socket_fits_however_long_the_root() {
        let root = root(format!("/{}", "x".repeat(200)));
        let socket = root.socket(&Settings::load(&root, &Environment::new()).unwrap()).unwrap();
        assert!(socket.as_os_str().len() <= MAX_SOCKET_PATH);
    }
}
