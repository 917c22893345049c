//! A checkout whose settings are to be read, and one of its env files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ccam_protocol::Environment;

use super::address::Setting;
use super::env_file::EnvFile;
use super::file_kinds::Mode;
use crate::git::Git;
use crate::profile::Profile;

/// A checkout, and what is needed to read it.
pub struct Site<'a> {
    pub top: &'a Path,
    /// Where its ignored files come from.
    pub source: &'a Path,
    /// Absent outside a repository.
    pub git: Option<&'a Git>,
    pub profile: Option<&'a Profile>,
    pub env: &'a Arc<Environment>,
    /// Ignored files that are known to hold settings.
    pub known: &'a [PathBuf],
    /// The lines of `profile.env` and `lane.env` that the project's programs get.
    pub from_profile: &'a [Setting],
    /// The names of lanes' SQL databases, each with the name of the user's that it stands in for.
    pub originals: &'a [(String, String)],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Whereabouts {
    InLane,
    /// One of `ENV_FILES` that the lane is yet to get.
    ToSeed,
    OnlyInSource,
}

pub struct File {
    /// Relative to the checkout.
    pub path: PathBuf,
    pub whereabouts: Whereabouts,
    pub mode: Mode,
    pub content: EnvFile,
    /// The settings of the files beside it, which it is laid over.
    pub inherited: Vec<Setting>,
}
