//! Listening TCP sockets. The kernel's table names every user's ports at little cost; only a walk through each
//! process's descriptors tells one socket from another, so that waits until a port of interest is listening.
//!
//! The libc crate lacks these structures, so fields are read at their offsets in `sys/proc_info.h`,
//! `netinet/in_pcb.h` and `netinet/tcp_var.h`.

use std::collections::HashSet;
use std::{io, ptr};

use nix::libc::{self, c_int};

use super::{pids, sysctl_by_name};
use crate::process::entry::Socket;

const LISTEN: u32 = 1;
/// For a listener that none of the processes we can see holds.
const UNSEEN: u64 = 0;

/// `socket_fdinfo`.
mod descriptor {
    pub const FLAVOUR: super::c_int = 3;
    /// More than its 792 bytes, should it grow.
    pub const ROOM: usize = 1024;
    pub const HANDLE_AT: usize = 160;
    pub const KIND_AT: usize = 256;
    pub const PORT_AT: usize = 268;
    pub const STATE_AT: usize = 344;
    pub const TCP: u32 = 2;
}

/// `net.inet.tcp.pcblist_n`: a header, then for each socket an `xinpcb_n`, other items and an `xtcpcb_n`.
mod table {
    pub const ADDRESSES: u32 = 0x10;
    pub const PORT_AT: usize = 18;
    pub const CONTROL: u32 = 0x20;
    pub const STATE_AT: usize = 36;
}

pub fn listeners(ports: &[u16]) -> io::Result<Vec<Socket>> {
    if ports_in_table().is_some_and(|listening| !ports.iter().any(|port| listening.contains(port))) {
        return Ok(Vec::new());
    }
    Ok(all_listeners()?.into_iter().filter(|socket| ports.contains(&socket.port)).collect())
}

/// The listening sockets that a process holds; none if we may not look.
pub fn sockets_of(pid: i32) -> Vec<u64> {
    held_by(pid).iter().map(|socket| socket.id).collect()
}

/// Of another user's, only the port is known.
pub fn all_listeners() -> io::Result<Vec<Socket>> {
    let before = ports_in_table().unwrap_or_default();
    let mut sockets: Vec<Socket> = pids()?.into_iter().flat_map(held_by).collect();
    sockets.sort_unstable();
    sockets.dedup();
    // Listening both before and after the walk, so it was not missed for opening or closing meanwhile.
    for &port in before.intersection(&ports_in_table().unwrap_or_default()) {
        if !sockets.iter().any(|socket| socket.port == port) {
            sockets.push(Socket { port, id: UNSEEN });
        }
    }
    Ok(sockets)
}

fn held_by(pid: i32) -> Vec<Socket> {
    const SIZE: usize = size_of::<libc::proc_fdinfo>();
    // SAFETY: with no buffer, the call only measures.
    let expected = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, ptr::null_mut(), 0) };
    let mut fds = vec![libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }; expected.max(0) as usize / SIZE + 16];
    let room = (fds.len() * SIZE) as c_int;
    // SAFETY: the buffer is valid for `room` bytes.
    let written = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, fds.as_mut_ptr().cast(), room) };
    fds.truncate(written.max(0) as usize / SIZE);
    let sockets = fds.iter().filter(|fd| fd.proc_fdtype == libc::PROX_FDTYPE_SOCKET as u32);
    sockets.filter_map(|fd| listener(pid, fd.proc_fd)).collect()
}

fn listener(pid: i32, fd: i32) -> Option<Socket> {
    use descriptor::{FLAVOUR, HANDLE_AT, KIND_AT, PORT_AT, ROOM, STATE_AT, TCP};
    let mut buffer = [0u8; ROOM];
    // SAFETY: the buffer is valid for ROOM bytes.
    let written = unsafe { libc::proc_pidfdinfo(pid, fd, FLAVOUR, buffer.as_mut_ptr().cast(), ROOM as c_int) };
    let info = buffer.get(..usize::try_from(written).ok()?)?;
    if number(info, KIND_AT)? != TCP || number(info, STATE_AT)? != LISTEN {
        return None;
    }
    // An int that holds a port in network order.
    let port = u16::from_be(number(info, PORT_AT)? as u16);
    Some(Socket { port, id: u64::from_ne_bytes(field(info, HANDLE_AT)?) })
}

/// Nothing if the table is withheld, as it is in a sandbox, where it may also come back empty.
fn ports_in_table() -> Option<HashSet<u16>> {
    let bytes = sysctl_by_name(c"net.inet.tcp.pcblist_n").ok()?;
    let mut rest = bytes.get((number(&bytes, 0)? as usize).next_multiple_of(8)..)?;
    let mut ports = HashSet::new();
    let mut port = None;
    while let Some(item) = number(rest, 0).and_then(|length| rest.get(..length as usize)).filter(|it| it.len() >= 8) {
        match number(item, 4)? {
            table::ADDRESSES => port = field(item, table::PORT_AT).map(u16::from_be_bytes),
            table::CONTROL if number(item, table::STATE_AT) == Some(LISTEN) => ports.extend(port.take()),
            _ => {}
        }
        rest = rest.get(item.len().next_multiple_of(8)..).unwrap_or_default();
    }
    (!ports.is_empty()).then_some(ports)
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn number(bytes: &[u8], at: usize) -> Option<u32> {
    field(bytes, at).map(u32::from_ne_bytes)
}
