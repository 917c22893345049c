//! The threads that talk to the daemon. None makes the screen wait, and only a verb starts a daemon.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ccam_protocol::wire::Frame;
use ccam_protocol::{Call, Code, Diff, Error, Event, LaneId, Listed, Logs, Request, Runtime, Session, ask, request};

use super::detail::LOG_LINES;
use super::inbox::Outbox;
use super::message::{Ask, Inspection, Message};
use crate::client;
use crate::context::Context;
use crate::result::Result;
use crate::site::Site;

/// A daemon that is not there cannot announce its return.
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
const COUNT_PAUSE: Duration = Duration::from_millis(400);
/// A key that is held down passes over lanes without asking about each.
const SELECTION_PAUSE: Duration = Duration::from_millis(50);

pub struct Link<'a> {
    cx: &'a Context,
    site: Arc<Site>,
    outbox: Outbox,
    counter: Sender<Question<Vec<Listed>>>,
    inspector: Sender<Inquiry>,
    differ: Sender<(LaneId, Question<Diff>)>,
    follower: Sender<(LaneId, Question<Logs>)>,
}

impl<'a> Link<'a> {
    pub fn open(cx: &'a Context, outbox: &Outbox) -> Result<Self> {
        let site = Arc::new(cx.site()?);
        let events = cx.prepare(Request::Events(request::Events { lane: None, git: true }));
        let (list, there) = (Question::new(cx, ask::list(request::List { git: false })), site.clone());
        outbox.spawn(move |outbox| subscribe(&there, outbox, &events, &list));
        let mut following = None;
        Ok(Self {
            counter: worker(&site, outbox, COUNT_PAUSE, |site, outbox, list: Question<_>| {
                outbox.tell(Message::Counted(list.answer(site)));
            }),
            inspector: worker(&site, outbox, SELECTION_PAUSE, inspect),
            differ: worker(&site, outbox, SELECTION_PAUSE, |site, outbox, (lane, diff): (_, Question<_>)| {
                outbox.tell(Message::Diffed(lane, diff.answer(site)));
            }),
            follower: worker(&site, outbox, SELECTION_PAUSE, move |site, outbox, (lane, logs)| {
                following.take().into_iter().for_each(Following::stop);
                // A lane that has never run anything has no logs. It is asked again when its stack changes.
                following = Following::start(site, outbox, lane, &logs);
            }),
            cx,
            site,
            outbox: outbox.clone(),
        })
    }

    /// A worker is gone only after a panic, which is already on its way to the loop.
    pub fn ask(&self, ask: Ask) {
        match ask {
            Ask::Count => drop(self.counter.send(Question::new(self.cx, ask::list(request::List { git: true })))),
            Ask::Inspect(lane) => {
                let target = || request::Target { lane: Some(lane.to_string()) };
                drop(self.inspector.send(Inquiry {
                    lane,
                    runtime: Question::new(self.cx, ask::runtime(target())),
                    sessions: Question::new(self.cx, ask::sessions(target())),
                    shown: Question::new(self.cx, ask::show(request::Show::brief(target().lane))),
                }));
            }
            Ask::Diff(lane) => {
                let diff = ask::diff(request::Diff { lane: Some(lane.to_string()), ..Default::default() });
                drop(self.differ.send((lane, Question::new(self.cx, diff))));
            }
            Ask::Follow(id) => {
                let logs = request::Logs {
                    lane: Some(id.to_string()),
                    service: None,
                    tail: Some(LOG_LINES as u32),
                    follow: true,
                };
                drop(self.follower.send((id, Question::new(self.cx, ask::logs(logs)))));
            }
            Ask::Send(ticket, request) => {
                let (site, call) = (self.site.clone(), self.cx.prepare(request));
                self.outbox.spawn(move |outbox| {
                    let step = |event| outbox.tell(Message::Step(ticket, event));
                    let reply =
                        client::send(&site, &call).and_then(|mut connection| client::watch(&mut connection, step));
                    outbox.tell(Message::Answered(ticket, reply));
                });
            }
            Ask::Open(url) => drop(self.outbox.spawn(move |outbox| {
                if open::that(&url).is_err() {
                    let error = Error::new(Code::Io, "the system has no browser to open, or it failed to start");
                    outbox.tell(Message::Failed(error.hint(format!("open {url} yourself"))));
                }
            })),
        }
    }
}

