//! The registry: it supervises the actors of lanes and repositories, admits new lanes, and alone allocates slots and
//! ports.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ccam_protocol::{Error, Lane, LaneId, StackState};
use kameo::actor::{ActorId, ActorRef, Spawn, WeakActorRef};
use kameo::error::{ActorStopReason, SendError};
use kameo::message::{Context, Message};
use kameo::{Actor, mailbox};
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

use super::lane::{LaneActor, Look, Order, Origin, Ticket};
use super::repository::{Enqueue, RepositoryActor, TakeTurn};
use super::stack_monitor::{self, StackStatus};
use super::{allocation, janitor};
use crate::failure::{Result, internal};
use crate::host::{Host, no_such_lane};
use crate::job::{self, Admission, Need};
use crate::merge::entry::Party;
use crate::requester::Requester;
use crate::turns::{Repositories, Subject, Turn};
use crate::verbs::Op;

struct Registry {
    host: Arc<Host>,
    lanes: BTreeMap<LaneId, Supervised>,
    /// By their git directories.
    repositories: BTreeMap<PathBuf, ActorRef<RepositoryActor>>,
}

/// Lanes are linked, and restarted here. Kameo's own supervisor keeps every child that has ever stopped, which a daemon
/// that sees lanes come and go for months cannot afford.
struct Supervised {
    actor: ActorRef<LaneActor>,
    origin: Origin,
    started: Instant,
}

/// An actor that panics sooner than this after its start is restarted only when it is next needed, so it cannot spin.
const CRASH_LOOP: Duration = Duration::from_secs(1);

/// How the rest of the daemon reaches the actors.
#[derive(Clone)]
pub struct Lanes(ActorRef<Registry>);

impl Lanes {
    /// Every stored lane gets its actor, which recovers it and re-adopts its stack.
    pub fn start(host: Arc<Host>) -> Self {
        janitor::start(host.clone());
        Self(Registry::spawn_with_mailbox(host, mailbox::unbounded()))
    }

    /// `first` makes the new lane's first operation, if it has one.
    pub async fn admit<T: 'static>(
        &self,
        admission: Admission<T>,
        first: impl FnOnce(T) -> Option<Op> + Send + 'static,
        requester: Requester,
    ) -> Result<(Lane, Option<Ticket>)> {
        let admission = Box::new(|host: &Host| admission(host).map(|(lane, work)| (lane, first(work))));
        self.0.ask(Admit { admission, requester }).await.map_err(undelivered)
    }

    pub async fn submit(&self, lane: LaneId, op: Op, requester: Requester) -> Result<Ticket> {
        let (order, ticket) = Order::new(op, requester);
        self.0.ask(Find(lane)).await.map_err(undelivered)?.tell(order).await.map_err(|_| no_such_lane(lane))?;
        Ok(ticket)
    }

    /// No other such call comes between these, so two merges that share lanes never wait for each other.
    pub async fn submit_together(&self, ops: Vec<(LaneId, Op)>, requester: &Requester) -> Result<Vec<Ticket>> {
        let (mut orders, mut tickets) = (Vec::new(), Vec::new());
        for (lane, op) in ops {
            let (order, ticket) = Order::new(op, requester.clone());
            orders.push((lane, order));
            tickets.push(ticket);
        }
        self.0.ask(Deliver(orders)).await.map_err(undelivered).map(|()| tickets)
    }

    /// Puts the party in its base's merge queue.
    pub fn enqueue(&self, party: Party, conduct: impl FnOnce(Party) + Send + 'static) -> Result<()> {
        let git_dir = party.base.git_dir.clone();
        self.0.tell(ForRepository(git_dir, Enqueue { party, conduct: Box::new(conduct) })).try_send().map_err(internal)
    }

    /// What was last seen of the lane's stack, once whatever a crash left in the lane has been put right.
    pub async fn recovered(&self, lane: LaneId) -> Result<StackStatus> {
        self.look(lane, Look::AfterRecovery, self.0.ask(Find(lane)).await.map_err(undelivered)?).await
    }

    /// An actor that has just retired has no stack; one that has just panicked has a successor.
    async fn look(&self, lane: LaneId, look: Look, actor: ActorRef<LaneActor>) -> Result<StackStatus> {
        if let Ok(seen) = actor.ask(look).await {
            return Ok(seen);
        }
        actor.wait_for_shutdown().await;
        let Ok(successor) = self.0.ask(Find(lane)).await else { return Ok(StackStatus::default()) };
        Ok(successor.ask(look).await.unwrap_or_default())
    }

    /// The state of the lane's stack now, ports and all.
    pub async fn observed(&self, lane: LaneId) -> Result<StackState> {
        Ok(stack_monitor::observe([(lane, self.recovered(lane).await?)].into()).await.remove(&lane).unwrap_or_default())
    }

    /// The state of every stack, and the lanes whose recovery has stalled.
    pub async fn all_observed(&self) -> Result<(BTreeMap<LaneId, StackState>, Vec<LaneId>)> {
        let statuses = self.all_recovered().await?;
        let recovering = statuses.iter().filter(|(_, status)| status.is_recovering).map(|(id, _)| *id).collect();
        Ok((stack_monitor::observe(statuses).await, recovering))
    }

    pub async fn all_recovered(&self) -> Result<BTreeMap<LaneId, StackStatus>> {
        let mut states = BTreeMap::new();
        for (id, actor) in self.0.ask(All).await.map_err(undelivered)? {
            states.insert(id, self.look(id, Look::UnlessStalled, actor).await?);
        }
        Ok(states)
    }
}

