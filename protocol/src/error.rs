//! The one shape that every failure has on the wire: the fact, then the way out.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Lane, Preflight, Problem, PurgePreflight, UndoRecord};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code {
    #[serde(rename = "ENOLANE")]
    NoLane,
    #[serde(rename = "EAMBIGUOUS")]
    Ambiguous,
    #[serde(rename = "EEXISTS")]
    Exists,
    #[serde(rename = "EBADSLUG")]
    BadSlug,
    #[serde(rename = "EBADBASE")]
    BadBase,
    #[serde(rename = "EBRANCHBUSY")]
    BranchBusy,
    #[serde(rename = "EGIT")]
    Git,
    #[serde(rename = "ECONFIRM")]
    Confirm,
    #[serde(rename = "ENOTMANAGED")]
    NotManaged,
    #[serde(rename = "EOUTSIDEROOT")]
    OutsideRoot,
    #[serde(rename = "ENOTWORKTREE")]
    NotWorktree,
    #[serde(rename = "ESTALE")]
    Stale,
    #[serde(rename = "EUNPUSHED")]
    Unpushed,
    #[serde(rename = "EBLOCKED")]
    Blocked,
    #[serde(rename = "ENORECORD")]
    NoRecord,
    #[serde(rename = "ENOPROFILE")]
    NoProfile,
    #[serde(rename = "EBADPROFILE")]
    BadProfile,
    #[serde(rename = "ENOHOOK")]
    NoHook,
    #[serde(rename = "EHOOK")]
    Hook,
    #[serde(rename = "ENOLOG")]
    NoLog,
    #[serde(rename = "EPORTBUSY")]
    PortBusy,
    #[serde(rename = "EUNHEALTHY")]
    Unhealthy,
    #[serde(rename = "ESLOTS")]
    Slots,
    #[serde(rename = "EDATA")]
    Data,
    #[serde(rename = "ESHARED")]
    Shared,
    #[serde(rename = "EUNTRUSTED")]
    Untrusted,
    #[serde(rename = "ENOTREADY")]
    NotReady,
    #[serde(rename = "EINTERRUPTED")]
    Interrupted,
    #[serde(rename = "EBUSY")]
    Busy,
    #[serde(rename = "ENOSPACE")]
    NoSpace,
    #[serde(rename = "EIO")]
    Io,
    #[serde(rename = "ESTATE")]
    State,
    #[serde(rename = "ECONFIG")]
    Config,
    #[serde(rename = "EBROKEN")]
    Broken,
    #[serde(rename = "EUSAGE")]
    Usage,
    #[serde(rename = "EPROTOCOL")]
    Protocol,
    #[serde(rename = "ENODAEMON")]
    NoDaemon,
    #[serde(rename = "EINTERNAL")]
    Internal,
}

impl Code {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Usage => 2,
            Self::Confirm
            | Self::NotManaged
            | Self::OutsideRoot
            | Self::NotWorktree
            | Self::Stale
            | Self::Unpushed
            | Self::Untrusted
            | Self::Blocked => 3,
            Self::NoDaemon => 4,
            _ => 1,
        }
    }
}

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
    pub hint: Option<String>,
    pub details: Option<Box<Details>>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, details: None }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn details(self, details: Details) -> Self {
        Self { details: Some(Box::new(details)), ..self }
    }
}
