//! Who listens on which TCP port, on IPv4 or IPv6. Nothing here binds or connects.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;

use super::record::Record;
use super::table::Family;
use super::{Identity, Stack, mark, record, sys};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occupant {
    pub pid: i32,
    pub name: String,
}

impl Occupant {
    pub(super) fn of(pid: i32) -> Option<Self> {
        sys::entry(pid).map(|entry| Self { pid, name: entry.name })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Listener {
    None,
    Own(Occupant),
    /// At least one listener on the port is not the lane's. Another user's cannot be named.
    Stranger(Option<Occupant>),
}

/// A listening socket, with the kernel's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Socket {
    pub port: u16,
    pub id: u64,
}

/// The listening sockets on some ports at one moment. A server that is started again has another socket.
#[derive(Debug, PartialEq)]
pub struct Listening(Vec<Socket>);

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

fn newest_first(mut pids: Vec<i32>) -> Vec<i32> {
    pids.sort_unstable_by(|a, b| b.cmp(a));
    pids
}

/// Finds a holder for each socket on some ports. Reading descriptors is the cost, so it stops as soon as it can.
struct Search {
    sockets: Vec<Socket>,
    holders: HashMap<u64, Occupant>,
}

impl Search {
    fn new(ports: &[u16]) -> io::Result<Self> {
        let sockets = if ports.is_empty() { Vec::new() } else { sys::listeners(ports)? };
        Ok(Self { sockets, holders: HashMap::new() })
    }

    fn is_done(&self) -> bool {
        self.sockets.iter().all(|socket| self.holders.contains_key(&socket.id))
    }

    fn among(&mut self, candidates: impl FnOnce() -> io::Result<Vec<i32>>) -> io::Result<()> {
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

impl Stack {
    /// The ports other than `known` on which the lane's own processes listen, lowest first.
    pub fn other_ports(&self, known: &[u16]) -> io::Result<Vec<u16>> {
        let members = self.family(&record::all(&self.run_dir)?).members()?;
        let held: HashSet<u64> = members.iter().flat_map(|entry| sys::sockets_of(entry.pid)).collect();
        let others = sys::all_listeners()?.into_iter().filter(|it| held.contains(&it.id) && !known.contains(&it.port));
        Ok(others.map(|socket| socket.port).collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// Whose listener is on each port, in the order given.
    pub fn listeners(&self, ports: &[u16]) -> io::Result<Vec<Listener>> {
        let listening = Listening::now(ports)?;
        let records = if listening.0.is_empty() { Vec::new() } else { record::all(&self.run_dir)? };
        self.owners(ports, listening, &records)
    }

    /// The records must be read after the sockets, or a service that started in between would be taken for a stranger.
    pub(super) fn owners(&self, ports: &[u16], listening: Listening, records: &[Record]) -> io::Result<Vec<Listener>> {
        let mut search = Search { sockets: listening.0, holders: HashMap::new() };
        let marks: Vec<String> = records.iter().map(|record| record.mark.clone()).collect();
        let family = Family { marks: Vec::new(), ..self.family(records) };

        search.among(|| Ok(records.iter().filter(|it| it.process.is_alive()).map(|it| it.process.pid).collect()))?;
        search.among(|| Ok(family.members()?.iter().map(|entry| entry.pid).collect()))?;
        let descended: HashSet<u64> = search.holders.keys().copied().collect();
        search.among(|| Ok(newest_first(sys::pids()?)))?;
        if !search.is_done() {
            // A socket that closed while we looked has no holder either, and is no stranger's.
            let remaining = sys::listeners(ports)?;
            search.sockets.retain(|socket| remaining.contains(socket));
        }

        let is_own = |socket: &Socket, holder: &Occupant| {
            descended.contains(&socket.id)
                || mark::is_on(holder.pid, &marks)
                // It may have been forked, and handed the socket, since the family was listed.
                || Identity::of(holder.pid).is_some_and(|it| it.ancestors().iter().any(|up| family.roots.contains(up)))
        };
        let judge = |&port: &u16| {
            let mut verdict = Listener::None;
            for socket in search.sockets.iter().filter(|socket| socket.port == port) {
                match search.holders.get(&socket.id) {
                    Some(holder) if is_own(socket, holder) => verdict = Listener::Own(holder.clone()),
                    holder => return Listener::Stranger(holder.cloned()),
                }
            }
            verdict
        };
        Ok(ports.iter().map(judge).collect())
    }
}
