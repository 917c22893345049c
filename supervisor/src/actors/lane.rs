//! One lane's actor. It owns the lane's mutex and its lifecycle, and its sight of the stack.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use ccam_protocol::{Code, Error, Event, Hook, LaneId, Reply, StackState};
use kameo::Actor;
use kameo::actor::{ActorRef, WeakActorRef};
use kameo::error::ActorStopReason;
use kameo::message::{Context, Message};
use kameo::reply::{DelegatedReply, ReplySender};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::lifecycle::{Effect, Lifecycle, MAX_QUEUE, Phase, Refusal};
use super::stack_monitor::{Ports, Seen, Sight};
use crate::failure::{Context as _, Result, internal};
use crate::fault;
use crate::host::{Host, no_such_lane};
use crate::job::{Allocator, Job, Step};
use crate::process::Interrupt;
use crate::requester::Requester;
use crate::undo::expiry;
use crate::verbs::{Op, Verb};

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
pub struct Seed {
    pub id: LaneId,
    pub host: Arc<Host>,
    pub allocator: Arc<dyn Allocator>,
    /// Held by the running operation, which may outlive the actor that started it.
    pub mutex: Arc<Mutex<()>>,
    /// The lane's journal entry belongs to the order that is about to arrive, and is nothing to recover.
    pub is_newborn: bool,
}

pub struct LaneActor {
    seed: Seed,
    me: ActorRef<Self>,
    lifecycle: Lifecycle<Order>,
    running: Option<Interrupt>,
    /// A verb has been cut short since the lane was last idle.
    has_interrupted: bool,
    /// The running verb has only a wait for health left, and that has been long.
    is_stalled: bool,
    /// The callers of `up`s that the running one replaced. Its result is theirs too.
    replaced: Vec<oneshot::Sender<Result<Reply>>>,
    sight: Sight,
    awaiting_recovery: Vec<ReplySender<Seen>>,
}

impl Actor for LaneActor {
    type Args = Seed;
    type Error = Infallible;

