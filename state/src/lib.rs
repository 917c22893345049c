//! The SQLite store. It holds what we allocate or intend, never what can be observed.

mod allocations;
mod columns;
mod data;
mod footing;
mod history;
mod journal;
mod lanes;
mod merges;
mod presences;
mod spares;
mod stages;
mod store;
mod stored_lane;
mod test_results;
mod trash;
mod trust;
mod undo;

pub use data::{Address, Database, Engine, Place, Position, RedisNumber, Role, SpentDatabase, Template};
pub use footing::{Footing, FormerFooting};
pub use history::{Cursor, History, Ledger, SessionId, Transcript, Usage};
pub use journal::{Entry, Intent, Rewind, Syncing, Taking, Trees};
pub use lanes::{Installed, Record, Setup, Written};
pub use merges::{Landing, PendingMerge};
pub use spares::{Content, Ready, SpareId};
pub use store::{Store, StoreError, Tables};
pub use test_results::TestResult;

pub use stored_lane::StoredLane;
pub use trash::TrashId;
pub use undo::{Effect, Summary, UndoState};
