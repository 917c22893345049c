//! All that the dashboard knows. `update`, `keys` and `verbs` change it; the views show it.

use std::collections::VecDeque;
use std::path::PathBuf;

use ccam_protocol::{Error, LaneId, Status, Timestamp};

use super::confirm::Confirm;
use super::detail::Detail;
use super::dialog::Dialog;
use super::lanes::Lanes;
use super::message::{Ask, Effect, Ticket};
use crate::render::Line;

#[derive(Default)]
pub enum Daemon {
    #[default]
    Connecting,
    Online,
    /// With the cause, unless there is simply none running.
    Offline(Option<Error>),
}

/// What takes the keys while there is no dialog.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Focus {
    #[default]
    List,
    Filter,
    /// The selected lane fills the screen.
    Lane,
}

#[derive(Default)]
pub struct State {
    pub daemon: Daemon,
    pub lanes: Lanes,
    /// Of the selected lane.
    pub detail: Option<Detail>,
    pub focus: Focus,
    /// The selected lane's diff takes the place of its logs.
    pub shows_diff: bool,
    /// The first is shown. One that an answer brings waits its turn, and never interrupts typing.
    pub dialogs: VecDeque<Dialog>,
    pub jobs: Vec<Job>,
    /// How the last verb went, until the next key.
    pub outcome: Vec<Line>,
    /// The checkout in which the dashboard was started.
    pub here: Option<PathBuf>,
    pub home: Option<PathBuf>,
    pub now: Timestamp,
    /// The spinner's position.
    pub spin: usize,
    last_ticket: Ticket,
    effects: Vec<Effect>,
}

impl State {
    pub fn new(here: Option<PathBuf>, home: Option<PathBuf>) -> Self {
        Self { here, home, ..Self::default() }
    }

    pub fn dialog(&self) -> Option<&Dialog> {
        self.dialogs.front().filter(|_| self.focus != Focus::Filter)
    }

    pub fn is_offline(&self) -> bool {
        matches!(self.daemon, Daemon::Offline(_))
    }

    /// Whether a spinner is showing.
    pub fn is_busy(&self) -> bool {
        !self.jobs.is_empty() || self.dialog().is_some_and(|dialog| dialog.awaits().is_some())
    }

    /// Whether the screen says how long an agent has waited.
    pub fn shows_a_wait(&self) -> bool {
        let inspection = self.detail.as_ref().and_then(|detail| detail.inspection.as_ref());
        inspection.is_some_and(|it| it.sessions.iter().any(|session| session.status == Status::Waiting))
    }

    pub fn cause(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn ask(&mut self, ask: Ask) {
        self.cause(Effect::Ask(ask));
    }

    pub fn send(&mut self, request: ccam_protocol::Request) -> Ticket {
        self.last_ticket.0 += 1;
        self.ask(Ask::Send(self.last_ticket, request));
        self.last_ticket
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }
}

/// A request that is running.
pub struct Job {
    pub ticket: Ticket,
    /// Unknown at first for a lane that is being made or brought back.
    pub lane: Option<LaneId>,
    pub label: Line,
    pub step: Line,
    /// To be asked again if the counts have changed.
    pub consent: Option<Confirm>,
}
