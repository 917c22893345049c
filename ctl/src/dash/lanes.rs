//! The list of lanes: which there are, which pass the filter, and which one is selected.

use std::collections::BTreeMap;

use ccam_protocol::{Lane, LaneId, Listed, StackState, Status};
use tui_input::Input;

use crate::result::Result;

#[derive(Default)]
pub struct Lanes {
    all: BTreeMap<LaneId, Listed>,
    /// Kept by id, so that lanes coming and going never move it to another.
    wanted: Option<LaneId>,
    pub filter: Input,
    /// The first row on the screen.
    pub top: usize,
}

impl Lanes {
    pub fn all(&self) -> impl ExactSizeIterator<Item = &Listed> {
        self.all.values()
    }

    pub fn visible(&self) -> Vec<&Listed> {
        let filter = self.filter.value().to_lowercase();
        self.all().filter(|row| filter.split_whitespace().all(|word| fits(row, word))).collect()
    }

    /// Its place among the visible: that of the wanted lane, else of the next, else the last.
    pub fn position(&self) -> Option<usize> {
        let visible = self.visible();
        visible.iter().position(|row| Some(row.lane.id) >= self.wanted).or(visible.len().checked_sub(1))
    }

    pub fn selected(&self) -> Option<&Listed> {
        self.position().map(|place| self.visible()[place])
    }

    pub fn select(&mut self, lane: LaneId) {
        self.wanted = Some(lane);
    }

    pub fn step(&mut self, by: isize) {
        let Some(place) = self.position() else { return };
        let visible = self.visible();
        self.wanted = Some(visible[place.saturating_add_signed(by).min(visible.len() - 1)].lane.id);
    }

    /// Whether there was one.
    pub fn select_next_waiting(&mut self) -> bool {
        let mut visible = self.visible();
        visible.rotate_left(self.position().map_or(0, |place| place + 1));
        let next = visible.iter().find(|row| row.lane.status == Status::Waiting).map(|row| row.lane.id);
        self.wanted = next.or(self.wanted);
        next.is_some()
    }

    /// The counts stay until there are new ones, so that the column does not flicker.
    pub fn replace(&mut self, lanes: Vec<Listed>) {
        let mut old = std::mem::take(&mut self.all);
        for row in lanes {
            let counted = old.remove(&row.lane.id).map(|old| (old.git, old.progress, old.git_error));
            let (git, progress, git_error) = counted.unwrap_or_default();
            self.all.insert(row.lane.id, Listed { git, progress, git_error, ..row });
        }
    }

    pub fn put(&mut self, lane: Lane) {
        match self.all.get_mut(&lane.id) {
            Some(row) => row.lane = lane,
            None => drop(self.all.insert(lane.id, Listed::new(lane, StackState::Down))),
        }
    }

    pub fn remove(&mut self, lane: LaneId) {
        self.all.remove(&lane);
    }

    pub fn set_stack(&mut self, lane: LaneId, stack: StackState) {
        self.all.entry(lane).and_modify(|row| row.stack = stack);
    }

    pub fn set_counts(&mut self, counted: Result<Vec<Listed>>) {
        let counted = match counted {
            Ok(counted) => counted,
            Err(error) => {
                let fail = |row: &mut Listed| {
                    (row.git, row.progress, row.git_error) = (None, None, Some(error.message.clone()))
                };
                return self.all.values_mut().for_each(fail);
            }
        };
        for Listed { lane, git, progress, git_error, .. } in counted {
            let Some(row) = self.all.get_mut(&lane.id) else { continue };
            (row.git, row.progress, row.git_error) = (git, progress, git_error);
            // No event tells of a switch of branch, or of a directory that has gone or come back.
            row.lane.branch = lane.branch;
            if [row.lane.status, lane.status].contains(&Status::Missing) {
                row.lane.status = lane.status;
            }
        }
    }
}

/// A state is found by how it begins, and a name by any part of it.
fn fits(Listed { lane, stack, progress, .. }: &Listed, word: &str) -> bool {
    let work = progress.as_ref().map(|it| it.work.to_string()).unwrap_or_default();
    let ours = [lane.kind.to_string(), lane.status.to_string(), stack.to_string(), work];
    let repository = lane.repository();
    let theirs = [
        Some(lane.slug.as_str()),
        Some(&lane.title),
        lane.branch.as_deref(),
        lane.stage.as_deref(),
        repository.as_deref(),
    ];
    lane.id.to_string() == word
        || ours.iter().any(|text| text.starts_with(word))
        || theirs.iter().flatten().any(|text| text.to_lowercase().contains(word))
}
