//! The verbs, one file each. They are plain blocking code, and know nothing of actors or sockets.
//!
//! Those in [`Op`] change a lane, and run one at a time for it. The rest only read, or write one row.

pub mod add;
pub mod adopt;
pub mod daemon;
pub mod diff;
pub mod discard;
pub mod doctor;
pub mod down;
pub mod env;
pub mod forget;
pub mod gc;
pub mod hook;
pub mod list;
pub mod logs;
pub mod merge;
pub mod preflight;
pub mod profile;
pub mod purge;
pub mod recover;
pub mod remove;
pub mod repair;
pub mod reset;
pub mod run;
pub mod sessions;
pub mod set;
pub mod show;
pub mod sync;
mod table;
pub mod test;
pub mod trial;
pub mod trust;
pub mod undo;
pub mod undo_take;
pub mod up;
pub mod vacuum;

pub use table::{Op, Policy, Verb, WhenStopped};
