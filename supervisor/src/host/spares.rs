//! Which spares the daemon's threads are at work on.

use std::collections::HashSet;

use ccam_state::SpareId;
use parking_lot::Mutex;

#[derive(Default)]
pub struct Spares {
    /// Being built or claimed. Any other that is not ready is left over, and is deleted.
    pub in_use: Mutex<HashSet<SpareId>>,
    /// One is built at a time.
    pub building: Mutex<()>,
}
