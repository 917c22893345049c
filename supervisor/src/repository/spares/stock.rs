//! Making spares, and deleting those that are spent, spoiled or old.

use std::path::Path;

use ccam_state::{Ready, SpareId};
use walkdir::WalkDir;

use super::{INDEX, Recipe, TREE};
use crate::failure::{Context, Result};
use crate::files;
use crate::git::checkout;
use crate::host::{Host, Ours, now};
use crate::process::at_low_priority;
use crate::watcher::Tree;

/// What must be left free beside four times a spare's size.
const HEADROOM: u64 = 1 << 30;

pub fn is_stocked(host: &Host, recipe: &Recipe) -> bool {
    let spares = host.store.read(|tables| tables.spares()).unwrap_or_default();
    spares.iter().filter_map(|(_, ready)| ready.as_ref()).any(|ready| recipe.made(ready))
}

/// Brings the repository's spares up to the number in the settings. `size` is asked only if one is needed.
pub fn replenish(host: &Host, recipe: &Recipe, commit: &str, size: impl Fn() -> Result<u64> + Sync) -> Result<()> {
    host.spares.await_adds();
    let _one_at_a_time = host.spares.building.lock();
    let wanted = usize::from(host.settings()?.spares()?);
    retire(host, |ready| ready.git_dir == recipe.git_dir && (wanted == 0 || ready.recipe != recipe.digest))?;
    let stock = || host.store.read(|tables| tables.spares()).map(|all| all.into_iter().filter_map(|(_, ready)| ready));
    while stock()?.filter(|ready| ready.git_dir == recipe.git_dir).count() < wanted {
        if recipe.runs_a_filter(commit)?
            || files::free_bytes(host.root.path())? < HEADROOM + 4 * at_low_priority(&size)?
            || host.daemon.shutdown.has_begun()
        {
            break;
        }
        let (_in_flight, mut in_use) = (host.daemon.shutdown.in_flight(), host.spares.in_use.lock());
        let id = host.store.write(|tables| tables.new_spare())?;
        in_use.insert(id);
        drop(in_use);
        let built = at_low_priority(|| build(host, recipe, commit, id));
        let stocked = built.and_then(|ready| Ok(host.store.write(|tables| tables.stock_spare(id, &ready))?));
        host.spares.in_use.lock().remove(&id);
        stocked.inspect_err(|_| drop(retire(host, |_| false)))?;
        host.expiry_changed.notify_one();
    }
    Ok(())
}

fn build(host: &Host, recipe: &Recipe, commit: &str, id: SpareId) -> Result<Ready> {
    let folder = Ours::spare(&host.root, id)?;
    folder.delete()?;
    let tree = folder.path().join(TREE);
    std::fs::create_dir_all(&tree).at("create", &tree)?;
    checkout::fill(&recipe.git.elsewhere(&tree, &folder.path().join(INDEX)), commit)?;
    checkout::stamp_after(folder.path(), files::lstat(&folder.path().join(INDEX))?.as_ref().map(files::changed_ns))?;
    let sealed_at_ns = checkout::stamped_at(folder.path())?;
    let watched = Tree::Spare(id);
    let bytes = size_if_untouched(folder.path(), sealed_at_ns, host.watcher.begin(&watched, &tree));
    let bytes = bytes.ok_or_else(|| crate::failure::internal("a spare was changed while it was made"))?;
    Ok(Ready {
        git_dir: recipe.git_dir.clone(),
        recipe: recipe.digest.clone(),
        commit: commit.into(),
        sealed_at_ns,
        bytes,
        created_at: now(),
    })
}

/// No edit, rename or change of mode can leave every time of change before the seal.
pub(super) fn size_if_untouched(folder: &Path, sealed_at_ns: i64, watch: impl Fn(&Path)) -> Option<u64> {
    let mut bytes = 0;
    watch(folder);
    for entry in [INDEX, TREE].into_iter().flat_map(|name| WalkDir::new(folder.join(name)).follow_root_links(false)) {
        let entry = entry.ok()?;
        if entry.file_type().is_dir() {
            watch(entry.path());
        }
        let metadata = entry.path().symlink_metadata().ok().filter(|found| files::changed_ns(found) < sealed_at_ns)?;
        bytes += std::os::unix::fs::MetadataExt::blocks(&metadata) * 512;
    }
    Some(bytes)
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
        at_low_priority(|| Ours::spare(&host.root, id)?.delete())?;
        Ok(host.store.write(|tables| tables.delete_spare(id)).map(drop)?)
    };
    let deleted: Vec<Result<()>> = doomed.iter().map(|id| delete(*id)).collect();
    host.spares.in_use.lock().retain(|id| !doomed.contains(id));
    deleted.into_iter().collect::<Result<()>>().map(|()| retired)
}
