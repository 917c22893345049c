//! What coding agents are doing in the lanes, and what they have done.
//!
//! A hook's report passes two steps, each fed by a spool and each safe to repeat. [`ingest`] binds it to a lane and
//! updates the lane's status, in `lanes.db`. [`archive`] then adds it to `history.db`. Only the first is ever awaited
//! by `list` or by a reset, so nothing that keeps the history busy can delay them.

pub mod archive;
pub mod blocker;
pub mod ingest;
mod presence;
mod question;
pub mod runs;
pub mod status;
mod transcripts;
pub mod watch;

use ccam_protocol::{LaneId, Report};
pub use presence::Presence;

/// A report, and the lane that it belongs to.
type Bound = (LaneId, Report);
