//! Works out how a project installs and starts, and drafts a profile for it. Nothing here writes or runs anything.
//!
//! What is known of each language and framework is in `stacks.toml`.

mod apps;
mod boot;
mod command;
mod compose;
mod data;
mod declared;
mod detect;
mod draft;
mod own_word;
mod package;
mod place;
mod procfile;
mod project;
mod python;
mod script;
mod service;
mod setup;
mod sign;
mod table;
mod wiring;

pub use data::note_servers;
pub use detect::{Preset, detect};
pub use project::Project;
