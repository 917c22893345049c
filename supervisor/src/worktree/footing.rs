//! The base that a lane has now.

use ccam_state::{Footing, Record};

use super::Checkout;
use crate::failure::Result;
use crate::git::Config;
use crate::git::base::{self, Base, Wanted};
use crate::git::refs::Refs;
use crate::git::standing::Past;
use crate::host::label;

/// Once the lane's base has been deleted, here or on its remote, it is the base of the lane that it was stacked on, or
/// else the repository's default branch. `refs` must have the base's, and those of [`Wanted::Default`].
pub fn base_of(record: &Record, checkout: &Checkout, config: &Config, refs: &Refs) -> Result<Option<Base>> {
    let (git, footing) = (&checkout.repo, &record.footing);
    let Some(name) = &record.lane.base_branch else { return Ok(None) };
    let named = base::lookup(git, config, refs, name)?;
    if let Some(base) = named.filter(|base| !base.was_deleted_on_remote(config, footing.is_on_remote)) {
        return Ok(Some(if footing.parent.is_some() { base.at_local_tip() } else { base }));
    }
    if let Some(name) = &footing.parents_base
        && let Some(base) = base::branch(git, config, name)?.filter(|base| !base.was_deleted_on_remote(config, false))
    {
        return Ok(Some(base));
    }
    Ok(Wanted::Default.resolve(git, config, refs, &checkout.worktrees.main()).ok())
}

/// The same, for a lane whose folder may be gone.
pub fn read_base(record: &Record, checkout: &Checkout) -> Result<Option<Base>> {
    let mut patterns = Wanted::Default.patterns();
    patterns.extend(record.lane.base_branch.iter().flat_map(|name| base::patterns(name)));
    base_of(record, checkout, &Config::read(&checkout.repo)?, &Refs::read(&checkout.repo, &patterns)?)
}

/// Whether `base` stands in for one that was deleted.
pub fn is_replacement(record: &Record, base: &Base) -> bool {
    let name = record.lane.base_branch.as_ref();
    name != Some(&base.name) && name != Some(&base.found_as)
}

/// A base that was deleted may never have been merged, and then its commits have become the lane's.
pub fn past<'a>(record: &'a Record, base: &Base) -> Past<'a> {
    if is_replacement(record, base) { Past::default() } else { known_past(&record.footing) }
}

pub fn known_past(footing: &Footing) -> Past<'_> {
    Past { footing: footing.commit.as_deref(), merged_after: footing.merged_after.as_deref() }
}

/// The name of the lane's base and its footing, once it has been put on `base`.
pub fn on(record: &Record, base: &Base) -> (String, Footing) {
    let stacking = if is_replacement(record, base) { Footing::default() } else { record.footing.clone() };
    (base.name.clone(), Footing { former: None, merged_after: None, ..at(base, stacking) })
}

pub fn at(base: &Base, footing: Footing) -> Footing {
    Footing { commit: Some(base.commit.clone()), is_on_remote: base.on_remote.is_some(), ..footing }
}

/// Says so if `base` stands in for one that was deleted.
pub fn note(record: &Record, base: &Base) -> Option<String> {
    let former = record.lane.base_branch.as_ref().filter(|_| is_replacement(record, base))?;
    Some(format!(
        "{former} was deleted here or on its remote, so the base of {} is now {}",
        label(&record.lane),
        base.name
    ))
}
