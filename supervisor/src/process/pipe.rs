//! Waiting on descriptors, and reading pipes without ever blocking on them.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc::{POLLIN, c_short, pollfd};

use super::sys;

/// The most that a pipe can hold. Reading this much empties it of all that was written before the reading began.
const CAPACITY: usize = 1 << 20;

/// Waits for any of these events, and says which came. A signal or the timeout may end the wait with none.
pub(super) fn await_events<const N: usize>(
    wanted: [(Option<BorrowedFd>, c_short); N],
    timeout: Option<Duration>,
) -> io::Result<[bool; N]> {
    let mut fds = wanted.map(|(fd, events)| pollfd { fd: fd.map_or(-1, |fd| fd.as_raw_fd()), events, revents: 0 });
    match sys::poll(&mut fds, timeout) {
        Err(error) if error.kind() != ErrorKind::Interrupted => Err(error),
        _ => Ok(fds.map(|fd| fd.revents != 0)),
    }
}

pub(super) fn await_readable<const N: usize>(
    fds: [Option<BorrowedFd>; N],
    timeout: Option<Duration>,
) -> io::Result<[bool; N]> {
    await_events(fds.map(|fd| (fd, POLLIN)), timeout)
}

pub(super) fn nonblocking(fd: impl Into<OwnedFd>) -> io::Result<File> {
    let fd = fd.into();
    fcntl(&fd, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(fd.into())
}

/// The reading end of a pipe or a pseudo-terminal, which closes itself when the last writer has gone.
pub(super) struct Source(Option<File>);

impl Source {
    pub fn new(fd: Option<impl Into<OwnedFd>>) -> io::Result<Self> {
        fd.map(nonblocking).transpose().map(Self)
    }

    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.0.as_ref().map(AsFd::as_fd)
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_none()
    }

    /// Hands over what is in the pipe now. A writer that never pauses cannot keep the caller here.
    pub fn drain(&mut self, mut sink: impl FnMut(&[u8])) -> io::Result<()> {
        let mut buffer = [0; 16 * 1024];
        let mut total = 0;
        while let Some(file) = self.0.as_mut().filter(|_| total < CAPACITY) {
            match file.read(&mut buffer) {
                Ok(0) => self.0 = None,
                Ok(count) => {
                    total += count;
                    sink(&buffer[..count]);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                // This is how Linux reports the end of a pseudo-terminal.
                Err(error) if error.raw_os_error() == Some(nix::libc::EIO) => self.0 = None,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
