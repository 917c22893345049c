//! The one shape that every failure has on the wire: the fact, then the way out.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::code::Code;
use crate::{
    Advice, BadSlug, Ending, Lane, LaneId, Notice, Outcome, Preflight, Problem, Proposal, PurgePreflight, Slug,
    UndoRecord,
};

/// Facts for a program to act on, and for `ccamctl` to show under the message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Details {
    /// The counts on which a destructive verb was refused.
    Preflight(Box<Preflight>),
    Purge(PurgePreflight),
    /// The lanes that a name could mean.
    Lanes {
        lanes: Vec<Lane>,
    },
    /// The undo records to choose from, or that `gc --all` would drop.
    Records {
        records: Vec<UndoRecord>,
    },
    /// All that is wrong with a profile.
    Problems {
        problems: Vec<Problem>,
    },
    /// The files that conflict.
    Conflict {
        files: Vec<String>,
    },
    /// What is to be confirmed for several lanes.
    Proposal(Proposal),
    /// How a verb ended for each of several lanes.
    Outcomes {
        lanes: Vec<Outcome>,
    },
    /// What the user is asked to trust.
    Review(crate::Review),
    /// All that `doctor` found.
    Checks {
        checks: Vec<crate::Check>,
    },
    /// The end of the log that explains the failure.
    Log {
        log: PathBuf,
        lines: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub hint: Option<Advice>,
    pub details: Option<Box<Details>>,
    /// What the verb had to say before it failed.
    pub notices: Vec<Notice>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, details: None, notices: Vec::new() }
    }

    pub fn hint(self, hint: impl Into<Advice>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// The fact and the way out on one line, for a warning.
    pub fn in_one_line(&self) -> String {
        self.hint.iter().fold(self.message.clone(), |fact, hint| format!("{fact}; {hint}"))
    }

    /// For one of several lanes.
    pub fn as_outcome(&self, lane: LaneId, slug: &Slug) -> Outcome {
        let hint = self.hint.as_ref().map(Advice::to_string);
        let outcome =
            Outcome { code: Some(self.code), hint, ..Outcome::new(lane, slug, Ending::Failed, &self.message) };
        match self.details.as_deref() {
            Some(Details::Conflict { files }) => Outcome { files: files.clone(), ..outcome },
            Some(Details::Log { lines, .. }) => Outcome { lines: lines.clone(), ..outcome },
            _ => outcome,
        }
    }

    pub fn details(self, details: Details) -> Self {
        Self { details: Some(Box::new(details)), ..self }
    }
}

impl From<BadSlug> for Error {
    fn from(bad: BadSlug) -> Self {
        Self::new(Code::BadSlug, bad.to_string()).hint(format!("try --slug {}", Slug::from_title(&bad.0)))
    }
}
