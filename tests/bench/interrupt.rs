//! Turns Ctrl-C into a panic at the next command or wait, so that cleaning up still happens.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static ARRIVED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn catch() {
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&ARRIVED)).unwrap();
    }
}

pub fn arrived() -> bool {
    ARRIVED.load(Ordering::Relaxed)
}

pub fn check() {
    assert!(!arrived(), "interrupted");
}
