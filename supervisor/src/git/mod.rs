//! Everything that we ask of git. [`Git`] is the only way to run it.

pub mod base;
pub mod checkout;
mod config;
pub mod index;
pub mod index_file;
mod objects_apart;
pub mod paths;
pub mod pull_request;
pub mod refs;
pub mod remote;
pub mod replay;
mod repository;
mod runner;
pub mod size;
pub mod standing;
pub mod submodules;
pub mod trees;
pub mod unpushed;
pub mod worktrees;

pub use config::Config;
pub use objects_apart::ObjectsApart;
pub use repository::Location;
pub use runner::{Client, Git, WORKS_FOR, fields, to_path, with_nuls};
