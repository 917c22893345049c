//! Starting, recognising and ending processes. The daemon's only per-platform and only `unsafe` code.
//!
//! Every hook run and every service has a keeper: a small detached process that logs its output, records how it
//! ended and holds its orphans. The records in a lane's run directory are all the state there is, so a restarted
//! daemon knows what the last one did. A signal is only ever sent through a verified [`Identity`].

mod background;
mod daemon;
mod ending;
pub mod entry;
mod exit;
mod hook;
mod identity;
mod interrupt;
mod keeper;
mod log;
mod mark;
mod pipe;
pub mod port_owners;
mod ports;
mod readiness;
mod record;
mod run;
mod shared_servers;
mod stack;
mod table;
#[cfg(test)]
mod tests;
mod usage;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
mod sys;

pub use background::{at_low_priority, each_time_readable, is_low_priority_starved};
pub use daemon::{
    bound_memory_pools, detach, other_umask, raise_descriptor_limit, release_free_memory, umask, use_umask_of,
};
pub use ending::end_trees;
pub use entry::Connection;
pub use exit::Exit;
pub use hook::HookEnd;
pub use identity::Identity;
pub use interrupt::Interrupt;
pub use keeper::{HookRun, keep_if_asked};
pub use log::LOG_CAP;
pub use ports::{FIRST_PICKED_PORT, Listener, Listening, forwards_for_containers, is_served_natively, occupant};
pub use readiness::Readiness;
pub use run::{Limits, ask, find, run, run_within};
pub use stack::{Look, Service, Stack};
pub use sys::{Changes, FolderWatch, flush_disk, is_open_for_writing, mounts_inside, replace_file};
pub use table::{Occupant, processes_inside, processes_with};
