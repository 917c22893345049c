//! Whether the listeners on a lane's ports are the lane's own.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use parking_lot::Mutex;

use super::entry::{Entry, Socket};
use super::ports::{Listener, Listening, Search, newest_first};
use super::record::{self, Record};
use super::table::{Family, Occupant};
use super::{Identity, Stack, mark, sys};

impl Stack {
    /// The ports other than `known` on which the lane's own processes listen, lowest first.
    pub fn other_ports(&self, known: &[u16]) -> io::Result<BTreeMap<u16, Occupant>> {
        self.other_ports_among(&sys::all_listeners()?, known)
    }

    /// A socket stays with its holder, so processes are searched only for one that is new since the last call.
    pub(super) fn other_ports_among(&self, all: &[Socket], known: &[u16]) -> io::Result<BTreeMap<u16, Occupant>> {
        static HOLDERS: Mutex<BTreeMap<(String, u64), Option<Occupant>>> = Mutex::new(BTreeMap::new());
        let sockets: Vec<Socket> = all.iter().filter(|socket| !known.contains(&socket.port)).copied().collect();
        let key = |socket: &Socket| (self.owner.clone(), socket.id);
        let new = sockets.iter().filter(|socket| !HOLDERS.lock().contains_key(&key(socket))).copied().collect();
        let mut search = Search { sockets: new, holders: HashMap::new() };
        search.among(|| Ok(self.members()?.iter().map(|entry| entry.pid).collect()))?;
        let mut holders = HOLDERS.lock();
        holders.retain(|(_, id), _| all.iter().any(|socket| socket.id == *id));
        holders.extend(search.sockets.iter().map(|socket| (key(socket), search.holders.remove(&socket.id))));
        Ok(sockets.iter().filter_map(|socket| Some((socket.port, holders.get(&key(socket))?.clone()?))).collect())
    }

    pub(super) fn members(&self) -> io::Result<Vec<Entry>> {
        self.family(&record::all(&self.run_dir)?).members()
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
