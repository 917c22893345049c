//! What `doctor` finds.

use serde::{Deserialize, Serialize};

use crate::Advice;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Ok,
    /// An optional part that is not set up.
    Absent,
    Warning,
    Broken,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub verdict: Verdict,
    pub message: String,
    pub fix: Option<String>,
}

impl Check {
    pub fn ok(name: &str, message: impl Into<String>) -> Self {
        Self { name: name.into(), verdict: Verdict::Ok, message: message.into(), fix: None }
    }

    pub fn found(name: &str, verdict: Verdict, message: impl Into<String>, fix: impl Into<Advice>) -> Self {
        Self { name: name.into(), verdict, message: message.into(), fix: Some(fix.into().to_string()) }
    }
}
