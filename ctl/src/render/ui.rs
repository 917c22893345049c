//! The two streams, and the choice between words and JSON.

use std::io::{self, IsTerminal};

use ccam_protocol::ask::Ask;
use ccam_protocol::{Details, Environment, Error, Event, Notice, Reply, Timestamp, json};
use serde_json::Value;

use super::output::Output;
use super::{Line, Tone, event, message, outcome, units};
use crate::result::Result;

pub struct Ui {
    /// The answer.
    pub out: Output,
    /// Progress, remarks and errors.
    pub err: Output,
    pub now: Timestamp,
    pub(super) json: bool,
}

impl Ui {
    pub fn new(env: &Environment, json: bool) -> Self {
        Self { out: Output::stdout(env), err: Output::stderr(env), now: units::now(), json }
    }

    pub fn answer<A>(&mut self, ask: &Ask<A>, reply: Reply, print: impl FnOnce(&mut Self, A)) -> Result {
        let document = self.json.then(|| json::reply(&Ok(reply.clone())));
        let answer = ask.answer(reply)?;
        match document {
            Some(document) => self.out.json(&document),
            None => print(self, answer),
        }
        Ok(())
    }

    /// For an answer that is ours rather than the daemon's.
    pub fn answer_with(&mut self, data: Value, print: impl FnOnce(&mut Self)) {
        if self.json { self.out.json(&json::success(data)) } else { print(self) }
    }

    /// Prints each event as it comes, until the daemon or the reader goes away.
    pub fn follow(
        &mut self,
        events: impl Iterator<Item = Result<Event>>,
        mut print: impl FnMut(&mut Self, &Event),
    ) -> Result {
        for event in events {
            match event? {
                event if self.json => self.out.json(&json::event(&event)),
                lag @ Event::Lagged { .. } => self.err.line(event::line(&lag)),
                event => print(self, &event),
            }
            self.flush();
            if !self.out.is_open() {
                break;
            }
        }
        Ok(())
    }

    pub fn notices(&mut self, notices: &[Notice]) {
        self.err.lines(notices.iter().flat_map(message::notice));
    }

    pub fn fail(&mut self, error: &Error) {
        if self.json && self.out.is_open() {
            self.out.json(&json::failure(error));
        } else if let Some(Details::Outcomes { lanes }) = error.details.as_deref() {
            // What was done is the answer, even beside a failure.
            self.notices(&error.notices);
            self.err.flush();
            self.out.lines(lanes.iter().flat_map(outcome::lines));
            self.out.flush();
            self.err.lines(message::labelled(Tone::Bad, "error", &error.message));
        } else {
            self.err.lines(message::error(error, self.err.width(), self.now));
        }
        self.flush();
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    pub fn can_ask(&self) -> bool {
        !self.json && self.err.is_terminal() && io::stdin().is_terminal()
    }

    /// A terminal without links is a dumb one.
    pub fn can_take_screen(&self) -> bool {
        !self.json && self.out.paint().links && io::stdin().is_terminal()
    }

    /// Anything but a clear yes is a no.
    pub fn ask(&mut self, question: Line) -> bool {
        self.err.write(&question.with(Tone::Dim, " [y/N] "));
        self.flush();
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer).is_err() || !answer.ends_with('\n') {
            self.err.line(Line::default());
            return false;
        }
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    }

    /// Remarks first, so that the answer is the last thing on the screen.
    pub fn flush(&mut self) {
        self.err.flush();
        self.out.flush();
    }
}
