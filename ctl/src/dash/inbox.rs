//! The one queue through which every thread reaches the dashboard's loop.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Instant;

use ccam_protocol::{Code, Error};

use super::message::Message;

/// Beyond this a sender waits, so that a flood of log lines fills no memory and delays no key for long.
const CAPACITY: usize = 256;

pub enum Input {
    Message(Message),
    /// One that ends the program.
    Signal(i32),
    Fault(Error),
}

pub struct Inbox(Receiver<Input>);

#[derive(Clone)]
pub struct Outbox(SyncSender<Input>);

pub fn channel() -> (Outbox, Inbox) {
    let (sender, receiver) = mpsc::sync_channel(CAPACITY);
    (Outbox(sender), Inbox(receiver))
}

impl Inbox {
    /// `None` at the deadline.
    pub fn next(&self, deadline: Option<Instant>) -> Option<Input> {
        match deadline {
            Some(deadline) => self.0.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok(),
            None => self.0.recv().ok(),
        }
    }
}

impl Outbox {
    /// It is lost only when the program is ending.
    pub fn put(&self, input: Input) {
        let _ = self.0.send(input);
    }

    pub fn tell(&self, message: Message) {
        self.put(Input::Message(message));
    }

    /// A thread whose panic ends the dashboard, which would otherwise go on showing what is no longer true.
    pub fn spawn(&self, work: impl FnOnce(&Self) + Send + 'static) -> std::thread::JoinHandle<()> {
        let outbox = self.clone();
        std::thread::spawn(move || {
            if catch_unwind(AssertUnwindSafe(|| work(&outbox))).is_err() {
                let error = Error::new(Code::Internal, "the dashboard has crashed");
                outbox.put(Input::Fault(error.hint("lanes and stacks are not affected; start it again")));
            }
        })
    }
}
