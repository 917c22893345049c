//! What `ccamd` and its clients agree on: where the socket is, and what is said on it.
//!
//! The same types travel as bincode and as JSON. Bincode does not describe itself, so no type here may use serde's
//! `flatten`, `tag`, `untagged` or `skip`; [`json`] gives the flat shapes that scripts see.

mod advice;
mod agent;
pub mod ask;
mod batch;
mod code;
mod doctor;
mod error;
mod event;
mod ids;
pub mod json;
mod lane;
mod notice;
mod preflight;
mod profile;
mod reply;
pub mod request;
mod root;
mod runtime;
pub mod settings;
mod spool;
pub mod wire;
pub mod words;
mod work;

pub use advice::{Advice, Step, Verb};
pub use agent::*;
pub use batch::{Ending, Outcome, Outcomes, Proposal, Proposed};
pub use code::Code;
pub use doctor::{Check, Verdict};
pub use error::{Details, Error};
pub use event::Event;
pub use ids::{BadSlug, LaneId, Slug, UndoId};
pub use lane::{GitCounts, Holdings, Kind, Lane, Listed, LiveAgent, Ports, StackState, Status, repository_name};
pub use notice::Notice;
pub use preflight::{Action, Blocker, Counts, Finding, Force, Preflight, Samples, Warning};
pub use profile::{Inference, NewLine, Problem, ProblemKind, ProfileAction, ProfileChecked, ProfileMade, Review};
pub use reply::*;
pub use request::{Call, Caller, Environment, Request};
pub use root::Root;
pub use runtime::{Hook, LastError, Owner, PortReport, Runtime, ServiceReport, UndeclaredPort};
pub use spool::Spool;
pub use work::{Conflict, Diff, Progress, Tests, WorkState};

/// Seconds since the Unix epoch.
pub type Timestamp = i64;