/// Does one piece of work at a time, and of those that have piled up only the last. It then rests for at least as long
/// as it worked, so that a lane that is written to without end cannot keep the daemon counting.
fn worker<T: Send + 'static>(
    site: &Arc<Site>,
    outbox: &Outbox,
    pause: Duration,
    mut work: impl FnMut(&Site, &Outbox, T) + Send + 'static,
) -> Sender<T> {
    let (site, (sender, orders)) = (site.clone(), mpsc::channel());
    outbox.spawn(move |outbox| {
        while let Ok(first) = orders.recv() {
            let started = Instant::now();
            work(&site, outbox, orders.try_iter().last().unwrap_or(first));
            thread::sleep(pause.max(started.elapsed()));
        }
    });
    sender
}

fn subscribe(site: &Site, outbox: &Outbox, events: &Call, list: &Question<Vec<Listed>>) {
    let mut told = None;
    loop {
        // Listed on this thread and after subscribing, so that no change is missed or undone by an older list.
        let mut relay = || -> Result<std::convert::Infallible> {
            let mut connection = client::send_if_running(site, events)?;
            client::watch(&mut connection, drop)?;
            outbox.tell(Message::Listed(list.answer(site)?));
            told = None;
            loop {
                outbox.tell(match client::event(&mut connection)? {
                    Event::Lagged { .. } => Message::Listed(list.answer(site)?),
                    event => Message::Event(event),
                });
            }
        };
        let Err(error) = relay();
        let has_just_gone = told.is_none() && error.code == Code::NoDaemon;
        let cause = (!has_just_gone && error != client::not_running(site)).then_some(error);
        if told.replace(cause.clone()).as_ref() != Some(&cause) {
            outbox.tell(Message::Offline(cause));
        }
        thread::sleep(RECONNECT_PAUSE);
    }
}

/// A request with the caller's surroundings, which a thread can send and read the answer to.
struct Question<A> {
    ask: ask::Ask<A>,
    call: Call,
}

impl<A> Question<A> {
    fn new(cx: &Context, ask: ask::Ask<A>) -> Self {
        Self { call: cx.prepare(ask.request.clone()), ask }
    }

    fn answer(&self, site: &Site) -> Result<A> {
        self.ask.answer(client::call_if_running(site, &self.call)?)
    }
}

struct Inquiry {
    lane: LaneId,
    runtime: Question<Runtime>,
    sessions: Question<Vec<Session>>,
    shown: Question<Listed>,
}

fn inspect(site: &Site, outbox: &Outbox, inquiry: Inquiry) {
    let inspection = Inspection {
        runtime: inquiry.runtime.answer(site),
        sessions: inquiry.sessions.answer(site).unwrap_or_default(),
        stages: inquiry.shown.answer(site).ok().and_then(|shown| shown.stages).unwrap_or_default(),
    };
    outbox.tell(Message::Inspected(inquiry.lane, inspection.into()));
}

struct Following {
    socket: UnixStream,
    reader: JoinHandle<()>,
}

impl Following {
    fn start(site: &Site, outbox: &Outbox, lane: LaneId, question: &Question<Logs>) -> Option<Self> {
        let mut connection = client::send_if_running(site, &question.call).ok()?;
        let socket = connection.socket().ok()?;
        let logs = question.ask.answer(client::watch(&mut connection, drop).ok()?).ok()?;
        outbox.tell(Message::Tail(lane, logs));
        let reader = outbox.spawn(move |outbox| {
            while let Ok(Some(Frame::Event(event @ Event::Log { .. }))) = connection.frame() {
                outbox.tell(Message::Event(event));
            }
        });
        Some(Self { socket, reader })
    }

    /// Once this returns, no more of its lines are sent.
    fn stop(self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = self.reader.join();
    }
}
