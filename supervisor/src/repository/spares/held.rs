//! The spares in stock, and holding one while a thread is at work on it.

use std::path::Path;

use ccam_state::{Ready, SpareId};

use crate::failure::Result;
use crate::host::{Host, Ours};

pub fn ready(host: &Host) -> Vec<(SpareId, Ready)> {
    let spares = host.store.read(|tables| tables.spares()).unwrap_or_default();
    spares.into_iter().filter_map(|(id, ready)| Some((id, ready?))).collect()
}

/// Nobody else hands it out or deletes it. Dropped without being stocked, it is left over, and soon deleted.
pub struct Held<'a> {
    host: &'a Host,
    pub id: SpareId,
    pub folder: Ours,
    is_handed_over: bool,
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        if !self.is_handed_over {
            self.host.spares.in_use.lock().remove(&self.id);
        }
    }
}

impl<'a> Held<'a> {
    /// With an empty folder.
    pub fn new(host: &'a Host) -> Result<Self> {
        let mut in_use = host.spares.in_use.lock();
        let id = host.store.write(|tables| tables.new_spare())?;
        let folder = Ours::spare(&host.root, id)?;
        in_use.insert(id);
        drop(in_use);
        let held = Self { host, id, folder, is_handed_over: false };
        held.folder.delete()?;
        crate::files::create_private_dir(held.path())?;
        Ok(held)
    }

    /// Takes out of stock the spare that `rank` puts highest.
    pub fn take<R: Ord>(host: &'a Host, rank: impl Fn(&Ready) -> Option<R>) -> Option<(Self, Ready)> {
        let mut in_use = host.spares.in_use.lock();
        let free = ready(host).into_iter().filter(|(id, _)| !in_use.contains(id));
        let (id, ready) = free.filter(|(_, ready)| rank(ready).is_some()).max_by_key(|(_, ready)| rank(ready))?;
        let folder = Ours::spare(&host.root, id).ok()?;
        host.store.write(|tables| tables.unstock_spare(id)).ok()?;
        in_use.insert(id);
        Some((Self { host, id, folder, is_handed_over: false }, ready))
    }

    /// It stays held, for the thread that calls [`Self::resume`].
    pub fn hand_over(mut self) -> SpareId {
        self.is_handed_over = true;
        self.id
    }

    pub fn resume(host: &'a Host, id: SpareId) -> Result<Self> {
        Ok(Self { host, id, folder: Ours::spare(&host.root, id)?, is_handed_over: false })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn stock(self, ready: &Ready) -> Result<()> {
        self.host.store.write(|tables| tables.stock_spare(self.id, ready))?;
        self.host.expiry_changed.notify_one();
        Ok(())
    }
}
