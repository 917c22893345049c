//! One lane's actor. It owns the lane's mutex and its lifecycle, and the monitor of its stack.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use ccam_protocol::{Code, Error, Event, LaneId, Reply, advice};
use kameo::Actor;
use kameo::actor::{ActorRef, WeakActorRef};
use kameo::error::ActorStopReason;
use kameo::message::{Context, Message};
use kameo::reply::{DelegatedReply, ReplySender};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::janitor;
use super::lifecycle::{Effect, Ending, Lifecycle, MAX_QUEUE, Pace, Phase, Refusal};
use super::stack_monitor::{News, StackMonitor, StackStatus};
use crate::failure::{Context as _, Result, internal};
use crate::fault;
use crate::host::{Host, no_such_lane};
use crate::job::{Job, Registry, Step};
use crate::process::Interrupt;
use crate::requester::Requester;
use crate::stack::health::{self, AtRest};
use crate::verbs::{Op, Policy, Verb};

/// How long a `stop` hook may go on once a second `down` has come.
const STOP_GRACE: Duration = Duration::from_secs(2);

/// The result of an operation. The operation goes on whether or not anyone waits for it.
pub type Ticket = oneshot::Receiver<Result<Reply>>;

pub struct Order {
    op: Op,
    requester: Requester,
    reply: oneshot::Sender<Result<Reply>>,
}

impl Order {
    pub fn new(op: Op, requester: Requester) -> (Self, Ticket) {
        let (reply, ticket) = oneshot::channel();
        (Self { op, requester, reply }, ticket)
    }
}

/// What an actor is started, and restarted, from.
#[derive(Clone)]
pub struct Origin {
    pub id: LaneId,
    pub host: Arc<Host>,
    pub registry: Arc<dyn Registry>,
    /// Held by the running operation, which may outlive the actor that started it.
    pub mutex: Arc<Mutex<()>>,
    /// The lane's journal entry belongs to the order that is about to arrive, and is nothing to recover.
    pub is_newborn: bool,
}

pub struct LaneActor {
    origin: Origin,
    me: ActorRef<Self>,
    lifecycle: Lifecycle<Order>,
    running: Option<Interrupt>,
    /// The callers of `up`s that the running one replaced. Its result is theirs too.
    replaced: Vec<oneshot::Sender<Result<Reply>>>,
    monitor: StackMonitor,
    awaiting_recovery: Vec<(Look, ReplySender<StackStatus>)>,
}

impl Actor for LaneActor {
    type Args = Origin;
    type Error = Infallible;

    async fn on_start(origin: Origin, me: ActorRef<Self>) -> Result<Self, Infallible> {
        let (host, id) = (origin.host.clone(), origin.id);
        let is_newborn = origin.is_newborn;
        let listener = me.clone();
        let mut actor = Self {
            monitor: StackMonitor::new(id, host.clone(), Arc::new(move |news| drop(listener.tell(news).try_send()))),
            me,
            lifecycle: Lifecycle::new(),
            running: None,
            replaced: Vec::new(),
            awaiting_recovery: Vec::new(),
            origin,
        };
        if is_newborn {
            return Ok(actor);
        }
        let reader = host.clone();
        let was_cut_off = tokio::task::spawn_blocking(move || {
            let record = reader.record(id).ok();
            let stack = record.as_ref().and_then(|record| reader.stack(&record.lane));
            let has_journal = reader.store.read(|tables| tables.has_unfinished_work(id)).unwrap_or(false);
            has_journal
                || record.is_some_and(|it| it.setup.is_throwaway())
                || stack.is_some_and(|stack| !stack.is_empty())
        });
        if was_cut_off.await.unwrap_or(true) || actor.origin.mutex.is_locked() {
            actor.submit(Order::new(Op::Recover, host.own_requester()).0);
        } else {
            actor.monitor.look().await;
        }
        Ok(actor)
    }

    /// The next actor could not interrupt this one's hook, and its recovery would wait for it.
    async fn on_stop(&mut self, _: WeakActorRef<Self>, reason: ActorStopReason) -> Result<(), Infallible> {
        if matches!(reason, ActorStopReason::Panicked(_)) {
            self.running.iter().for_each(Interrupt::raise);
        }
        Ok(())
    }
}

