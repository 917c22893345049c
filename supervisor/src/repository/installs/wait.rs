//! A lane that needs the install which is running in the background waits for it, and does not start a second.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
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
    let is_wanted = || may_fit() && !interrupt.is_raised();
    follow(&lines, tell, &is_wanted, BETWEEN_PROBES, &mut process::is_low_priority_starved);
}

/// Passes the install's output on until it ends, is no longer wanted, or has been starved for several probes in a row.
fn follow(
    lines: &Receiver<String>,
    tell: &dyn Fn(Waited),
    is_wanted: &dyn Fn() -> bool,
    between_probes: Duration,
    is_starved: &mut dyn FnMut() -> bool,
) {
    let (mut probed, mut starved) = (Instant::now(), 0);
    while is_wanted() && starved < STARVED_PROBES {
        match lines.recv_timeout(POLL) {
            Ok(line) => tell(Waited::Line(&line)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if probed.elapsed() >= between_probes {
            starved = if is_starved() { starved + 1 } else { 0 };
            probed = Instant::now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lane_stops_waiting_only_when_the_install_is_starved_five_times_in_a_row() {
        let (_still_installing, lines) = mpsc::channel();
        let mut probes = [[true; 4].as_slice(), &[false], &[true; 5], &[false]].concat().into_iter();
        follow(&lines, &|_| {}, &|| true, Duration::ZERO, &mut || probes.next().unwrap());
        assert_eq!(Vec::from_iter(probes), [false]);
    }
}
