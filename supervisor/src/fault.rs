//! Checkpoints at which a test can have the daemon die, to show that it recovers from every step.
//!
//! `CCAM_FAULT=kill@3` kills it at the third checkpoint that it passes. `panic@NAME` panics at the first of that name.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use nix::sys::signal::{Signal, raise};

static FAULT: OnceLock<(String, String)> = OnceLock::new();
static PASSED: AtomicUsize = AtomicUsize::new(0);
static FIRED: AtomicBool = AtomicBool::new(false);

pub fn arm(setting: &str) {
    if let Some((kind, place)) = setting.split_once('@') {
        FAULT.get_or_init(|| (kind.into(), place.into()));
    }
}

pub fn checkpoint(name: &str) {
    let Some((kind, place)) = FAULT.get() else { return };
    let number = PASSED.fetch_add(1, Relaxed) + 1;
    if (place == name || place.parse() == Ok(number)) && !FIRED.swap(true, Relaxed) {
        tracing::warn!("injected fault at {name}");
        if kind == "kill" {
            let _ = raise(Signal::SIGKILL);
        }
        panic!("injected fault at {name}");
    }
}
