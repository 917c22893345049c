//! One process, told apart from any other that has had or will have its pid.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::entry::Entry;
use super::{pipe, sys};

/// How often to look for an exit where the kernel or a sandbox offers no descriptor to wait on.
pub(super) const UNWATCHED_INTERVAL: Duration = Duration::from_millis(10);

/// Start times are worked out from two clocks, in whole seconds.
const CLOCK_SLACK: i64 = 2;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub pid: i32,
    start: u64,
    boot: String,
}

impl Identity {
    /// The process that has this pid now, unless it is a zombie.
    pub fn of(pid: i32) -> Option<Self> {
        sys::entry(pid).filter(|entry| pid > 0 && !entry.zombie).map(|entry| Self::from_entry(&entry))
    }

    /// The process that had this pid at that time, in seconds since the epoch, if it still runs.
    pub fn as_of(pid: i32, time: i64) -> Option<Self> {
        Self::of(pid).filter(|it| sys::started_at(it.start).is_none_or(|started_at| started_at <= time + CLOCK_SLACK))
    }

    /// A child that has not been waited for, so the pid is its own even if it has exited already.
    pub(super) fn of_child(pid: i32) -> Self {
        Self { pid, start: sys::entry(pid).map_or(0, |entry| entry.start), boot: sys::boot_id().to_owned() }
    }

    pub(super) fn from_entry(entry: &Entry) -> Self {
        Self { pid: entry.pid, start: entry.start, boot: sys::boot_id().to_owned() }
    }

    pub(super) fn describes(&self, entry: &Entry) -> bool {
        self.pid == entry.pid && self.start == entry.start && self.boot == sys::boot_id()
    }

    fn entry(&self) -> Option<Entry> {
        sys::entry(self.pid).filter(|entry| !entry.zombie && self.describes(entry))
    }

    pub fn is_alive(&self) -> bool {
        self.entry().is_some()
    }

    /// That of its program, while it runs.
    pub fn name(&self) -> Option<String> {
        self.entry().map(|entry| entry.name)
    }

    /// A keeper, or something that one holds.
    pub fn is_ours(&self) -> bool {
        std::iter::once(self).chain(&self.ancestors()).any(|it| it.entry().is_some_and(|entry| entry.is_keeper()))
    }

    /// Its parent, that one's parent and so on, as far as they can be seen.
    pub fn ancestors(&self) -> Vec<Identity> {
        let mut ancestors = Vec::new();
        let mut child = self.entry();
        while let Some(parent) = child.and_then(|child| sys::entry(child.parent).filter(|it| it.could_own(&child))) {
            let identity = Self::from_entry(&parent);
            if ancestors.contains(&identity) {
                break;
            }
            ancestors.push(identity);
            child = Some(parent);
        }
        ancestors
    }

    /// Completes once the process is gone.
    pub async fn exited(&self) {
        // SAFETY: an OwnedFd stays open, and the same, until the AsyncFd that owns it is dropped.
        let register = |fd: OwnedFd| unsafe { AsyncFd::register_with_interest(fd, Interest::READABLE) }.ok();
        if let Some(watch) = self.watch().and_then(register)
            && watch.readable().await.is_ok()
        {
            return;
        }
        while self.is_alive() {
            tokio::time::sleep(UNWATCHED_INTERVAL * 25).await;
        }
    }

    /// Blocks until the process is gone (true) or the deadline passes (false).
    pub fn exits_by(&self, deadline: Instant) -> io::Result<bool> {
        let watch = self.watch();
        while watch.is_some() || self.is_alive() {
            let left = deadline.saturating_duration_since(Instant::now());
            let pause = if watch.is_some() { left } else { left.min(UNWATCHED_INTERVAL) };
            if pipe::await_readable([watch.as_ref().map(AsFd::as_fd)], Some(pause))? == [true] {
                break;
            }
            if left.is_zero() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A descriptor that turns readable on exit. It is verified after it is opened, so it cannot be a successor's.
    fn watch(&self) -> Option<OwnedFd> {
        sys::watch_exit(self.pid).ok().filter(|_| self.is_alive())
    }

    /// Signals this very process; does nothing if it is gone.
    pub(super) fn signal(&self, signals: &[Signal]) -> io::Result<()> {
        let watch = sys::watch_exit(self.pid).ok();
        if !self.is_alive() {
            return Ok(());
        }
        match signals.iter().try_for_each(|&signal| sys::signal(self.pid, watch.as_ref(), signal)) {
            Err(error) if error.raw_os_error() == Some(nix::libc::ESRCH) => Ok(()),
            result => result,
        }
    }
}
