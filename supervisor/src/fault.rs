//! Checkpoints at which a test can have the daemon die, pause or fail, so that no test depends on timing.
//!
//! - `CCAM_FAULT=kill@3` kills it at the third checkpoint that it passes, and `fail@3` makes that one fail.
//! - `panic@NAME` panics at the first of that name. Each kind takes a number or a name.
//! - `pause@FOLDER` pauses at a checkpoint if that folder holds a file of its name. The file is renamed to `NAME.paused`,
//!   and the daemon goes on once that has been deleted.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use ccam_protocol::{Code, Error};
use nix::sys::signal::{Signal, raise};

use crate::failure::Result;

const PAUSE_STEP: Duration = Duration::from_millis(2);

static FAULT: OnceLock<(String, String)> = OnceLock::new();
static PASSED: AtomicUsize = AtomicUsize::new(0);
static FIRED: AtomicBool = AtomicBool::new(false);

pub fn arm(setting: &str) {
    if let Some((kind, place)) = setting.split_once('@') {
        FAULT.get_or_init(|| (kind.into(), place.into()));
    }
}

pub fn checkpoint(name: &str) -> Result<()> {
    let Some((kind, place)) = FAULT.get() else { return Ok(()) };
    if kind == "pause" {
        pause(&Path::new(place).join(name));
        return Ok(());
    }
    let number = PASSED.fetch_add(1, Relaxed) + 1;
    if (place == name || place.parse() == Ok(number)) && !FIRED.swap(true, Relaxed) {
        let fact = format!("injected fault at {name}");
        tracing::warn!("{fact}");
        if kind == "fail" {
            return Err(Error::new(Code::Io, fact));
        } else if kind == "kill" {
            let _ = raise(Signal::SIGKILL);
        }
        panic!("{fact}");
    }
    Ok(())
}

fn pause(request: &Path) {
    let paused = request.with_added_extension("paused");
    if std::fs::rename(request, &paused).is_ok() {
        while paused.exists() {
            std::thread::sleep(PAUSE_STEP);
        }
    }
}
