//! Which spares the daemon's threads are at work on.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, mpsc};

use ccam_state::SpareId;
use parking_lot::{Condvar, Mutex};

use crate::process::Interrupt;

#[derive(Default)]
pub struct Spares {
    /// Being built or claimed. Any other that is not ready is left over, and is deleted.
    pub in_use: Mutex<HashSet<SpareId>>,
    /// One is built at a time.
    pub building: Mutex<()>,
    /// The install that is running in the background, for each repository.
    pub installing: Mutex<HashMap<PathBuf, Arc<Installing>>>,
    /// The keys for which a lane is getting its packages.
    pub wanted_installs: Mutex<HashSet<String>>,
    /// One install is copied at a time.
    pub copier: Mutex<()>,
    pub copying: Mutex<Option<Arc<Copying>>>,
    adds: Arc<(Mutex<usize>, Condvar)>,
}

pub struct Installing {
    /// Known once the files are checked out.
    pub key: OnceLock<String>,
    pub interrupt: Interrupt,
    /// Those who wait for it get its output. Their channels close when it ends.
    pub listeners: Mutex<Vec<mpsc::Sender<String>>>,
}

/// A spare install that is being copied, and that one lane may take over.
pub struct Copying {
    pub key: String,
    pub is_wanted: AtomicBool,
    /// Locked while the copy goes on. If it was cut short for a lane: the spare, and how many entries it has.
    pub left: Mutex<Option<(SpareId, usize)>>,
}

/// A new lane that has yet to get its files or to serve a page. No spare is begun meanwhile, since it would slow that lane.
pub struct Precedence(Arc<(Mutex<usize>, Condvar)>);

impl Spares {
    pub fn give_precedence(&self) -> Precedence {
        *self.adds.0.lock() += 1;
        Precedence(self.adds.clone())
    }

    pub fn interrupt_installs(&self) {
        self.installing.lock().values().for_each(|installing| installing.interrupt.raise());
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
