//! Ending a family of processes: ask, wait, insist, and look again for whatever forked meanwhile.
//!
//! Keepers go last and of their own accord. While one lives, no orphan can slip away from under it.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGTERM};

use super::Identity;
use super::entry::Entry;
use super::table::Family;

/// How long SIGKILL may take, as for a process stuck on a disk, before we give up.
const KILL_PATIENCE: Duration = Duration::from_secs(10);
/// A keeper that outlasts this holds something that the last look missed, or that is not ours to end.
const KEEPER_PATIENCE: Duration = Duration::from_millis(25);
/// After so many looks that find keepers alone, it is the latter.
const KEEPER_LOOKS: u32 = 8;

/// Sends SIGTERM to these processes and their descendants, SIGKILL after `grace`, and waits for their exit.
pub fn end_trees(roots: &[Identity], spare: &[Identity], grace: Duration) -> io::Result<()> {
    end(Family { roots: roots.to_vec(), spare: spare.to_vec(), ..Family::default() }, grace).map(drop)
}

/// Returns once the family is gone, and says whether it had any member.
pub(super) fn end(mut family: Family, grace: Duration) -> io::Result<bool> {
    family.spares_shared_servers = true;
    let kill_at = Instant::now() + grace;
    let give_up_at = kill_at + KILL_PATIENCE;
    let mut asked = HashSet::new();
    let mut idle_looks = 0;
    loop {
        let members = family.members()?;
        let Some(last) = members.last() else { return Ok(!asked.is_empty()) };
        if Instant::now() >= give_up_at {
            return Err(survivor(last, ErrorKind::TimedOut, "outlived SIGKILL"));
        }
        let (keepers, others): (Vec<&Entry>, Vec<&Entry>) = members.iter().partition(|entry| entry.is_keeper());

        // Keepers hear first, so that none restarts what is about to die.
        for identity in keepers.iter().chain(&others).map(|entry| Identity::from_entry(entry)) {
            if asked.insert(identity.clone()) {
                // One that we may not signal can still follow its parent out, so that is no error yet.
                let _ = identity.signal(&[SIGTERM, SIGCONT]);
                // It stays in the family even if its parent's exit makes it an orphan.
                family.roots.push(identity);
            }
        }

        if others.is_empty() {
            idle_looks += 1;
            if idle_looks > KEEPER_LOOKS {
                kill(&keepers)?;
            }
        } else if Instant::now() < kill_at {
            if !all_exit_by(&others, kill_at)? {
                continue;
            }
        } else {
            kill(&others)?;
            all_exit_by(&others, give_up_at)?;
        }
        // Keepers leave at once unless an orphan remains, and with them gone the next look needs no scan.
        let patience = if others.is_empty() { KEEPER_PATIENCE } else { Duration::from_millis(2) };
        all_exit_by(&keepers, Instant::now() + patience)?;
    }
}

/// Tries every one before it reports any that refused.
fn kill(entries: &[&Entry]) -> io::Result<()> {
    let mut outcome = Ok(());
    for entry in entries {
        if let Err(error) = Identity::from_entry(entry).signal(&[SIGKILL]) {
            outcome = Err(survivor(entry, error.kind(), &format!("cannot be signalled: {error}")));
        }
    }
    outcome
}

fn all_exit_by(entries: &[&Entry], deadline: Instant) -> io::Result<bool> {
    for entry in entries {
        if !Identity::from_entry(entry).exits_by(deadline)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn survivor(entry: &Entry, kind: ErrorKind, what: &str) -> io::Error {
    io::Error::new(kind, format!("{} (pid {}) {what}", entry.name, entry.pid))
}
