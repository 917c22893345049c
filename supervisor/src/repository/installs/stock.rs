//! Which installs a repository keeps, and copying them into spares.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use ccam_state::{Content, Ready, SpareId};

use super::Key;
use super::copy::{Kind, Original};
use crate::failure::Result;
use crate::fault;
use crate::host::{Copying, Host, now};
use crate::process::at_low_priority;
use crate::repository::spares::{self, Held, seal};

/// Two, so that lanes on either side of a changed lock file do not throw out each other's.
const KEPT_KEYS: usize = 2;
/// People start this many agents at once. Where copies share their blocks, there is a spare for each.
const BURST: usize = 5;
/// A failure may have been the network's.
const SECONDS_BEFORE_RETRY: i64 = 3600;
/// What a file that shares its blocks still takes.
const BYTES_OF_AN_INODE: u64 = 512;

fn of_repository(host: &Host, git_dir: &Path) -> impl DoubleEndedIterator<Item = (SpareId, Ready)> {
    let is_install = move |ready: &Ready| ready.git_dir == git_dir && ready.content != Content::Checkout;
    spares::ready(host).into_iter().filter(move |(_, ready)| is_install(ready))
}

fn with_key(host: &Host, git_dir: &Path, key: &Key) -> impl DoubleEndedIterator<Item = (SpareId, Ready)> {
    of_repository(host, git_dir).filter(|(_, ready)| ready.recipe == key.exact)
}

pub(super) fn kept(host: &Host, git_dir: &Path, key: &Key) -> Option<(SpareId, Ready)> {
    with_key(host, git_dir, key).rfind(|(_, ready)| ready.content == Content::KeptInstall)
}

/// The size of the repository's latest install.
pub fn expected_bytes(host: &Host, git_dir: &Path) -> Option<u64> {
    of_repository(host, git_dir).rfind(|(_, ready)| ready.content == Content::KeptInstall).map(|(_, ready)| ready.bytes)
}

/// Why nothing is kept for that key, if it was tried.
pub(super) fn failure(host: &Host, git_dir: &Path, key: &Key) -> Option<String> {
    match with_key(host, git_dir, key).next_back()?.1.content {
        Content::FailedInstall(reason) => Some(reason),
        _ => None,
    }
}

pub fn is_worth_trying(host: &Host, git_dir: &Path, key: &Key) -> bool {
    with_key(host, git_dir, key).all(|(_, ready)| match ready.content {
        Content::KeptInstall => false,
        Content::FailedInstall(_) => ready.created_at + SECONDS_BEFORE_RETRY < now(),
        _ => true,
    })
}

/// Refills the spares after a lane has installed. Returns whether the hook must first run in the background.
pub fn replenish(host: &Host, git_dir: &Path, key: &Key) -> Result<bool> {
    copy(host, git_dir, key)?;
    Ok(is_worth_trying(host, git_dir, key))
}

/// For a kept install that could not be copied.
pub(super) fn discard(host: &Host, id: SpareId) -> Result<()> {
    Ok(host.store.write(|tables| tables.unstock_spare(id)).map(drop)?)
}

pub(super) fn copy(host: &Host, git_dir: &Path, key: &Key) -> Result<()> {
    host.spares.await_adds();
    let _one_at_a_time = host.spares.copier.lock();
    let mut wanted = usize::from(host.settings()?.spares()?);
    while let Some((id, kept)) = kept(host, git_dir, key).filter(|_| wanted > 0) {
        let copies: Vec<_> =
            with_key(host, git_dir, key).filter(|(_, it)| it.content == Content::SpareInstall).collect();
        if copies.iter().any(|(_, copy)| copy.bytes < kept.bytes / 2) {
            wanted = wanted.max(BURST);
        }
        if copies.len() >= wanted || !spares::has_room_for(host, kept.bytes)? || host.daemon.shutdown.has_begun() {
            break;
        }
        let copying = Arc::new(Copying { key: key.exact.clone(), is_wanted: false.into(), left: Default::default() });
        let outcome = copy_once(host, id, kept, &copying);
        *host.spares.copying.lock() = None;
        if outcome.is_err() {
            discard(host, id)?;
        }
        // The lane that took the copy over orders the next.
        if outcome.is_err() || copying.is_wanted.load(SeqCst) {
            return outcome;
        }
    }
    retire_outdated(host, git_dir, key)
}

fn copy_once(host: &Host, id: SpareId, kept: Ready, copying: &Arc<Copying>) -> Result<()> {
    let mut left = copying.left.lock();
    *host.spares.copying.lock() = Some(copying.clone());
    let (spare, original) = (Held::new(host)?, Original::open(host, id, &kept)?);
    let copy_until_wanted = || -> Result<usize> {
        for (done, entry) in original.entries.iter().enumerate() {
            if copying.is_wanted.load(SeqCst) || host.daemon.shutdown.has_begun() {
                return Ok(done);
            }
            original.copy(entry, spare.path())?;
            if done == original.entries.len() / 2 {
                fault::checkpoint("install:half-copied")?;
            }
        }
        Ok(original.entries.len())
    };
    let done = at_low_priority(copy_until_wanted)?;
    if done < original.entries.len() {
        *left = Some((spare.hand_over(), done));
        return Ok(());
    }
    let shares_blocks = original.copy_index(spare.path())?;
    let (sealed_at_ns, bytes) = seal::seal(host, &spare)?;
    let inodes = original.entries.iter().filter(|entry| entry.kind != Kind::Link).count() as u64;
    let bytes = if shares_blocks { bytes.min(inodes * BYTES_OF_AN_INODE) } else { bytes };
    spare.stock(&Ready { content: Content::SpareInstall, sealed_at_ns, bytes, created_at: now(), ..kept })
}

/// Only the key in use has spares, if it is kept.
fn retire_outdated(host: &Host, git_dir: &Path, key: &Key) -> Result<()> {
    let is_kept = kept(host, git_dir, key).is_some();
    let mut recent = vec![key.exact.clone()];
    for (_, ready) in of_repository(host, git_dir).rev().filter(|(_, it)| it.content != Content::SpareInstall) {
        recent.extend(Some(ready.recipe).filter(|other| recent.len() < KEPT_KEYS && !recent.contains(other)));
    }
    let is_outdated = |ready: &Ready| match ready.content {
        Content::Checkout => false,
        Content::SpareInstall if is_kept => ready.recipe != key.exact,
        _ => !recent.contains(&ready.recipe),
    };
    spares::retire(host, |ready| ready.git_dir == git_dir && is_outdated(ready)).map(drop)
}
