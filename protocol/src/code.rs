//! The code of each kind of failure, and the exit status that goes with it.

use serde::{Deserialize, Serialize};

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
    #[serde(rename = "ECONFLICT")]
    Conflict,
    #[serde(rename = "ETESTS")]
    Tests,
    /// A guard refused some of several lanes, and the verb was done for the others.
    #[serde(rename = "EPARTIAL")]
    Partial,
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
