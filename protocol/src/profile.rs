//! What `profile init` and `profile check` report, and what the user is shown of a profile before trusting it.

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
    /// The keys that name a database on another machine, which lanes cannot reach unless `SHARED` lists them.
    pub remote_keys: Vec<String>,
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
    /// What a trial has shown, in words. Empty without one.
    pub proven: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    /// Otherwise it is a warning, and the profile may well work.
    pub error: bool,
    /// Inside the profile's folder. Absent if the problem is with the whole profile.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
    /// Set by a trial, as the next two are.
    pub kind: Option<ProblemKind>,
    pub fix: Option<String>,
    /// The end of the log that explains it.
    pub log: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// A hook failed, or the stack did not come up.
    Failed,
    NotServing,
    NotMigrated,
    SharedPort,
    SharedDatabase,
    SharedFile,
    UsesSource,
    SourceChanged,
    /// The set-up leaves changes that git shows.
    LaneDirty,
    Other,
}

/// What stands between a lane and its set-up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub lane: crate::LaneId,
    /// Set if its commits are someone else's.
    pub foreign_branch: Option<String>,
    pub untrusted_profile: Option<PathBuf>,
    /// Of the profile's content, for the `expect` of `trust`.
    pub digest: Option<String>,
    /// The profile's lines that were in no trusted version, with stars for passwords.
    pub new_lines: Vec<NewLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewLine {
    pub file: String,
    pub line: u32,
    pub text: String,
}
