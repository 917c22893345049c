//! What coding agents are doing in the lanes, and what they have done.
//!
//! A hook's report passes two steps, each fed by a spool and each safe to repeat. [`ingest`] binds it to a lane and
//! updates the lane's status, in `lanes.db`. [`archive`] then adds it to `history.db`. Only the first is ever awaited
//! by `list` or by a reset, so nothing that keeps the history busy can delay them.

pub mod archive;
pub mod ingest;
mod presence;
mod question;
pub mod status;
mod transcripts;
pub mod watch;

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use ccam_protocol::{LaneId, Report, Root, Spool};
use ccam_state::History;
use parking_lot::Mutex;
pub use presence::Presence;

/// A report, and the lane that it belongs to.
type Bound = (LaneId, Report);

pub struct Agents {
    from_hooks: Spool,
    to_archive: Spool,
    /// Held while reports are ingested. True once that has succeeded, until it fails.
    ingested: Mutex<bool>,
    /// Opened on first use, since that reads all of it.
    history: Mutex<Option<History>>,
    history_is_sound: OnceLock<()>,
    /// A purge or a vacuum holds the history.
    in_upkeep: AtomicBool,
}

impl Agents {
    pub fn new(root: &Root) -> Self {
        Self {
            from_hooks: Spool::of_hooks(root),
            to_archive: Spool::at(root.state_dir().join("history.spool")),
            ingested: Mutex::new(false),
            history: Mutex::default(),
            history_is_sound: OnceLock::new(),
            in_upkeep: AtomicBool::new(false),
        }
    }
}
