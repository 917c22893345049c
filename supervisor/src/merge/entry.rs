//! What passes between a lane's operation and the queue.

use std::sync::mpsc::{Receiver, Sender};

use ccam_protocol::{Code, Error, Event, LaneId, Notice};
use ccam_state::{Landing, StoredLane};

use super::base_branch::BaseBranch;
use crate::failure::Result;
use crate::git::standing::Standing;
use crate::git::{Config, Git};
use crate::host::{Host, label};
use crate::process::Interrupt;
use crate::requester::Requester;

/// A lane's commits, waiting to go in.
pub struct Entry {
    pub lane: StoredLane,
    /// It goes in only after this one.
    pub parent: Option<LaneId>,
    /// The commits are those behind `tip`, and not behind the fork of `standing`.
    pub tip: String,
    /// As the lane was examined.
    pub standing: Standing,
    /// In the lane, with the environment of whoever asked.
    pub git: Git,
    pub config: Config,
    pub requester: Requester,
    /// Where the base was when its caller was shown what a push would publish.
    pub shown_base: Option<String>,
    /// `down` takes the lane out of the queue.
    pub interrupt: Interrupt,
    pub orders: Sender<Order>,
}

/// The lanes that wait for one base on the same terms.
pub struct Party {
    pub base: BaseBranch,
    pub terms: Terms,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Terms {
    pub push: bool,
    pub test: bool,
}

pub enum Order {
    /// Check that the lane is as it was, write the journal, and answer.
    GetReady {
        landing: Landing,
        tip: String,
        answer: Sender<Result<()>>,
    },
    /// The base was not moved after all.
    StandBy,
    /// The lane is in. The lanes finish in the order in which they went in, so the newest undo record is the last
    /// one's: `turn` closes when the one before has dropped its `done`.
    Finish {
        turn: Receiver<()>,
        done: Sender<()>,
        notices: Vec<Notice>,
    },
    Leave(Error),
}

impl Entry {
    /// A lane that has left no longer listens.
    pub fn order(&self, order: Order) {
        let _ = self.orders.send(order);
    }

    pub fn tell(&self, host: &Host, message: &str) {
        let event = Event::Progress { lane: self.lane.id, message: message.into() };
        self.requester.try_tell(event.clone());
        host.events.publish(event);
    }
}

pub fn check_unchanged(lane: &StoredLane, expected: &str, found: &str) -> Result<()> {
    if expected == found {
        return Ok(());
    }
    Err(Error::new(Code::Stale, format!("{} changed while it waited to be merged", label(lane))).hint("merge it again"))
}
