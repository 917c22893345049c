//! A verb's one undo record. It is taken before the first hook that runs unasked, or else just before the verb
//! discards.
//!
//! If a hook changes your work, `undo` restores it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use ccam_protocol::words::short;
use ccam_protocol::{Counts, Error, UndoId, Verb};
use ccam_state::{Effect, Summary, UndoState};

use super::amend::{self, Later};
use super::flush::flush;
use super::record::{KEPT, LATER, Saved};
use super::save::{self, Pending};
use super::{expiry, objects};
use crate::databases::KEYS_FOLDER;
use crate::failure::Result;
use crate::files::{self, named};
use crate::git::with_nuls;
use crate::job::Job;
use crate::worktree::Destroyable;
use crate::worktree::inventory::File;
use crate::worktree::survey::{Purpose, Survey};

/// Every snapshot ends with [`Snapshot::finish`].
pub struct Snapshot<'a> {
    job: &'a Job,
    /// What its record is listed as.
    action: &'static str,
    effect: Option<Effect>,
    state: State,
}

enum State {
    /// The lane is new, or is not ours to change.
    NotNeeded,
    NotTaken,
    /// A copy of all of the lane's work.
    Copied(UndoId),
    /// It has what the verb discards, which are the files in `discarded`.
    Saved {
        id: UndoId,
        discarded: BTreeSet<PathBuf>,
        has_ignored_files: bool,
    },
}

impl<'a> Snapshot<'a> {
    pub fn new(job: &'a Job, action: &'static str) -> Self {
        Self { job, action, effect: None, state: State::NotTaken }
    }

    pub fn not_needed(job: &'a Job) -> Self {
        Self { job, action: "", effect: None, state: State::NotNeeded }
    }

    /// What the verb does beside changing the lane, for `undo` to take back too. It must come before the record is
    /// made.
    pub fn note_effect(&mut self, effect: Effect) {
        self.effect = Some(effect);
    }

    fn with_effect(&self, Pending { id }: Pending) -> Result<UndoId> {
        if self.effect.is_some() {
            self.job.write(|tables| {
                let summary = tables.undo_record(id)?.map(|(_, it)| Summary { effect: self.effect.clone(), ..it });
                summary.map(|summary| tables.describe_undo_record(id, &summary)).transpose()
            })?;
        }
        Ok(id)
    }

    fn open(&self, id: UndoId) -> Result<Saved> {
        Saved::open(&self.job.host.root, id)
    }

    /// Sees to it that the record has all that a hook could destroy.
    pub fn before_hook(&mut self) -> Result<Option<UndoId>> {
        let (job, host) = (self.job, &self.job.host);
        match self.state {
            State::NotNeeded => return Ok(None),
            State::Saved { id, has_ignored_files: true, .. } => return Ok(Some(id)),
            State::Saved { id, .. } if self.open(id)?.paths(KEPT)?.is_empty() => return Ok(Some(id)),
            State::NotTaken | State::Copied(_) | State::Saved { .. } => {}
        }
        job.progress("copying the lane's work");
        let lane = job.guard()?;
        let survey = Survey::take(lane.record(), lane.checkout(), Purpose::Remove)?;
        let id = match self.state {
            State::Copied(id) => self.add_newer(id, &lane, &survey).map(|()| id)?,
            State::Saved { id, ref mut has_ignored_files, .. } => {
                *has_ignored_files = true;
                // The verb has replaced all other files, and the record has what was there.
                let saved = self.open(id)?;
                let kept: BTreeSet<_> = saved.paths(KEPT)?.into_iter().collect();
                let stayed = survey.inventory.files.iter().filter(|it| it.path.ancestors().any(|it| kept.contains(it)));
                amend::add(&saved, lane.path(), stayed.map(File::parts), Later::Replacements).map(|()| id)?
            }
            State::NotTaken | State::NotNeeded => {
                let id = self.with_effect(save::save_copy(host, &lane, &survey, self.action)?)?;
                self.state = State::Copied(id);
                job.write(|tables| tables.move_undo_record(id, UndoState::Saving, UndoState::Held)).map(|_| id)?
            }
        };
        flush(host, id).map(|()| Some(id))
    }

    /// Sees to it that the record has all that is in `survey`. The verb publishes it when it commits to going ahead.
    pub fn before_discarding(&mut self, lane: &Destroyable, survey: &Survey) -> Result<UndoId> {
        let (id, has_ignored_files) = match self.state {
            State::Copied(id) | State::Saved { id, .. } => {
                self.job.warn(
                    self.harm_to_files(id, lane)?.map(|harm| format!("{harm} while a hook ran; record {id} has yours")),
                );
                self.add_newer(id, lane, survey)?;
                let (saved, ignored) = (self.open(id)?, survey.counts().ignored);
                files::write_durably(&saved.folder.join(KEPT), &with_nuls(&survey.inventory.kept))?;
                amend::describe(&self.job.host, &saved, |it| Summary {
                    counts: Counts { ignored, ..it.counts },
                    ..it
                })?;
                (id, true)
            }
            State::NotTaken | State::NotNeeded => {
                (self.with_effect(save::save(&self.job.host, lane, survey, self.action)?)?, false)
            }
        };
        let discarded = survey.inventory.files.iter().map(|file| file.path.clone()).collect();
        self.state = State::Saved { id, discarded, has_ignored_files };
        Ok(id)
    }

    /// For a verb that has run no hook, and leaves the lane's files in place. The verb publishes the record.
    pub fn before_changing(&mut self, lane: &Destroyable, survey: &Survey) -> Result<UndoId> {
        let id = self.with_effect(save::save_copy(&self.job.host, lane, survey, self.action)?)?;
        let discarded = survey.inventory.files.iter().map(|file| file.path.clone()).collect();
        self.state = State::Saved { id, discarded, has_ignored_files: false };
        Ok(id)
    }

