//! How an operation waits for its turn at what the lanes of a repository share. The repository's actor gives them out.

use std::path::Path;
use std::sync::{Arc, Weak};

use ccam_protocol::{LaneId, Slug};

use crate::failure::Result;

/// Each has a queue of its own, so that a slow network delays no `add`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    /// Choosing a slug and a branch.
    Names,
    /// Changing refs, configuration or the list of worktrees, which git does not make safe by itself.
    Refs,
    /// Two fetches would fight over the same refs.
    Fetch,
}

pub trait Repositories: Send + Sync {
    fn take_turn(&self, git_dir: &Path, subject: Subject) -> Result<Turn>;
}

/// The names that a lane is about to get. Nobody else is given them for as long as this lives.
pub struct Reservation {
    pub lane: LaneId,
    pub slug: Slug,
    pub branch: String,
}

type End = Box<dyn FnOnce(Option<Weak<Reservation>>) + Send + Sync>;

/// It ends when it is dropped.
pub struct Turn {
    pub reservations: Vec<Arc<Reservation>>,
    made: Option<Weak<Reservation>>,
    end: Option<End>,
}

impl Turn {
    pub fn new(reservations: Vec<Arc<Reservation>>, end: End) -> Self {
        Self { reservations, made: None, end: Some(end) }
    }

    pub fn reserve(mut self, reservation: Reservation) -> Arc<Reservation> {
        let reservation = Arc::new(reservation);
        self.made = Some(Arc::downgrade(&reservation));
        reservation
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Some(end) = self.end.take() {
            end(self.made.take());
        }
    }
}
