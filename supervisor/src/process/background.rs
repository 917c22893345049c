//! Work that should get out of the way of whatever the user is waiting for.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use nix::time::{ClockId, clock_gettime};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{Stack, sys};

/// On a thread of its own, since a priority cannot be raised again. Commands that it starts inherit it on Linux.
/// `work` should hold no lock for long.
pub fn at_low_priority<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let lowered = || {
        sys::lower_thread_priority();
        work()
    };
    std::thread::scope(|scope| scope.spawn(lowered).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

/// Whether other work leaves next to nothing of the processors to [`at_low_priority`].
pub fn is_low_priority_starved() -> bool {
    const SAMPLE: Duration = Duration::from_millis(4);
    const WORST_SLOWDOWN: u32 = 8;
    let started = Instant::now();
    at_low_priority(|| {
        let used = || clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).map_or(SAMPLE, Duration::from);
        while used() < SAMPLE {}
    });
    started.elapsed() > SAMPLE * WORST_SLOWDOWN
}

impl Stack {
    /// Waits until its processes have all but stopped using the processors, or until `limit` has passed.
    ///
    /// A low priority is not enough to keep out of their way: Linux shares the processors evenly between sessions, and
    /// each service has its own.
    pub fn await_rest(&self, limit: Duration) {
        const SAMPLE: Duration = Duration::from_millis(100);
        const AT_REST: Duration = Duration::from_millis(5);
        let (started, mut used) = (Instant::now(), self.processor_time());
        while started.elapsed() < limit {
            std::thread::sleep(SAMPLE);
            let earlier = std::mem::replace(&mut used, self.processor_time());
            if used.abs_diff(earlier) < AT_REST {
                break;
            }
        }
    }

    pub(super) fn processor_time(&self) -> Duration {
        self.members().unwrap_or_default().iter().filter_map(|entry| sys::processor_time(entry.pid)).sum()
    }
}

/// `read` must take all that is there. Returns only if the descriptor cannot be waited on.
pub async fn each_time_readable(fd: BorrowedFd<'_>, mut read: impl FnMut()) -> io::Result<()> {
    let own: OwnedFd = fd.try_clone_to_owned()?;
    // SAFETY: an OwnedFd stays open, and the same, until the AsyncFd that owns it is dropped.
    let fd = unsafe { AsyncFd::register_with_interest(own, Interest::READABLE) }?;
    loop {
        fd.readable().await?.clear_ready();
        read();
    }
}
