//! A lane that needs the install which is running in the background waits for it, and does not start a second.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::Key;
use crate::host::Host;
use crate::process::{self, Interrupt};

const POLL: Duration = Duration::from_millis(20);
/// A priority cannot be raised again, so on a machine that stays busy the lane does better to install by itself.
const BETWEEN_PROBES: Duration = Duration::from_secs(1);
const STARVED_PROBES: u32 = 5;

pub enum Waited<'a> {
    Began,
    Line(&'a str),
}

pub fn wait(host: &Host, git_dir: &Path, key: &Key, interrupt: &Interrupt, tell: &dyn Fn(Waited)) {
    let (sender, lines) = mpsc::channel();
    let installing = {
        let running = host.spares.installing.lock();
        let Some(installing) = running.get(git_dir) else { return };
        installing.listeners.lock().push(sender);
        installing.clone()
    };
    let may_fit = || installing.key.get().is_none_or(|exact| *exact == key.exact);
    if may_fit() {
        tell(Waited::Began);
    }
    let (mut probed, mut starved) = (Instant::now(), 0);
    while may_fit() && !interrupt.is_raised() && starved < STARVED_PROBES {
        match lines.recv_timeout(POLL) {
            Ok(line) => tell(Waited::Line(&line)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if probed.elapsed() > BETWEEN_PROBES {
            starved = if process::is_low_priority_starved() { starved + 1 } else { 0 };
            probed = Instant::now();
        }
    }
}