impl Repositories for Lanes {
    fn take_turn(&self, git_dir: &Path, subject: Subject) -> Result<Turn> {
        let (asker, turn) = oneshot::channel();
        self.0.tell(ForRepository(git_dir.into(), TakeTurn { subject, asker })).try_send().map_err(internal)?;
        turn.blocking_recv().map_err(internal)
    }
}

impl job::Registry for Lanes {
    fn allocate(&self, lane: LaneId, need: Need) -> Result<()> {
        self.0.ask(Allocate { lane, need }).blocking_send().map_err(undelivered)
    }
}

fn undelivered<M>(failure: SendError<M, Error>) -> Error {
    match failure {
        SendError::HandlerError(error) => error,
        other => internal(other),
    }
}

impl Actor for Registry {
    type Args = Arc<Host>;
    type Error = Infallible;

    async fn on_start(host: Arc<Host>, me: ActorRef<Self>) -> Result<Self, Infallible> {
        let mut registry = Self { host, lanes: BTreeMap::new(), repositories: BTreeMap::new() };
        for record in registry.host.records().unwrap_or_default() {
            registry.spawn_lane(&me, record.lane.id, false).await;
        }
        Ok(registry)
    }

    async fn on_panic(
        &mut self,
        _: WeakActorRef<Self>,
        _: kameo::error::PanicError,
    ) -> Result<ControlFlow<ActorStopReason>, Infallible> {
        Ok(ControlFlow::Continue(()))
    }

