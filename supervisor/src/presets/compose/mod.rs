//! Docker Compose, with each lane as a project of its own.

mod file;
pub mod hooks;
mod lane_file;

pub use file::{Compose, find};
