//! The set-up after an `undo`. Its hooks may rewrite what was just restored, so the record outlives them.

use std::fs;
use std::path::{Path, PathBuf};

use super::setup;
use crate::environment::is_editable;
use crate::failure::Result;
use crate::job::Job;
use crate::undo::record::Saved;
use crate::undo::snapshot::{self, Before};

pub fn run(job: &Job, top: &Path, saved: &Saved) -> Result<()> {
    let content = |path: &PathBuf| Some(top.join(path)).filter(|it| is_editable(it)).and_then(|it| fs::read(it).ok());
    // The env files that were given the lane's present values, which is no loss.
    let mut updated = None;
    let outcome = setup::unasked_after(job, &mut || {
        let altered = saved.altered(top)?.into_iter();
        updated = Some(Vec::from_iter(altered.filter_map(|path| Some((content(&path)?, path)))));
        Ok(())
    });
    let lost = updated.map_or(Ok(Vec::new()), |updated| {
        let is_ours = |path: &PathBuf| updated.iter().any(|it| it.1 == *path && content(path).as_ref() == Some(&it.0));
        saved.altered(top).map(|altered| altered.into_iter().filter(|path| !is_ours(path)).collect())
    });
    let harm = lost.map(|lost: Vec<_>| (!lost.is_empty()).then(|| snapshot::files_lost(Before::Setup, saved, &lost)));
    snapshot::keep_if_harmed(job, saved, harm, outcome)
}