impl LaneActor {
    fn submit(&mut self, order: Order) {
        let host = &self.origin.host;
        if let Some(running) = self.lifecycle.running() {
            let message = format!("waiting for the lane's {running} to finish");
            order.requester.try_tell(Event::Progress { lane: self.origin.id, message });
            order.op.on_queued();
        }
        let is_from_own_hook = order.requester.is_started_by(&host.owner(self.origin.id));
        let effects = self.lifecycle.submit(order.op.policy(), order, is_from_own_hook);
        self.apply(effects);
    }

    fn apply(&mut self, effects: Vec<Effect<Order>>) {
        for effect in effects {
            match effect {
                Effect::Start { order, follows_interrupt } => self.start(order, follows_interrupt),
                Effect::HandOver => {}
                Effect::Refuse(order, refusal) => drop(order.reply.send(Err(refused(self.origin.id, refusal)))),
                Effect::Interrupt => self.running.iter().for_each(Interrupt::raise),
                Effect::InterruptSoon => {
                    let running = self.running.clone();
                    tokio::spawn(async move {
                        tokio::time::sleep(STOP_GRACE).await;
                        running.iter().for_each(Interrupt::raise);
                    });
                }
                Effect::Retire => {
                    let me = self.me.clone();
                    tokio::spawn(async move { me.stop_gracefully().await });
                }
            }
        }
    }

    fn start(&mut self, Order { op, requester, reply }: Order, follows_interrupt: bool) {
        let (Origin { id, host, registry, mutex, .. }, me) = (self.origin.clone(), self.me.clone());
        let interrupt = Interrupt::new().to("make a pipe");
        self.running = interrupt.clone().ok();
        let policy = op.policy();
        if let Some(state) = policy.stack_state {
            self.monitor.declare(state);
        }
        let actor = me.clone();
        let report = Arc::new(move |step: Step| actor.tell(step).try_send().unwrap_or_default());
        let in_flight = host.daemon.shutdown.in_flight();
        tokio::task::spawn_blocking(move || {
            let chores = Arc::<Mutex<Vec<_>>>::default();
            let result = interrupt.and_then(|interrupt| {
                let job = Job {
                    host: host.clone(),
                    lane: id,
                    requester: requester.clone(),
                    interrupt,
                    follows_interrupt,
                    registry,
                    report,
                    notices: Mutex::default(),
                    chores: chores.clone(),
                };
                let _alone = mutex.lock();
                perform(op, &job)
            });
            if policy.changes_variables {
                host.tell_shells();
            }
            if let Err(error) = &result {
                tracing::info!(lane = %id, code = ?error.code, "{} did not succeed", policy.verb);
            }
            let record = host.record(id);
            let is_gone = record.as_ref().is_err_and(|error| error.code == Code::NoLane);
            let stack = record.ok().map(|record| health::at_rest(&host, &record.lane));
            // The actor may have panicked since, and the caller still gets its answer.
            if let Some(finished) =
                me.tell(Finished { result, reply, is_gone, stack }).blocking_send().err().and_then(|it| it.msg())
            {
                let _ = finished.reply.send(finished.result);
            }
            drop(in_flight);
            let chores = std::mem::take(&mut *chores.lock());
            janitor::after_verb(&host, &requester, chores, policy.leaves_records);
        });
    }

    fn is_at_rest(&self) -> bool {
        matches!(self.lifecycle.phase(), Phase::Idle | Phase::Busy(Policy { leaves_stack_alone: true, .. }, _))
    }
}

/// What an error or a panic left half done is recovered as after a crash, before the lane moves on.
fn perform(op: Op, job: &Job) -> Result<Reply> {
    let attempt = |op: Op| catch_unwind(AssertUnwindSafe(|| op.run(job))).ok();
    let is_recovery = matches!(op, Op::Recover);
    let error = match attempt(op) {
        Some(Ok(reply)) => return Ok(reply),
        Some(Err(error)) => error,
        None => internal("the operation panicked"),
    };
    let is_unfinished = job.host.store.read(|tables| tables.has_unfinished_work(job.lane)).unwrap_or(false);
    if error.code == Code::Internal || is_unfinished && !is_recovery {
        attempt(Op::Recover);
    }
    Err(Error { notices: job.take_notices(), ..error })
}

