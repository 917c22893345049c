//! Which spares the daemon's threads are at work on.

use std::collections::HashSet;
use std::sync::Arc;

use ccam_state::SpareId;
use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Spares {
    /// Being built or claimed. Any other that is not ready is left over, and is deleted.
    pub in_use: Mutex<HashSet<SpareId>>,
    /// One is built at a time.
    pub building: Mutex<()>,
    adds: Arc<(Mutex<usize>, Condvar)>,
}

/// An `add` that has yet to get its files. No spare is begun meanwhile: in a burst it would only slow the others.
pub struct Precedence(Arc<(Mutex<usize>, Condvar)>);

impl Spares {
    pub fn give_precedence(&self) -> Precedence {
        *self.adds.0.lock() += 1;
        Precedence(self.adds.clone())
    }

    pub fn await_adds(&self) {
        let (waiting, done) = &*self.adds;
        done.wait_while(&mut waiting.lock(), |adds| *adds > 0);
    }
}

impl Drop for Precedence {
    fn drop(&mut self) {
        let (waiting, done) = &*self.0;
        *waiting.lock() -= 1;
        done.notify_all();
    }
}
