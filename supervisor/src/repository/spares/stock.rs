//! Making spares, and deleting those that are spent, spoiled or old.

use std::time::Duration;

use ccam_state::{Content, Ready, SpareId};

use super::held::ready;
use super::{Held, INDEX, Recipe, TREE, seal};
use crate::failure::{Context, Result};
use crate::files;
use crate::git::checkout;
use crate::host::{Host, Ours, now};
use crate::process::at_low_priority;
use crate::watcher::Tree;

/// What must be left free beside four times a spare's size.
const HEADROOM: u64 = 1 << 30;

pub fn is_stocked(host: &Host, recipe: &Recipe) -> bool {
    ready(host).iter().any(|(_, ready)| recipe.made(ready))
}

pub fn has_room_for(host: &Host, bytes: u64) -> Result<bool> {
    Ok(files::free_bytes(host.root.path())? >= HEADROOM + 4 * bytes)
}

/// Brings the repository's spares up to the number in the settings. `size` is asked only if one is needed.
pub fn replenish(host: &Host, recipe: &Recipe, commit: &str, size: impl Fn() -> Result<u64> + Sync) -> Result<()> {
    host.spares.await_adds();
    let _one_at_a_time = host.spares.building.lock();
    let wanted = usize::from(host.settings()?.spares()?);
    let is_of_repository = |ready: &Ready| ready.content == Content::Checkout && ready.git_dir == recipe.git_dir;
    retire(host, |ready| is_of_repository(ready) && (wanted == 0 || ready.recipe != recipe.digest))?;
    while ready(host).iter().filter(|(_, ready)| is_of_repository(ready)).count() < wanted {
        if recipe.runs_a_filter(commit)?
            || !has_room_for(host, at_low_priority(&size)?)?
            || host.daemon.shutdown.has_begun()
        {
            break;
        }
        let _in_flight = host.daemon.shutdown.in_flight();
        let stocked = Held::new(host).and_then(|spare| {
            let ready = at_low_priority(|| build(host, recipe, commit, &spare))?;
            spare.stock(&ready)
        });
        stocked.inspect_err(|_| drop(retire(host, |_| false)))?;
    }
    Ok(())
}

fn build(host: &Host, recipe: &Recipe, commit: &str, spare: &Held) -> Result<Ready> {
    let tree = spare.path().join(TREE);
    std::fs::create_dir(&tree).at("create", &tree)?;
    checkout::fill(&recipe.git.elsewhere(&tree, &spare.path().join(INDEX)), commit)?;
    let (sealed_at_ns, bytes) = seal::seal(host, spare)?;
    Ok(Ready {
        git_dir: recipe.git_dir.clone(),
        content: Content::Checkout,
        recipe: recipe.digest.clone(),
        commit: commit.into(),
        sealed_at_ns,
        bytes,
        created_at: now(),
    })
}

/// Deletes the ready spares that are `unwanted`, and all leftovers. Returns the former.
pub fn retire(host: &Host, unwanted: impl Fn(&Ready) -> bool) -> Result<Vec<Ready>> {
    let (mut retired, mut doomed) = (Vec::new(), Vec::new());
    {
        let mut in_use = host.spares.in_use.lock();
        for (id, ready) in host.store.read(|tables| tables.spares())? {
            if ready.as_ref().is_none_or(&unwanted) && in_use.insert(id) {
                doomed.push(id);
                retired.extend(ready);
            }
        }
    }
    let delete = |id: SpareId| {
        host.store.write(|tables| tables.unstock_spare(id))?;
        host.watcher.forget(&Tree::Spare(id));
        let (folder, workshop) = (Ours::spare(&host.root, id)?, Ours::workshop(&host.root, id)?);
        // A daemon that was killed may have left an install running.
        host.stack_of_spare(&folder, id).end_all(&[], &[], Duration::ZERO).to("end an install")?;
        at_low_priority(|| workshop.delete().and_then(|()| folder.delete()))?;
        Ok(host.store.write(|tables| tables.delete_spare(id)).map(drop)?)
    };
    let deleted: Vec<Result<()>> = doomed.iter().map(|id| delete(*id)).collect();
    host.spares.in_use.lock().retain(|id| !doomed.contains(id));
    deleted.into_iter().collect::<Result<()>>().map(|()| retired)
}
