//! What the tests share.

mod agent;
mod background;
mod disk;
mod merging;
mod needs;
mod outcome;
mod pause;
mod script;
mod servers;
mod snapshot;
mod stack;
mod wait;
mod world;

pub use agent::{Agent, append_lines, feed, message, settings, tokens};
pub use background::Background;
pub use merging::{SUITE, results};
pub use needs::{is_inside_namespace, is_installed_or_left_out, is_met_or_left_out, is_root_or_left_out, seeds};
pub use outcome::Outcome;
pub use pause::Pause;
pub use script::Script;
pub use servers::{Mysql, PASSWORD, Postgres, Redis};
pub use snapshot::{Snapshot, assert_blocked, counts, set_mode};
pub use stack::{GATE, assert_mentions, write_script};
#[cfg(target_os = "linux")]
pub use wait::proc_status;
pub use wait::{eventually, http_get, is_alive, is_listening};
pub use world::{SERVE, World, read, write};
