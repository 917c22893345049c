//! `merge`: gathers its lanes into parties for the repository's actor, and gives the queue its throwaway lanes.

use std::sync::Arc;
use std::time::Duration;

use ccam_protocol::{Code, Error, Event, Lane, Reply, request};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::Server;
use super::batch::{self, Tally};
use super::call::Dispatch;
use crate::actors::Ticket;
use crate::failure::{Result, internal};
use crate::merge::conductor::Conductor;
use crate::merge::entry::{Party, Terms};
use crate::merge::{TestRun, Tester, plan};
use crate::verbs::{self, Op};

/// How soon a test run notices that one of its lanes has left the queue.
const LOOK_AGAIN: Duration = Duration::from_millis(50);

impl Dispatch {
    pub async fn merge(&self, request: request::Merge) -> Result<Reply> {
        if request.commit.as_ref().is_some_and(|message| message.trim().is_empty()) {
            return Err(Error::new(Code::Usage, "the commit's message is empty").hint("give it a few words"));
        }
        let lanes = self.select_several(&request.lanes, false).await?;
        self.requester.try_tell(Event::Progress { lane: lanes[0].lane.id, message: "fetching".into() });
        let (asked, repositories) = (Arc::new(request.clone()), self.server.lanes.clone());
        let shared_host = self.server.host.clone();
        let plan = self.on_thread(move |host, requester| {
            let plan = plan::examine(&shared_host, requester, &repositories, &lanes, &asked)?;
            if plan.examined().next().is_some() && (!asked.confirm || asked.expect.is_some()) {
                let proposal = plan.proposal(host, requester, &asked)?;
                batch::confirmed("cannot merge", &proposal, asked.confirm, asked.expect.as_deref())?;
            }
            Ok(plan)
        });
        let plan = plan.await?;

        let mut tally = Tally::new("did not go in", plan.lanes.len() == 1, plan.warnings);
        let (mut lanes, mut ops, mut offers) = (Vec::new(), Vec::new(), Vec::new());
        for (record, examined) in plan.lanes {
            let work = examined.map(|examined| {
                let (offer, offered) = oneshot::channel();
                offers.push((examined.base.clone(), offered));
                ops.push((
                    record.lane.id,
                    Op::Merge(verbs::merge::Work { examined, request: request.clone(), offer }.into()),
                ));
            });
            lanes.push((record, work));
        }
        let mut tickets = self.server.lanes.submit_together(ops, &self.requester).await?.into_iter();

        let terms = Terms { push: request.push, test: !request.no_test };
        let mut parties: Vec<Party> = Vec::new();
        for (base, offered) in offers {
            // A lane that makes no offer says why through its ticket.
            let Ok(entry) = offered.await else { continue };
            match parties.iter_mut().find(|party| party.base == base) {
                Some(party) => party.entries.push(entry),
                None => parties.push(Party { base, terms, entries: vec![entry] }),
            }
        }
        for party in parties {
            let server = self.server.clone();
            self.server.lanes.enqueue(party, move |party| {
                Conductor { host: &server.host, repositories: &server.lanes, tester: &server, party }.run();
            })?;
        }

        for (record, work) in lanes {
            let result = match work {
                Ok(()) => self.redeem(record.lane.id, tickets.next()).await,
                Err(refusal) => Err(refusal),
            };
            tally.add(&record, result);
        }
        tally.conclude()
    }
}

impl Tester for Server {
    /// A fresh lane each time, so that no run meets what an earlier one did to its databases.
    fn test(&self, run: &TestRun) -> Result<()> {
        let request = request::Add {
            title: Some(format!("Testing a merge into {}", run.base.name)),
            slug: Some(format!("merge-{:08x}", fastrand::u32(..))),
            repo: Some(run.base.source.clone()),
            base: Some(run.commit.into()),
            ..Default::default()
        };
        let quiet = run.requester.quiet();
        let mut work = verbs::add::examine(&self.host, &quiet, request)?;
        work.setup.is_for_merge = true;
        let admission = work.admission(&self.host, &quiet, &self.lanes)?;

        Handle::current().block_on(async {
            let first = |work: verbs::add::Work| Some(Op::Add(work.into()));
            let (lane, added) = self.lanes.admit(admission, first, quiet.clone()).await?;
            let test = async {
                self.await_unless_unwanted(&lane, added.ok_or_else(|| internal("no lane was made"))?, run).await?;
                let op = Op::TestMerge(self.host.test_queue.join(), run.profile_from.map(Into::into));
                self.await_unless_unwanted(&lane, self.lanes.submit(lane.id, op, run.requester.clone()).await?, run)
                    .await
            };
            let outcome = test.await;
            // The verdict stands even if a `teardown` fails, or somebody has removed the lane.
            if let Ok(discarded) = self.lanes.submit(lane.id, Op::Discard, quiet).await {
                let _ = discarded.await;
            }
            outcome
        })
    }
}

impl Server {
    async fn await_unless_unwanted(&self, lane: &Lane, mut ticket: Ticket, run: &TestRun<'_>) -> Result<()> {
        while (run.is_wanted)() {
            if let Ok(outcome) = tokio::time::timeout(LOOK_AGAIN, &mut ticket).await {
                return outcome.map_err(internal)?.map(drop);
            }
        }
        let _ = self.lanes.submit(lane.id, Op::Down, run.requester.quiet()).await?.await;
        Err(Error::new(Code::Interrupted, "a lane left the merge queue"))
    }
}
