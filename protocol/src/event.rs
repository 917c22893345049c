//! What the daemon says apart from replies.

use serde::{Deserialize, Serialize};

use crate::{Hook, Lane, LaneId, StackState};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    LaneUpdate {
        lane: Box<Lane>,
    },
    LaneRemoved {
        lane: LaneId,
    },
    LaneStack {
        lane: LaneId,
        stack: StackState,
    },
    ServiceExit {
        lane: LaneId,
        service: String,
        exit_status: Option<i32>,
    },
    LaneHookOutput {
        lane: LaneId,
        hook: Hook,
        line: String,
    },
    /// The step that an operation has reached.
    Progress {
        lane: LaneId,
        message: String,
    },
    /// What the caller of an operation should hear before its reply. Only that caller gets it.
    Note {
        lane: LaneId,
        message: String,
    },
    /// Sent only after `logs` with `follow`, and to the caller of an `up` that is slow to see its ports.
    Log {
        lane: LaneId,
        service: String,
        line: String,
    },
    /// The counts that `list` with `git` last gave may have changed. It comes once, until they are asked for again.
    GitChanged {},
    /// The reader was too slow, and this many events were dropped.
    Lagged {
        missed: u64,
    },
}

impl Event {
    pub fn lane(&self) -> Option<LaneId> {
        match self {
            Self::LaneUpdate { lane } => Some(lane.id),
            Self::LaneRemoved { lane }
            | Self::LaneStack { lane, .. }
            | Self::ServiceExit { lane, .. }
            | Self::LaneHookOutput { lane, .. }
            | Self::Progress { lane, .. }
            | Self::Note { lane, .. }
            | Self::Log { lane, .. } => Some(*lane),
            Self::GitChanged {} | Self::Lagged { .. } => None,
        }
    }
}