    /// By default one lane that fails would stop the registry, and so every lane.
    async fn on_link_died(
        &mut self,
        me: WeakActorRef<Self>,
        id: ActorId,
        reason: ActorStopReason,
    ) -> Result<ControlFlow<ActorStopReason>, Infallible> {
        let died =
            self.lanes.iter().find(|(_, it)| it.actor.id() == id).map(|(lane, it)| (*lane, it.started.elapsed()));
        match (died, reason, me.upgrade()) {
            (Some((lane, _)), ActorStopReason::Normal, _) => drop(self.lanes.remove(&lane)),
            (Some((lane, age)), _, Some(me)) if age > CRASH_LOOP => drop(self.spawn_lane(&me, lane, false).await),
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl Registry {
    async fn spawn_lane(&mut self, me: &ActorRef<Self>, id: LaneId, is_newborn: bool) -> ActorRef<LaneActor> {
        let mutex = self.lanes.get(&id).map(|former| former.origin.mutex.clone()).unwrap_or_default();
        let origin = Origin { id, host: self.host.clone(), registry: Arc::new(Lanes(me.clone())), mutex, is_newborn };
        let actor = LaneActor::spawn_link_with_mailbox(me, origin.clone(), mailbox::unbounded()).await;
        self.lanes.insert(id, Supervised { actor: actor.clone(), origin, started: Instant::now() });
        actor
    }

    async fn find(&mut self, me: &ActorRef<Self>, id: LaneId) -> Result<ActorRef<LaneActor>> {
        if let Some(lane) = self.lanes.get(&id).filter(|lane| lane.actor.is_alive()) {
            return Ok(lane.actor.clone());
        }
        self.host.record(id)?;
        Ok(self.spawn_lane(me, id, false).await)
    }
}

struct Admit {
    admission: Admission<Option<Op>>,
    requester: Requester,
}

impl Message<Admit> for Registry {
    type Reply = Result<(Lane, Option<Ticket>)>;

    async fn handle(
        &mut self,
        Admit { admission, requester }: Admit,
        context: &mut Context<Self, Self::Reply>,
    ) -> Self::Reply {
        let host = self.host.clone();
        let admit = move || admission(&host).and_then(|(id, first)| Ok((host.publish_lane(id)?, first)));
        let (lane, first) = spawn_blocking(admit).await.map_err(internal)??;
        let id = lane.id;
        let actor = self.spawn_lane(context.actor_ref(), id, true).await;
        let Some((order, ticket)) = first.map(|op| Order::new(op, requester)) else { return Ok((lane, None)) };
        // Before anyone else can find the actor, so that this order is its first.
        actor.tell(order).try_send().map_err(|_| no_such_lane(id))?;
        Ok((lane, Some(ticket)))
    }
}

struct Deliver(Vec<(LaneId, Order)>);

impl Message<Deliver> for Registry {
    type Reply = Result<()>;

    async fn handle(&mut self, Deliver(orders): Deliver, context: &mut Context<Self, Self::Reply>) -> Result<()> {
        for (lane, order) in orders {
            // The ticket of a lane that has gone is simply closed.
            if let Ok(actor) = self.find(context.actor_ref(), lane).await {
                let _ = actor.tell(order).try_send();
            }
        }
        Ok(())
    }
}

struct ForRepository<M>(PathBuf, M);

impl<M: Send + 'static> Message<ForRepository<M>> for Registry
where
    RepositoryActor: Message<M>,
{
    type Reply = ();

    async fn handle(&mut self, ForRepository(git_dir, message): ForRepository<M>, _: &mut Context<Self, ()>) {
        self.repositories.retain(|_, actor| actor.is_alive());
        let start = || <RepositoryActor as Spawn>::spawn_with_mailbox((), mailbox::unbounded());
        // If it cannot be delivered, the one who asked learns so from its closed channel.
        let _ = self.repositories.entry(git_dir).or_insert_with(start).tell(message).try_send();
    }
}

struct Find(LaneId);

impl Message<Find> for Registry {
    type Reply = Result<ActorRef<LaneActor>>;

    async fn handle(&mut self, Find(id): Find, context: &mut Context<Self, Self::Reply>) -> Self::Reply {
        self.find(context.actor_ref(), id).await
    }
}

struct All;

impl Message<All> for Registry {
    type Reply = Result<BTreeMap<LaneId, ActorRef<LaneActor>>>;

    async fn handle(&mut self, _: All, _: &mut Context<Self, Self::Reply>) -> Self::Reply {
        Ok(self.lanes.iter().map(|(id, lane)| (*id, lane.actor.clone())).collect())
    }
}

struct Allocate {
    lane: LaneId,
    need: Need,
}

impl Message<Allocate> for Registry {
    type Reply = Result<()>;

    async fn handle(&mut self, Allocate { lane, need }: Allocate, _: &mut Context<Self, Self::Reply>) -> Result<()> {
        let host = self.host.clone();
        spawn_blocking(move || allocation::allocate(&host, lane, need)).await.map_err(internal)?
    }
}
