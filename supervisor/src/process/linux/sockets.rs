//! Listening TCP sockets, known by inode. `sock_diag` visits listeners alone; `/proc/net/tcp`, the fallback, walks
//! the whole connection table and takes milliseconds.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc;
use nix::sys::socket::{AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket};

use crate::process::entry::{Connection, Socket};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const TCP_LISTEN: u32 = 10;
/// The sizes of `nlmsghdr` and of a whole request, which adds `inet_diag_req_v2`.
const HEADER: usize = 16;
const REQUEST: usize = HEADER + 56;
/// Offsets in `inet_diag_msg`.
const PORT_AT: usize = 4;
const INODE_AT: usize = 68;

pub fn listeners(ports: &[u16]) -> io::Result<Vec<Socket>> {
    Ok(all_listeners()?.into_iter().filter(|socket| ports.contains(&socket.port)).collect())
}

/// The sockets that a process holds; none if we may not look.
pub fn sockets_of(pid: i32) -> Vec<u64> {
    let inode = |entry: io::Result<fs::DirEntry>| {
        let target = fs::read_link(entry.ok()?.path()).ok()?;
        target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
    };
    fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().filter_map(inode).collect()
}

pub fn all_listeners() -> io::Result<Vec<Socket>> {
    from_netlink().or_else(|_| from_proc())
}

fn from_netlink() -> io::Result<Vec<Socket>> {
    let link = socket(AddressFamily::Netlink, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::NetlinkSockDiag)?;
    let mut sockets = Vec::new();
    for family in [libc::AF_INET, libc::AF_INET6] {
        dump(&link, family as u8, &mut sockets)?;
    }
    Ok(sockets)
}

fn dump(link: &OwnedFd, family: u8, sockets: &mut Vec<Socket>) -> io::Result<()> {
    let mut request = [0; REQUEST];
    request[..4].copy_from_slice(&(REQUEST as u32).to_ne_bytes());
    request[4..6].copy_from_slice(&SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request[6..8].copy_from_slice(&((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
    request[HEADER..HEADER + 2].copy_from_slice(&[family, libc::IPPROTO_TCP as u8]);
    request[HEADER + 4..HEADER + 8].copy_from_slice(&(1u32 << TCP_LISTEN).to_ne_bytes());
    send(link.as_raw_fd(), &request, MsgFlags::empty())?;

    let mut buffer = [0; 32 * 1024];
    loop {
        let mut rest = match recv(link.as_raw_fd(), &mut buffer, MsgFlags::empty()) {
            Err(Errno::EINTR) => continue,
            received => &buffer[..received?],
        };
        while !rest.is_empty() {
            let length = u32::from_ne_bytes(field(rest, 0)?) as usize;
            let body = rest.get(HEADER..length).ok_or(ErrorKind::InvalidData)?;
            match u16::from_ne_bytes(field(rest, 4)?) {
                SOCK_DIAG_BY_FAMILY => sockets.push(Socket {
                    port: u16::from_be_bytes(field(body, PORT_AT)?),
                    id: u32::from_ne_bytes(field(body, INODE_AT)?).into(),
                }),
                // Both the end of a dump and an error carry a status: 0, or a negated errno.
                _ => match i32::from_ne_bytes(field(body, 0)?) {
                    0 => return Ok(()),
                    status => return Err(io::Error::from_raw_os_error(-status)),
                },
            }
            rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        }
    }
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> io::Result<[u8; N]> {
    Ok(*bytes.get(at..).and_then(<[u8]>::first_chunk).ok_or(ErrorKind::InvalidData)?)
}

fn from_proc() -> io::Result<Vec<Socket>> {
    let listening = table()?.into_iter().filter(|row| row.state == TCP_LISTEN);
    Ok(listening.map(|row| Socket { port: row.ends.from, id: row.ends.id }).collect())
}

pub fn local_connections() -> io::Result<Vec<Connection>> {
    Ok(table()?.into_iter().filter(|row| row.state != TCP_LISTEN && row.is_local).map(|row| row.ends).collect())
}

struct Row {
    ends: Connection,
    state: u32,
    /// Both ends have one address.
    is_local: bool,
}

fn table() -> io::Result<Vec<Row>> {
    // The second table is missing where IPv6 is turned off.
    let tables = fs::read_to_string("/proc/net/tcp")? + &fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let row = |line: &str| {
        let mut columns = line.split_ascii_whitespace();
        let (near, from) = columns.nth(1)?.rsplit_once(':')?;
        let (far, to) = columns.next()?.rsplit_once(':')?;
        let state = u32::from_str_radix(columns.next()?, 16).ok()?;
        let port = |digits| u16::from_str_radix(digits, 16).ok();
        let ends = Connection { from: port(from)?, to: port(to)?, id: columns.nth(5)?.parse().ok()? };
        Some(Row { ends, state, is_local: near == far })
    };
    Ok(tables.lines().filter_map(row).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fallback_agrees_with_netlink() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let ours = sockets_of(std::process::id().cast_signed());
        let find = |sockets: Vec<Socket>| sockets.into_iter().find(|it| it.port == port && ours.contains(&it.id));
        assert_eq!(find(all_listeners().unwrap()).unwrap(), find(from_proc().unwrap()).unwrap());
    }
}
