//! One lane's processes, as its run directory records them: what runs, and ending all of it.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

use super::record::{self, Kind, Listing, Record};
use super::table::Family;
use super::{Exit, Identity, Listener, Listening, Occupant, ending, mark, ports, sys};

/// How long a reader waits for a keeper to record an exit that has only just happened.
const RECORD_PATIENCE: Duration = Duration::from_millis(100);
const RECORD_INTERVAL: Duration = Duration::from_micros(200);

#[derive(Clone, Debug)]
pub struct Service {
    pub name: String,
    pub pid: i32,
    /// Absent when the pid file has no record that agrees with it.
    pub identity: Option<Identity>,
    pub alive: bool,
    pub exit: Option<Exit>,
    pub restarts: u32,
    /// Dead, and its keeper will start it again.
    pub restarting: bool,
}

impl Service {
    pub(super) fn has_failed(&self) -> bool {
        !self.alive && !self.restarting && !self.exit.is_some_and(|exit| exit.success())
    }

    fn unproven(name: &str, pid: i32) -> Self {
        let name = name.to_owned();
        Self { name, pid, identity: None, alive: false, exit: None, restarts: 0, restarting: false }
    }
}

pub struct Look {
    pub services: Vec<Service>,
    /// In the order of the ports that were asked about.
    pub listeners: Vec<Listener>,
    /// Those beside the ports asked about, on which the stack listens too.
    pub other_ports: BTreeMap<u16, Occupant>,
    pub was_booted: bool,
}

/// Cheap to make; holds no state of its own.
#[derive(Clone, Debug)]
pub struct Stack {
    pub(super) run_dir: PathBuf,
    pub(super) log_dir: PathBuf,
    pub(super) keeper_program: PathBuf,
    pub(super) owner: String,
}

impl Stack {
    /// `owner` is `<root hash>:<lane id>`. The paths are absolute.
    pub fn new(run_dir: PathBuf, log_dir: PathBuf, keeper_program: PathBuf, owner: String) -> Self {
        Self { run_dir, log_dir, keeper_program, owner }
    }

    /// All that can be seen of the stack, from one reading of the listeners and one of its records.
    pub fn look(&self, ports: &[u16]) -> io::Result<Look> {
        let all = Listening(sys::all_listeners()?);
        let listing = Listing::of(&self.run_dir)?;
        let records = listing.records();
        let was_booted = records.iter().any(Record::is_of_boot);
        Ok(Look {
            listeners: self.owners(ports, all.on(ports), &records)?,
            other_ports: if was_booted { self.other_ports_among(&all.0, ports)? } else { BTreeMap::new() },
            was_booted,
            services: self.services_of(&listing, records),
        })
    }

    /// Sorted by name.
    pub fn services(&self) -> io::Result<Vec<Service>> {
        let listing = Listing::of(&self.run_dir)?;
        Ok(self.services_of(&listing, listing.records()))
    }

    fn services_of(&self, listing: &Listing, records: Vec<Record>) -> Vec<Service> {
        let recorded = records.into_iter().filter(|record| record.kind == Kind::Service);
        let mut services: BTreeMap<_, _> = recorded.map(|it| (it.name.clone(), self.observe(it))).collect();
        for name in listing.pid_names() {
            let Ok(text) = fs::read_to_string(record::pid_path(&self.run_dir, name)) else { continue };
            let pid = text.lines().next().and_then(|line| line.trim().parse().ok()).unwrap_or(0);
            // A restart writes the pid file just ahead of the record.
            if !services.get(name).is_some_and(|service| service.pid == pid || service.restarting) {
                services.insert(name.to_owned(), Service::unproven(name, pid));
            }
        }
        services.into_values().collect()
    }

    /// A service as it is now. A dead one comes with its exit status, unless its keeper cannot tell.
    pub(super) fn observe(&self, mut record: Record) -> Service {
        let started = Instant::now();
        let alive = loop {
            if record.exit.is_some() {
                break false;
            }
            if record.process.is_alive() {
                break true;
            }
            let awaited = record.keeper.is_alive() && started.elapsed() < RECORD_PATIENCE;
            if awaited {
                thread::sleep(RECORD_INTERVAL);
            }
            match Record::read(&record.path(&self.run_dir)) {
                Some(newer) if newer != record => record = newer,
                Some(_) if awaited => {}
                _ => break false,
            }
        };
        Service {
            restarting: record.restarting && record.keeper.is_alive(),
            name: record.name,
            pid: record.process.pid,
            identity: Some(record.process),
            alive,
            exit: record.exit,
            restarts: record.restarts,
        }
    }

    /// There is a record of `boot` or of a service, even a dead one, so `stop` should run.
    pub fn was_booted(&self) -> bool {
        record::all(&self.run_dir).is_ok_and(|all| all.iter().any(Record::is_of_boot))
    }

    /// The number of the lane that the records were written for.
    pub fn recorded_lane(&self) -> Option<u32> {
        mark::stem(&record::all(&self.run_dir).ok()?.first()?.mark).rsplit(':').next()?.parse().ok()
    }

    /// There is nothing for [`Self::end_all`] to do.
    pub fn is_empty(&self) -> bool {
        Listing::of(&self.run_dir).is_ok_and(|listing| listing.is_empty())
    }

    /// Ends all that the lane's hooks and services started, except `spare`, then removes pid files and records.
    /// True if anything was running.
    pub fn end_all(&self, ports: &[u16], spare: &[Identity], grace: Duration) -> io::Result<bool> {
        let mut handled: Vec<Record> = Vec::new();
        let mut was_running = false;
        // A hook may spawn one more service while it is being ended.
        let listing = loop {
            let listing = Listing::of(&self.run_dir)?;
            let mut fresh = listing.records();
            fresh.retain(|record| !handled.iter().any(|done| done.keeper == record.keeper));
            if fresh.is_empty() {
                break listing;
            }
            was_running |= ending::end(Family { spare: spare.to_vec(), ..self.family(&fresh) }, grace)?;
            handled.append(&mut fresh);
        };
        if !handled.is_empty() {
            let marks: Vec<String> = handled.iter().map(|record| record.mark.clone()).collect();
            let roots = ports::marked_listeners(ports, &marks)?;
            was_running |= ending::end(Family { roots, spare: spare.to_vec(), ..self.family(&[]) }, grace)?;
        }

        // What was spared keeps its record, so that a later `down` can still find it.
        let spared = handled.iter().filter(|record| spare.contains(&record.keeper) || spare.contains(&record.process));
        let kept: Vec<PathBuf> =
            spared.flat_map(|it| [it.path(&self.run_dir), record::pid_path(&self.run_dir, &it.name)]).collect();
        for path in listing.paths().filter(|path| !kept.contains(path)) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() != ErrorKind::NotFound && !path.is_dir() => return Err(error),
                _ => {}
            }
        }
        Ok(was_running)
    }

    /// All that these records account for.
    pub(super) fn family(&self, records: &[Record]) -> Family {
        let held = records.iter().filter(|record| !record.released);
        Family {
            roots: held.flat_map(|record| [record.keeper.clone(), record.process.clone()]).collect(),
            marks: records.iter().filter(|it| it.may_have_strays()).map(|it| it.mark.clone()).collect(),
            owner: Some(self.owner.clone()),
            ..Family::default()
        }
    }
}
