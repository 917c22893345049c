//! A project's `.ccam/profile/`: its settings and its hooks.

pub mod check;
pub mod dotenv;
mod inputs;
mod keys;
pub mod lane_env;
pub mod password;
mod text;
pub mod trust;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error, Hook, Verb, advice};
use ccam_state::StoredLane;
use text::bad_line;

use crate::failure::Result;
use crate::host::label;

pub use text::{pattern, read_text};

pub use keys::{Keys, PortSpec, Server, port_variable};

/// The folder of ours at the top of a project.
pub const TOP: &str = ".ccam";
pub const FOLDER: &str = ".ccam/profile";

/// What the name of an env file's committed model ends in.
pub const EXAMPLE_ENDINGS: [&str; 4] = ["example", "sample", "template", "dist"];

pub type Variables = BTreeMap<String, String>;

pub struct Profile {
    pub dir: PathBuf,
    pub keys: Keys,
}

pub fn places<'a>(top: &'a Path, source: Option<&'a Path>) -> impl Iterator<Item = PathBuf> {
    std::iter::once(top).chain(source.filter(|source| *source != top)).map(|top| top.join(FOLDER))
}

impl Profile {
    /// The lane's own, else its source repository's.
    pub fn locate(lane: &StoredLane) -> Option<PathBuf> {
        places(&lane.cwd, lane.source_repo.as_deref()).find(|dir| dir.is_dir())
    }

    /// Reads nothing, so a broken profile that lacks the hook is no error.
    pub fn locate_with(lane: &StoredLane, hook: Hook) -> Option<PathBuf> {
        Self::locate(lane).filter(|dir| dir.join(format!("{hook}.sh")).exists())
    }

    pub fn find(lane: &StoredLane) -> Result<Option<Self>> {
        Self::locate(lane).map(Self::read).transpose()
    }

    pub fn require(lane: &StoredLane) -> Result<Self> {
        Self::require_in(&label(lane), &lane.cwd, lane.source_repo.as_deref())
    }

    pub fn require_in(what: &str, top: &Path, source: Option<&Path>) -> Result<Self> {
        Self::read(Self::folder_in(what, top, source)?)
    }

    pub fn folder_in(what: &str, top: &Path, source: Option<&Path>) -> Result<PathBuf> {
        places(top, source).find(|dir| dir.is_dir()).ok_or_else(|| {
            let places: Vec<_> = places(top, source).map(|dir| dir.display().to_string()).collect();
            Error::new(Code::NoProfile, format!("{what} has no profile: looked in {}", places.join(" and ")))
                .hint(advice!["run ", Verb::ProfileInit, " in the repository"])
        })
    }

    pub fn read(dir: PathBuf) -> Result<Self> {
        let keys = Keys::from_assignments(&dir.join("profile.env"), read_assignments(&dir.join("profile.env"))?)?;
        Ok(Self { dir, keys })
    }

    /// For `profile check`, which reports the mistakes itself.
    pub fn read_despite_mistakes(dir: PathBuf) -> Self {
        let text = read_text(&dir.join("profile.env")).ok().flatten().unwrap_or_default();
        Self { keys: Keys::despite_mistakes(dotenv::parse(&text).into_iter().flatten().collect()).0, dir }
    }

    pub fn script(&self, hook: Hook) -> Option<PathBuf> {
        Some(self.dir.join(format!("{hook}.sh"))).filter(|script| script.is_file())
    }

    /// A library's profile only installs and tests.
    pub fn has_stack(&self) -> bool {
        self.script(Hook::Boot).is_some() || !self.keys.ports.is_empty()
    }

    pub fn require_script(&self, hook: Hook) -> Result<PathBuf> {
        self.script(hook).ok_or_else(|| {
            let example = if hook == Hook::Boot { ", with a line such as: harness_spawn web npm run dev" } else { "" };
            Error::new(Code::NoHook, format!("{} has no {hook}.sh", self.dir.display()))
                .hint(format!("write it{example}"))
        })
    }
}

/// A missing file reads as an empty one.
fn read_assignments(file: &Path) -> Result<Vec<dotenv::Assignment>> {
    let text = read_text(file)?.unwrap_or_default();
    dotenv::parse(&text)
        .into_iter()
        .map(|found| found.map_err(|(line, problem)| bad_line(file, line, problem)))
        .collect()
}
