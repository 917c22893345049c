//! One repository's actor. It gives its lanes their turns at what they share, and knows which names are reserved.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::Weak;

use kameo::Actor;
use kameo::actor::ActorRef;
use kameo::message::{Context, Message};
use tokio::sync::oneshot;

use crate::turns::{Reservation, Subject, Turn};

#[derive(Default)]
pub struct RepositoryActor {
    /// A subject is listed while someone has the turn at it, with those who wait.
    queues: HashMap<Subject, VecDeque<oneshot::Sender<Turn>>>,
    reservations: Vec<Weak<Reservation>>,
}

impl Actor for RepositoryActor {
    type Args = ();
    type Error = Infallible;

    async fn on_start((): (), _: ActorRef<Self>) -> Result<Self, Infallible> {
        Ok(Self::default())
    }
}

impl RepositoryActor {
    /// If the one who asked has gone, the turn is dropped, which ends it.
    fn grant(&mut self, subject: Subject, asker: oneshot::Sender<Turn>, me: ActorRef<Self>) {
        self.reservations.retain(|reservation| reservation.strong_count() > 0);
        let end = move |reserved| drop(me.tell(EndTurn { subject, reserved }).try_send());
        drop(asker.send(Turn::new(self.reservations.iter().filter_map(Weak::upgrade).collect(), Box::new(end))));
    }
}

pub struct TakeTurn {
    pub subject: Subject,
    pub asker: oneshot::Sender<Turn>,
}

impl Message<TakeTurn> for RepositoryActor {
    type Reply = ();

    async fn handle(&mut self, TakeTurn { subject, asker }: TakeTurn, context: &mut Context<Self, ()>) {
        if let Some(queue) = self.queues.get_mut(&subject) {
            return queue.push_back(asker);
        }
        self.queues.insert(subject, VecDeque::new());
        self.grant(subject, asker, context.actor_ref().clone());
    }
}

struct EndTurn {
    subject: Subject,
    reserved: Option<Weak<Reservation>>,
}

impl Message<EndTurn> for RepositoryActor {
    type Reply = ();

    async fn handle(&mut self, EndTurn { subject, reserved }: EndTurn, context: &mut Context<Self, ()>) {
        self.reservations.extend(reserved);
        match self.queues.get_mut(&subject).and_then(VecDeque::pop_front) {
            Some(next) => self.grant(subject, next, context.actor_ref().clone()),
            None => drop(self.queues.remove(&subject)),
        }
    }
}
