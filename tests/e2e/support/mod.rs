//! What the tests share.

mod outcome;
mod wait;
mod world;

pub use outcome::Outcome;
pub use wait::{eventually, http_get, is_alive, is_listening};
pub use world::{SERVE, World, read, write};