    async fn on_start(seed: Seed, me: ActorRef<Self>) -> Result<Self, Infallible> {
        let (host, id) = (seed.host.clone(), seed.id);
        let is_newborn = seed.is_newborn;
        let mut actor = Self {
            sight: Sight::new(id, host.clone(), me.clone()),
            me,
            lifecycle: Lifecycle::new(),
            running: None,
            has_interrupted: false,
            is_stalled: false,
            replaced: Vec::new(),
            awaiting_recovery: Vec::new(),
            seed,
        };
        let has_processes =
            host.record(id).ok().and_then(|record| host.stack(&record.lane)).is_some_and(|it| !it.is_empty());
        let has_journal = host.store.read(|tables| tables.unfinished(id)).is_ok_and(|entry| entry.is_some());
        if !is_newborn && (has_processes || has_journal || actor.seed.mutex.is_locked()) {
            actor.submit(Order::new(Op::Recover, host.own_requester()).0);
        } else if !is_newborn {
            actor.sight.look();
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
        let (verb, host) = (Verb::from(&order.op), &self.seed.host);
        if let Phase::Busy(running) = self.lifecycle.phase() {
            let message = format!("waiting for the lane's {running} to finish");
            order.requester.try_tell(Event::Progress { lane: self.seed.id, message });
        }
        let is_from_own_hook = order.requester.is_started_by(&host.owner(self.seed.id));
        let effects = self.lifecycle.submit(verb, order, is_from_own_hook);
        self.apply(effects);
        self.give_way();
    }

    fn apply(&mut self, effects: Vec<Effect<Order>>) {
        for effect in effects {
            match effect {
                Effect::Start(order) => self.start(order),
                Effect::Refuse(order, refusal) => drop(order.reply.send(Err(refused(self.seed.id, refusal)))),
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

    fn start(&mut self, Order { op, requester, reply }: Order) {
        let (Seed { id, host, allocator, mutex, .. }, me) = (self.seed.clone(), self.me.clone());
        let interrupt = Interrupt::new().to("make a pipe");
        self.running = interrupt.clone().ok();
        let boots = matches!(&op, Op::Add(work) if work.boots());
        if let Some(state) = self.lifecycle.stack_in_motion().or(boots.then_some(StackState::Starting)) {
            self.sight.declare(state);
        }
        let hearer = me.clone();
        let reach = Arc::new(move |step: Step| hearer.tell(step).try_send().unwrap_or_default());
        let (in_flight, follows_interrupt) = (host.in_flight(), self.has_interrupted);
        tokio::task::spawn_blocking(move || {
            let verb = Verb::from(&op);
            let chores = Arc::<Mutex<Vec<_>>>::default();
            let result = interrupt.and_then(|interrupt| {
                let job = Job {
                    host: host.clone(),
                    lane: id,
                    requester: requester.clone(),
                    interrupt,
                    follows_interrupt,
                    allocator,
                    reach,
                    notices: Mutex::default(),
                    chores: chores.clone(),
                };
                let _alone = mutex.lock();
                perform(op, &job)
            });
            if verb != Verb::Down {
                host.tell_shells();
            }
            if let Err(error) = &result {
                tracing::info!(lane = %id, code = ?error.code, "{verb} did not succeed");
            }
            // The actor may have panicked since, and the caller still gets its answer.
            if let Some(finished) = me.tell(Finished { result, reply }).blocking_send().err().and_then(|it| it.msg()) {
                let _ = finished.reply.send(finished.result);
            }
            drop(in_flight);
            for chore in std::mem::take(&mut *chores.lock()) {
                let host = host.clone();
                std::thread::spawn(move || chore(&host).inspect_err(|failure| tracing::info!(lane = %id, "{failure}")));
            }
            if matches!(verb, Verb::Reset | Verb::Remove | Verb::Undo | Verb::Forget | Verb::Recover) {
                expiry::tidy(&host, &requester);
            }
        });
    }

    fn is_at_rest(&self) -> bool {
        matches!(self.lifecycle.phase(), Phase::Idle | Phase::Busy(Verb::Hook))
    }

    /// A wait that has stalled gives way to what would mend the stack. A test or a migration needs it healthy, and waits.
    fn give_way(&mut self) {
        let mends = |next: &Order| matches!(next.op, Op::Up { .. } | Op::Hook { hook: Hook::Bootstrap, .. });
        if self.is_stalled && self.lifecycle.next().is_some_and(mends) {
            self.running.iter().for_each(Interrupt::raise);
        }
    }
}

/// A panic becomes a result, and what it left half done is recovered before the lane moves on.
fn perform(op: Op, job: &Job) -> Result<Reply> {
    let attempt = |op: Op| catch_unwind(AssertUnwindSafe(|| op.run(job))).ok();
    attempt(op).unwrap_or_else(|| {
        attempt(Op::Recover);
        Err(internal("the operation panicked"))
    })
}

fn refused(lane: LaneId, refusal: Refusal) -> Error {
    match refusal {
        Refusal::Gone => no_such_lane(lane),
        Refusal::Cancelled => {
            Error::new(Code::Interrupted, format!("lane {lane} was told to go down before this could start"))
        }
        Refusal::QueueFull => {
            Error::new(Code::Busy, format!("{MAX_QUEUE} operations are already waiting for lane {lane}"))
                .hint(format!("wait, or run `ccamctl down {lane}` if a hook hangs"))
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
        fault::checkpoint("actor:order");
        self.submit(order);
    }
}

struct Finished {
    result: Result<Reply>,
    reply: oneshot::Sender<Result<Reply>>,
}

impl Message<Finished> for LaneActor {
    type Reply = ();

    async fn handle(&mut self, Finished { result, reply }: Finished, _: &mut Context<Self, ()>) {
        // An interrupted `stop` hook is only a warning.
        let was_interrupted = result.as_ref().is_err_and(|error| error.code == Code::Interrupted);
        let was_cut_short = was_interrupted || self.lifecycle.phase() == Phase::Busy(Verb::Down);
        let was_stalled_up = std::mem::take(&mut self.is_stalled) && self.lifecycle.phase() == Phase::Busy(Verb::Up);
        self.has_interrupted |= self.running.take().is_some_and(|it| it.is_raised()) && was_cut_short;
        let is_gone = self.seed.host.record(self.seed.id).is_err_and(|error| error.code == Code::NoLane);
        self.sight.look_after(was_interrupted);
        self.awaiting_recovery.drain(..).for_each(|reader| reader.send(self.sight.seen().clone()));
        let effects = self.lifecycle.finish(is_gone);
        self.has_interrupted &= self.lifecycle.phase() != Phase::Idle;
        self.apply(effects);
        if was_stalled_up && was_interrupted && self.lifecycle.phase() == Phase::Busy(Verb::Up) {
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
        match step {
            Step::Running(hook) => self.sight.hook_began(hook, self.lifecycle.phase() == Phase::Busy(Verb::Hook)),
            Step::Stalled => {
                self.is_stalled = true;
                self.give_way();
            }
        }
    }
}

pub struct PortsSeen {
    pub ports: Arc<Ports>,
    pub state: StackState,
}

impl Message<PortsSeen> for LaneActor {
    type Reply = ();

    async fn handle(&mut self, seen: PortsSeen, _: &mut Context<Self, ()>) {
        // A reset or a removal closes the ports itself.
        if self.is_at_rest() {
            self.sight.hear(seen);
        }
    }
}

pub struct LookAgain;

impl Message<LookAgain> for LaneActor {
    type Reply = ();

    async fn handle(&mut self, _: LookAgain, _: &mut Context<Self, ()>) {
        // A verb that stops the stack causes exits itself, and the actor looks when it finishes.
        if self.is_at_rest() {
            self.sight.look();
        }
    }
}

/// Answered from memory, at once, unless the lane is still being recovered.
pub struct Look;

impl Message<Look> for LaneActor {
    type Reply = DelegatedReply<Seen>;

    async fn handle(&mut self, _: Look, context: &mut Context<Self, Self::Reply>) -> Self::Reply {
        if self.lifecycle.phase() != Phase::Busy(Verb::Recover) {
            return context.reply(if self.is_at_rest() { self.sight.seen().clone() } else { self.sight.announced() });
        }
        let (delegated, reader) = context.reply_sender();
        self.awaiting_recovery.extend(reader);
        delegated
    }
}
