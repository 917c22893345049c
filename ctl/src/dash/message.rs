//! All that the state is told, and all that it can ask for.

use std::path::PathBuf;

use ccam_protocol::{Diff, Error, Event, LaneId, Listed, Logs, Reply, Request, Runtime, Session, Stage};
use ratatui::crossterm::event::KeyEvent;

use crate::result::Result;

/// Ties an answer to the request that it answers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ticket(pub u64);

pub enum Message {
    Key(KeyEvent),
    Paste(String),
    Resized,
    /// Every lane, after subscribing or falling behind. The events that follow are no older.
    Listed(Vec<Listed>),
    Event(Event),
    Offline(Option<Error>),
    /// Only the counts are to be believed: events may have overtaken the rest.
    Counted(Result<Vec<Listed>>),
    Inspected(LaneId, Box<Inspection>),
    Diffed(LaneId, Result<Diff>),
    /// The end of a lane's logs. Its new lines follow as events.
    Tail(LaneId, Logs),
    Step(Ticket, Event),
    Answered(Ticket, Result<Reply>),
    Failed(Error),
}

/// What the list does not tell of a lane.
pub struct Inspection {
    pub runtime: Result<Runtime>,
    pub sessions: Vec<Session>,
    pub stages: Vec<Stage>,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Quit,
    Suspend,
    Repaint,
    /// Lend the terminal to a shell in this folder.
    Shell(PathBuf),
    /// Quit, and send the shell that started us to this folder.
    Enter(PathBuf),
    Ask(Ask),
}

#[derive(Debug, PartialEq)]
pub enum Ask {
    /// For a key that the person pressed, so this alone may start a daemon.
    Send(Ticket, Request),
    Count,
    Inspect(LaneId),
    Diff(LaneId),
    /// In place of the logs that were followed before.
    Follow(LaneId),
    Open(String),
}
