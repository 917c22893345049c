//! The process table, and which of its entries belong to whom.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use super::entry::Entry;
use super::{Identity, mark, shared_servers, sys};

pub(super) fn entries() -> io::Result<Vec<Entry>> {
    Ok(sys::pids()?.into_iter().filter_map(sys::entry).collect())
}

/// A set of processes, given by proof of ownership. It never includes this process or what lies beneath it, unless
/// that is a root in its own right.
#[derive(Default)]
pub(super) struct Family {
    /// These and their descendants.
    pub roots: Vec<Identity>,
    /// Whatever carries one of these marks, and its descendants.
    pub marks: Vec<String>,
    /// Left out, though their descendants are not.
    pub spare: Vec<Identity>,
    /// Left out with their descendants.
    pub fenced: Vec<Identity>,
    /// The lane whose family this is. A daemon started from one of its hooks makes other lanes' keepers its
    /// descendants, and those are left out.
    pub owner: Option<String>,
    /// Leaves out the [`shared_servers`] that are no root, with their descendants.
    pub spares_shared_servers: bool,
}

impl Family {
    /// The members alive now, parents before their children.
    pub fn members(&self) -> io::Result<Vec<Entry>> {
        if self.marks.is_empty() && !self.roots.iter().any(Identity::is_alive) {
            return Ok(Vec::new());
        }
        let table = entries()?;
        let mut children: HashMap<i32, Vec<&Entry>> = HashMap::new();
        for entry in &table {
            children.entry(entry.parent).or_default().push(entry);
        }
        let mut pending: Vec<&Entry> =
            table.iter().filter(|entry| among(&self.roots, entry) || mark::is_on(entry.pid, &self.marks)).collect();
        let shared = match self.spares_shared_servers {
            true => shared_servers::with_descendants(&table, &children, |entry| among(&self.roots, entry)),
            false => HashSet::new(),
        };
        pending.sort_by_key(|entry| std::cmp::Reverse((entry.start, entry.pid)));

        let mut seen = HashSet::from([0, 1, std::process::id().cast_signed()]);
        let mut members = Vec::new();
        while let Some(entry) = pending.pop() {
            let is_fenced = among(&self.fenced, entry) || shared.contains(&entry.pid);
            if !seen.insert(entry.pid) || is_fenced || self.keeps_another_lane(entry) {
                continue;
            }
            pending.extend(children.get(&entry.pid).into_iter().flatten().filter(|child| entry.could_own(child)));
            if !entry.zombie && !among(&self.spare, entry) {
                members.push(entry.clone());
            }
        }
        Ok(members)
    }

    fn keeps_another_lane(&self, entry: &Entry) -> bool {
        let Some(ours) = self.owner.as_deref().filter(|_| entry.is_keeper()) else { return false };
        mark::of(entry.pid).is_some_and(|mark| {
            let theirs = mark::stem(&mark);
            theirs != ours && mark::stem(theirs) == mark::stem(ours)
        })
    }
}

pub(super) fn among(identities: &[Identity], entry: &Entry) -> bool {
    identities.iter().any(|identity| identity.describes(entry))
}

/// The processes whose working directory is `dir` or lies within it.
pub fn processes_inside(dir: &Path) -> Vec<Occupant> {
    let dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
    let pids = sys::pids().unwrap_or_default().into_iter();
    pids.filter(|&pid| sys::cwd(pid).is_some_and(|cwd| cwd.starts_with(&dir))).filter_map(Occupant::of).collect()
}

/// The processes of the program `name` that were started with this variable at this value.
pub fn processes_with(name: &str, variable: &str, value: &str) -> io::Result<Vec<Identity>> {
    let named = entries()?.into_iter().filter(|entry| entry.name == name && !entry.zombie);
    let marked = named.filter(|entry| mark::variable(entry.pid, variable).as_deref() == Some(value));
    Ok(marked.map(|entry| Identity::from_entry(&entry)).collect())
}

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

impl Entry {
    pub fn is_keeper(&self) -> bool {
        sys::runs_as(self, mark::KEEPER_NAME)
    }
}
