//! Who listens on which TCP port, on IPv4 or IPv6. Nothing here binds or connects.

use std::collections::HashMap;
use std::io;

use super::entry::Socket;
use super::table::Occupant;
use super::{Identity, mark, sys};

/// From here up lie the ports that a system picks for a program that asks for any free one.
pub const FIRST_PICKED_PORT: u16 = 32768;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Listener {
    None,
    Own(Occupant),
    /// At least one listener on the port is not the lane's. Another user's cannot be named.
    Stranger(Option<Occupant>),
}

/// The listening sockets on some ports at one moment. A server that is started again has another socket.
#[derive(Debug, PartialEq)]
pub struct Listening(pub(super) Vec<Socket>);

impl Listening {
    pub fn now(ports: &[u16]) -> io::Result<Self> {
        let mut sockets = Search::new(ports)?.sockets;
        sockets.sort_unstable();
        Ok(Self(sockets))
    }

    pub fn on(&self, ports: &[u16]) -> Self {
        Self(self.0.iter().filter(|socket| ports.contains(&socket.port)).copied().collect())
    }
}

pub fn occupant(port: u16) -> Option<Occupant> {
    let mut search = Search::new(&[port]).ok()?;
    search.among(|| Ok(newest_first(sys::pids()?))).ok()?;
    search.sockets.iter().find_map(|socket| search.holders.get(&socket.id).cloned())
}

/// Docker, Podman, Colima and OrbStack publish a container's ports from processes that no lane starts.
pub fn forwards_for_containers(occupant: &Occupant) -> bool {
    const NAMES: [&str; 11] = [
        "docker",
        "com.docker",
        "vpnkit",
        "rootless",
        "slirp4netns",
        "pasta",
        "conmon",
        "gvproxy",
        "limactl",
        "ssh",
        "OrbStack",
    ];
    NAMES.iter().any(|name| occupant.name.starts_with(name))
}

/// Something listens there that is not known to be a container.
pub fn is_served_natively(port: u16) -> bool {
    Listening::now(&[port]).is_ok_and(|it| !it.0.is_empty())
        && !occupant(port).as_ref().is_some_and(forwards_for_containers)
}

pub(super) fn newest_first(mut pids: Vec<i32>) -> Vec<i32> {
    pids.sort_unstable_by(|a, b| b.cmp(a));
    pids
}

/// Finds a holder for each socket on some ports. Reading descriptors is the cost, so it stops as soon as it can.
pub(super) struct Search {
    pub sockets: Vec<Socket>,
    pub holders: HashMap<u64, Occupant>,
}

impl Search {
    pub(super) fn new(ports: &[u16]) -> io::Result<Self> {
        let sockets = if ports.is_empty() { Vec::new() } else { sys::listeners(ports)? };
        Ok(Self { sockets, holders: HashMap::new() })
    }

    pub(super) fn is_done(&self) -> bool {
        self.sockets.iter().all(|socket| self.holders.contains_key(&socket.id))
    }

    pub(super) fn among(&mut self, candidates: impl FnOnce() -> io::Result<Vec<i32>>) -> io::Result<()> {
        if self.is_done() {
            return Ok(());
        }
        for pid in candidates()? {
            for id in sys::sockets_of(pid) {
                if self.sockets.iter().any(|socket| socket.id == id)
                    && !self.holders.contains_key(&id)
                    && let Some(holder) = Occupant::of(pid)
                {
                    self.holders.insert(id, holder);
                }
            }
            if self.is_done() {
                break;
            }
        }
        Ok(())
    }
}

/// The processes that listen on one of `ports` and carry one of `marks`.
pub(super) fn marked_listeners(ports: &[u16], marks: &[String]) -> io::Result<Vec<Identity>> {
    let sockets = Search::new(ports)?.sockets;
    if sockets.is_empty() {
        return Ok(Vec::new());
    }
    let listens = |pid| sys::sockets_of(pid).iter().any(|&id| sockets.iter().any(|socket| socket.id == id));
    // The identity is taken before the proof is read again, so the proof is of that very process.
    let marked = sys::pids()?.into_iter().filter(|&pid| mark::is_on(pid, marks)).filter_map(Identity::of);
    Ok(marked.filter(|it| listens(it.pid) && mark::is_on(it.pid, marks)).collect())
}
