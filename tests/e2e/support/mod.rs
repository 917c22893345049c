//! What the tests share.

mod needs;
mod outcome;
mod script;
mod snapshot;
mod wait;
mod world;

pub use needs::{is_met_or_left_out, is_root_or_left_out};
pub use outcome::Outcome;
pub use script::Script;
pub use snapshot::{counts, set_mode};
pub use wait::{eventually, http_get, is_alive, is_listening};
pub use world::{SERVE, World, read, write};