fn refused(lane: LaneId, refusal: Refusal) -> Error {
    match refusal {
        Refusal::Gone => no_such_lane(lane),
        Refusal::Cancelled => {
            Error::new(Code::Interrupted, format!("lane {lane} was told to go down before this could start"))
        }
        Refusal::QueueFull => {
            Error::new(Code::Busy, format!("{MAX_QUEUE} operations are already waiting for lane {lane}")).hint(advice![
                "wait, or run ",
                ccam_protocol::Verb::Down.of(lane),
                " if a hook hangs"
            ])
        }
        Refusal::Reentrant(verb) => {
            Error::new(Code::Busy, format!("lane {lane} is busy with {verb}, so its own hook cannot change it"))
                .hint(r#"to run one hook from another, use: bash "$PROFILE_DIR/NAME.sh""#)
        }
    }
}

impl Message<Order> for LaneActor {
    type Reply = ();

    async fn handle(&mut self, order: Order, _: &mut Context<Self, ()>) {
        let _ = fault::checkpoint("actor:order");
        self.submit(order);
    }
}

struct Finished {
    is_gone: bool,
    /// As the verb left it.
    stack: Option<AtRest>,
    result: Result<Reply>,
    reply: oneshot::Sender<Result<Reply>>,
}

impl Message<Finished> for LaneActor {
    type Reply = ();

    async fn handle(&mut self, Finished { result, reply, is_gone, stack }: Finished, _: &mut Context<Self, ()>) {
        // An interrupted `stop` hook is only a warning.
        let was_interrupted = result.as_ref().is_err_and(|error| error.code == Code::Interrupted);
        let was_cut_short = was_interrupted || self.lifecycle.running() == Some(Verb::Down);
        let was_raised = self.running.take().is_some_and(|it| it.is_raised());
        let ending = match (is_gone, was_raised && was_cut_short) {
            (true, _) => Ending::LaneIsGone,
            (false, true) => Ending::Interrupted,
            (false, false) => Ending::Finished,
        };
        if let Some(stack) = stack {
            self.monitor.take_in(stack, was_interrupted);
        }
        self.awaiting_recovery.drain(..).for_each(|(_, reader)| reader.send(self.monitor.status().clone()));
        let effects = self.lifecycle.finish(ending);
        let hands_over = effects.iter().any(|effect| matches!(effect, Effect::HandOver));
        self.apply(effects);
        if hands_over {
            self.replaced.retain(|caller| !caller.is_closed());
            return self.replaced.push(reply);
        }
        self.replaced.drain(..).for_each(|caller| drop(caller.send(result.clone())));
        let _ = reply.send(result);
    }
}

impl Message<Step> for LaneActor {
    type Reply = ();

    async fn handle(&mut self, step: Step, _: &mut Context<Self, ()>) {
        let effects = match step {
            Step::Running(hook) => return self.monitor.hook_began(hook, self.lifecycle.running() == Some(Verb::Hook)),
            Step::Stalled => self.lifecycle.slow_down(Pace::AwaitingHealth),
            Step::WaitingForGit => self.lifecycle.slow_down(Pace::AwaitingGit),
        };
        self.apply(effects);
        if matches!(step, Step::WaitingForGit) {
            let impatient = self.awaiting_recovery.extract_if(.., |(look, _)| *look == Look::UnlessStalled);
            impatient.for_each(|(_, reader)| reader.send(StackStatus::recovering()));
        }
    }
}

impl Message<News> for LaneActor {
    type Reply = ();

    async fn handle(&mut self, news: News, _: &mut Context<Self, ()>) {
        // A verb that stops the stack causes exits and closes ports itself, and the actor looks when it finishes.
        if self.is_at_rest() {
            self.monitor.hear(news).await;
        }
    }
}

/// Asks for the stack's status. It is answered from memory, at once, unless the lane is still being recovered.
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    AfterRecovery,
    /// For a verb that looks at every lane, and must not hang with one.
    UnlessStalled,
}

impl Message<Look> for LaneActor {
    type Reply = DelegatedReply<StackStatus>;

    async fn handle(&mut self, look: Look, context: &mut Context<Self, Self::Reply>) -> Self::Reply {
        let Phase::Busy(Policy { verb: Verb::Recover, .. }, pace) = self.lifecycle.phase() else {
            return context.reply(if self.is_at_rest() {
                self.monitor.status().clone()
            } else {
                self.monitor.announced()
            });
        };
        if pace == Pace::AwaitingGit && look == Look::UnlessStalled {
            return context.reply(StackStatus::recovering());
        }
        let (delegated, reader) = context.reply_sender();
        self.awaiting_recovery.extend(reader.map(|reader| (look, reader)));
        delegated
    }
}