    fn add_newer(&self, id: UndoId, lane: &Destroyable, survey: &Survey) -> Result<()> {
        let saved = self.open(id)?;
        amend::add(&saved, lane.path(), survey.inventory.files.iter().map(File::parts), Later::Replacements)?;
        if !survey.objects().iter().all(|object| saved.manifest.objects.contains(object)) {
            objects::save(lane.checkout(), survey, &saved.manifest.start, &saved.folder)?;
            let moved = survey.history.head.as_ref().filter(|head| Some(*head) != saved.manifest.head.as_ref());
            if let Some(head) = moved {
                // With a later file the record outlives its `undo`, which leaves no branch on that commit.
                files::create_private_dir(&saved.folder.join(LATER))?;
                files::write_private(&saved.folder.join(LATER).join(format!("commit-{head}")), b"")?;
                amend::describe(&self.job.host, &saved, |it| Summary { has_other_commits: true, ..it })?;
                self.job.warn([format!("a hook moved HEAD to {}, which record {id} has too", short(head))]);
            }
        }
        Ok(())
    }

    /// A record that the verb did not publish stays only if a hook has changed the lane's work.
    pub fn finish<T>(self, outcome: Result<T>) -> Result<T> {
        let job = self.job;
        let (State::Copied(id) | State::Saved { id, .. }) = self.state else { return outcome };
        let (state, entry) =
            job.host.store.read(|tables| Ok((tables.undo_record(id)?, tables.unfinished(job.lane)?)))?;
        let harm = match state.map(|(state, _)| state) {
            // Recovery decides what becomes of it.
            _ if entry.is_some_and(|entry| entry.intent.record() == Some(id)) => None,
            Some(UndoState::Saving) => job.write(|tables| Pending::abandon(id, tables)).map(|_| None)?,
            Some(UndoState::Held) => {
                // In doubt, it stays.
                let harm = self.harm_to(id).unwrap_or_else(|failure| Some(failure.message));
                let to = if harm.is_some() { UndoState::Saved } else { UndoState::Dropping };
                job.write(|tables| tables.move_undo_record(id, UndoState::Held, to))?;
                job.afterwards(|host| {
                    expiry::tidy(host, &host.own_requester());
                    Ok(())
                });
                harm
            }
            Some(UndoState::Saved) => self.harm_to_ignored_files().unwrap_or_else(|failure| Some(failure.message)),
            Some(UndoState::Restoring | UndoState::Dropping) | None => None,
        };
        let Some(harm) = harm else { return outcome };
        let fact = format!("{harm} while a hook ran; {} brings yours back", Verb::Undo.with(id));
        match outcome {
            Ok(_) => outcome.inspect(|_| job.warn([fact])),
            Err(error) => Err(Error { message: format!("{error}; {fact}"), ..error }),
        }
    }

    /// The copy, and in words what has changed since it was made, if anything has that only the copy now holds.
    pub fn harm(&self) -> Option<(UndoId, String)> {
        let State::Copied(id) = self.state else { return None };
        self.harm_to(id).unwrap_or_else(|failure| Some(failure.message)).map(|harm| (id, harm))
    }

    fn harm_to(&self, id: UndoId) -> Result<Option<String>> {
        let (lane, saved) = (self.job.guard()?, self.open(id)?);
        if let Some(harm) = self.harm_to_files(id, &lane)? {
            return Ok(Some(harm));
        } else if saved.folder.join(KEYS_FOLDER).exists() {
            return Ok(Some("the lane's Redis keys may have changed".into()));
        }
        let objects = Survey::take(lane.record(), lane.checkout(), Purpose::Reset { on_new_branch: false })?.objects();
        let has_all = saved.manifest.objects.iter().all(|object| objects.contains(object));
        Ok((!has_all).then(|| "commits or staged work changed".into()))
    }

    fn harm_to_files(&self, id: UndoId, lane: &Destroyable) -> Result<Option<String>> {
        let saved = self.open(id)?;
        let mut lost = saved.altered(lane.path())?;
        lost.retain(|path| !saved.has_grown(lane.path(), path));
        Ok((!lost.is_empty()).then(|| changed(&lost)))
    }

    fn harm_to_ignored_files(&self) -> Result<Option<String>> {
        let State::Saved { id, discarded, has_ignored_files: true } = &self.state else { return Ok(None) };
        // A lane that was removed has no files that stayed.
        let Ok(record) = self.job.record() else { return Ok(None) };
        let saved = self.open(*id)?;
        let harmed = amend::drop_unharmed(&saved, &record.lane.cwd, discarded)?;
        amend::describe(&self.job.host, &saved, |summary| summary)?;
        Ok((!harmed.is_empty()).then(|| changed(&harmed)))
    }
}

/// A nested repository is named once, and not by the files in its `.git`.
fn changed(files: &[PathBuf]) -> String {
    let repositories = files.iter().filter_map(|file| file.ancestors().find(|it| it.ends_with(".git"))?.parent());
    let repositories: BTreeSet<_> = repositories.collect();
    let shown = files.iter().map(|file| file.ancestors().find(|it| repositories.contains(it)).unwrap_or(file));
    format!("{} changed", named(BTreeSet::from_iter(shown).iter()))
}

/// For a failure to add the lane's data to its record.
pub fn not_saved(error: Error) -> Error {
    Error { message: format!("nothing was discarded, since saving for undo failed: {error}"), ..error }
}
