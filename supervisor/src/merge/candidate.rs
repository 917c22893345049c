//! The commits that the base would have: each lane's on top of those before it, made in memory.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use ccam_protocol::words::short;
use ccam_protocol::{Code, Details, Error, LaneId};

use super::entry::Entry;
use crate::failure::Result;
use crate::files::named;
use crate::git::standing::{Past, Standing};
use crate::git::{replay, trees};
use crate::host::label;

/// One lane's part of a candidate.
#[derive(Clone)]
pub struct Step<'a> {
    pub entry: &'a Entry,
    pub before: String,
    pub after: String,
}

pub struct Candidate<'a> {
    pub steps: Vec<Step<'a>>,
    pub tip: String,
    /// The lanes that are not in it, and why.
    pub left_out: BTreeMap<LaneId, Error>,
}

/// It remembers each lane's commits on each tip, so what was tested keeps its ids.
pub struct Builder<'a> {
    pub base: &'a str,
    pub start: &'a str,
    placed: HashMap<(LaneId, String), Result<String>>,
}

impl<'a> Builder<'a> {
    pub fn new(base: &'a str, start: &'a str) -> Self {
        Self { base, start, placed: HashMap::new() }
    }

    /// A lane that conflicts is left out too. It is tried again in the next candidate, which may lack what it conflicts
    /// with.
    pub fn build<'e>(&mut self, entries: &'e [Entry], without: &BTreeMap<LaneId, Error>) -> Candidate<'e> {
        let mut made = Candidate { steps: Vec::new(), tip: self.start.into(), left_out: without.clone() };
        for entry in entries.iter().filter(|entry| !without.contains_key(&entry.lane.id)) {
            match self.place(entry, &made) {
                Ok(after) => {
                    let before = std::mem::replace(&mut made.tip, after.clone());
                    made.steps.push(Step { entry, before, after });
                }
                Err(refusal) => drop(made.left_out.insert(entry.lane.id, refusal)),
            }
        }
        made
    }

    fn place(&mut self, entry: &Entry, so_far: &Candidate) -> Result<String> {
        if let Some(parent) = entry.parent.filter(|id| so_far.steps.iter().all(|step| step.entry.lane.id != *id)) {
            let fact = format!("{} is stacked on lane {parent}, which did not go in", label(&entry.lane));
            return Err(Error::new(Code::Blocked, fact).hint("mend that lane, and merge both again"));
        }
        let base = self.base;
        let rebase = || {
            let standing = standing_of(entry, &so_far.tip)?.ok_or_else(|| {
                Error::new(Code::BadBase, format!("{} shares no history with {base}", label(&entry.lane)))
            })?;
            replay::rebase(&entry.git, &entry.config, &standing)?
                .or_else(|files| Err(conflict(entry, base, so_far, &standing, &files)?))
        };
        self.placed.entry((entry.lane.id, so_far.tip.clone())).or_insert_with(rebase).clone()
    }
}

fn standing_of(Entry { git, tip, standing, .. }: &Entry, base: &str) -> Result<Option<Standing>> {
    if (tip, base) == (&standing.head, &standing.base) {
        return Ok(Some(standing.clone()));
    }
    let fork = Some(standing.fork.as_str());
    Standing::of(git, tip, base, Past { footing: fork, merged_after: fork.filter(|_| standing.was_reverted) })
}

fn conflict(entry: &Entry, base: &str, so_far: &Candidate, standing: &Standing, files: &[PathBuf]) -> Result<Error> {
    let mut others = Vec::new();
    for Step { entry: other, before, after } in &so_far.steps {
        let is_involved = trees::changes(&entry.git, before, after)?.iter().any(|change| files.contains(&change.path));
        others.extend(is_involved.then(|| label(&other.lane)));
    }
    let with = if others.is_empty() { base.into() } else { others.join(" and ") };
    let is_whole_clean = trees::merge(&entry.git, &standing.base_to_merge_with(&entry.git)?, &standing.head)?.is_ok();
    let hint = match is_whole_clean {
        true => "only one of its earlier commits conflicts, so it goes in with --squash".into(),
        false => format!(
            "in the lane, run `git rebase --onto {base} {}`, resolve the conflict, and merge again",
            short(&entry.standing.fork)
        ),
    };
    let fact = format!("{} conflicts with {with}{}", label(&entry.lane), in_files(files));
    Ok(Error::new(Code::Conflict, fact).hint(hint).details(Details::Conflict { files: trees::names(files) }))
}

/// Git names no file for some conflicts between folders.
pub fn in_files(files: &[PathBuf]) -> String {
    if files.is_empty() { String::new() } else { format!(" in {}", named(files.iter())) }
}
