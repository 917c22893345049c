//! A flag that `poll` can wait on. Once raised it stays raised.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Debug)]
pub struct Interrupt(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    raised: AtomicBool,
    reader: PipeReader,
    writer: PipeWriter,
}

impl Interrupt {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Self(Arc::new(Shared { raised: AtomicBool::new(false), reader, writer })))
    }

    pub fn raise(&self) {
        if !self.0.raised.swap(true, Ordering::SeqCst) {
            // One byte into an empty pipe whose reader we hold cannot fail. It is never read, so every waiter wakes.
            let _ = (&self.0.writer).write_all(&[1]);
        }
    }

    pub fn is_raised(&self) -> bool {
        self.0.raised.load(Ordering::SeqCst)
    }

    pub(super) fn fd(&self) -> BorrowedFd<'_> {
        self.0.reader.as_fd()
    }
}
