//! The spools and locks through which agents' reports pass.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use ccam_protocol::{Root, Spool};
use ccam_state::History;
use parking_lot::Mutex;

pub struct Agents {
    pub from_hooks: Spool,
    pub to_archive: Spool,
    /// Held while reports are ingested. True once that has succeeded, until it fails.
    pub ingested: Mutex<bool>,
    /// Opened on first use, since that reads all of it.
    pub history: Mutex<Option<History>>,
    pub history_is_sound: OnceLock<()>,
    /// A purge or a vacuum holds the history.
    pub in_upkeep: AtomicBool,
}

impl Agents {
    pub fn new(root: &Root) -> Self {
        Self {
            from_hooks: Spool::of_hooks(root),
            to_archive: Spool::at(root.state_dir().join("history.spool")),
            ingested: Mutex::new(false),
            history: Mutex::default(),
            history_is_sound: OnceLock::new(),
            in_upkeep: AtomicBool::new(false),
        }
    }
}
