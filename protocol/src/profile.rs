//! What `profile init` and `profile check` report.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Notice;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProfileAction {
    Init,
    Check,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProfileMade {
    pub dir: PathBuf,
    /// Nothing was recognised, so the files hold only comments to fill in.
    pub skeleton: bool,
    pub files: Vec<String>,
    pub inferred: Vec<Inference>,
    pub notices: Vec<Notice>,
    /// The command to run next.
    pub next: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inference {
    pub fact: String,
    /// A file of the project.
    pub from: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProfileChecked {
    pub dir: PathBuf,
    pub trusted: bool,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    /// Otherwise it is a warning, and the profile may well work.
    pub error: bool,
    /// Inside the profile's folder. Absent if the problem is with the whole profile.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
}
