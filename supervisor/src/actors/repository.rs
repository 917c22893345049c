//! One repository's actor. It gives its lanes their turns at what they share, knows which names are reserved, and
//! keeps the merge queues.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::Weak;

use ccam_protocol::Event;
use kameo::Actor;
use kameo::actor::ActorRef;
use kameo::message::{Context, Message};
use tokio::sync::oneshot;

use crate::merge::entry::Party;
use crate::turns::{Reservation, Subject, Turn};

#[derive(Default)]
pub struct RepositoryActor {
    /// A subject is listed while someone has the turn at it, with those who wait.
    queues: HashMap<Subject, VecDeque<oneshot::Sender<Turn>>>,
    reservations: Vec<Weak<Reservation>>,
    /// A base is listed while a merge into it runs, with the parties that wait.
    merges: HashMap<String, VecDeque<Enqueue>>,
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

pub struct Enqueue {
    pub party: Party,
    /// It blocks until the party has been merged or turned away.
    pub conduct: Box<dyn FnOnce(Party) + Send>,
}

impl Message<Enqueue> for RepositoryActor {
    type Reply = ();

    async fn handle(&mut self, arrival: Enqueue, context: &mut Context<Self, ()>) {
        let base = arrival.party.base.name.clone();
        let Some(waiting) = self.merges.get_mut(&base) else {
            self.merges.insert(base, VecDeque::new());
            return start_merge(arrival, context.actor_ref().clone());
        };
        for entry in &arrival.party.entries {
            let message = format!("waiting for an earlier merge into {base}");
            entry.requester.try_tell(Event::Progress { lane: entry.lane.id, message });
        }
        // Lanes that wait together are tested together.
        match waiting.back_mut().filter(|last| last.party.terms == arrival.party.terms) {
            Some(last) => last.party.entries.extend(arrival.party.entries),
            None => waiting.push_back(arrival),
        }
    }
}

fn start_merge(Enqueue { party, conduct }: Enqueue, me: ActorRef<RepositoryActor>) {
    let base = party.base.name.clone();
    tokio::spawn(async move {
        // After a panic its lanes find the queue gone, and the next party still has its turn.
        let _ = tokio::task::spawn_blocking(move || conduct(party)).await;
        let _ = me.tell(MergeEnded { base }).try_send();
    });
}

struct MergeEnded {
    base: String,
}

impl Message<MergeEnded> for RepositoryActor {
    type Reply = ();

    async fn handle(&mut self, MergeEnded { base }: MergeEnded, context: &mut Context<Self, ()>) {
        match self.merges.get_mut(&base).and_then(VecDeque::pop_front) {
            Some(next) => start_merge(next, context.actor_ref().clone()),
            None => drop(self.merges.remove(&base)),
        }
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
