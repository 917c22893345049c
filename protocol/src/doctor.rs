//! What `doctor` finds.

use serde::{Deserialize, Serialize};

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

    pub fn found(name: &str, verdict: Verdict, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { name: name.into(), verdict, message: message.into(), fix: Some(fix.into()) }
    }

    pub fn broken(name: &str, error: crate::Error) -> Self {
        Self { name: name.into(), verdict: Verdict::Broken, message: error.message, fix: error.hint }
    }

    /// The checks, or an error that carries them if any found something broken.
    pub fn conclude(checks: Vec<Self>) -> Result<crate::Reply, crate::Error> {
        let mut broken: Vec<_> =
            checks.iter().filter(|it| it.verdict == Verdict::Broken).map(|it| it.name.as_str()).collect();
        broken.dedup();
        if broken.is_empty() {
            return Ok(crate::Reply::Doctor(checks));
        }
        let error = crate::Error::new(crate::Code::Broken, format!("broken: {}", broken.join(", ")));
        Err(error.hint("each finding gives its fix").details(crate::Details::Checks { checks }))
    }
}
