//! What the kernel says of one process, and of one listening socket.

#[derive(Clone, Debug)]
pub struct Entry {
    pub pid: i32,
    pub parent: i32,
    /// In the platform's own unit; comparable within one boot.
    pub start: u64,
    pub name: String,
    /// Every thread has exited, so it holds no file or port.
    pub zombie: bool,
}

impl Entry {
    /// Entries are read one by one, so a parent's pid may have been reused in between, but only by a younger process.
    pub fn could_own(&self, child: &Entry) -> bool {
        self.start <= child.start && self.pid != child.pid
    }
}

/// A listening socket, with the kernel's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Socket {
    pub port: u16,
    pub id: u64,
}

/// One end of a TCP connection within this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Connection {
    pub from: u16,
    pub to: u16,
    pub id: u64,
}
