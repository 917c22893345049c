//! The SQLite store. It holds what we allocate or intend, never what can be observed.

mod allocations;
mod columns;
mod data;
mod history;
mod journal;
mod lanes;
mod presences;
mod spares;
mod stages;
mod store;
mod stored_lane;
mod trash;
mod trust;
mod undo;

pub use data::{Address, Database, Engine, Place, Position, RedisNumber, Role, SpentDatabase, Template};
pub use history::{Cursor, History, Ledger, SessionId, Transcript, Usage};
pub use journal::{Entry, Intent, Rewind};
pub use lanes::{Installed, Record, Setup, Written};
pub use spares::{Content, Ready, SpareId};
pub use store::{Store, StoreError, Tables};

pub use stored_lane::StoredLane;
pub use trash::TrashId;
pub use undo::{Summary, UndoState};
