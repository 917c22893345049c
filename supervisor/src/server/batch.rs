//! `test`, `sync` and `remove --merged`: one operation for each of several lanes, and one reply for all.

use ccam_protocol::words::count;
use ccam_protocol::{
    Code, Details, Ending, Error, Event, Kind, Notice, Outcome, Outcomes, Proposal, Proposed, Reply, WorkState, request,
};
use ccam_state::Record;
use sha2::{Digest, Sha256};

use super::call::Dispatch;
use crate::actors::Ticket;
use crate::failure::Result;
use crate::git::Git;
use crate::lane::stacking;
use crate::repository::fetch;
use crate::verbs::{self, Op};
use crate::{consent, job, parallel, review};

/// How a verb has ended for each of its lanes so far.
pub struct Tally {
    /// Such as "merged".
    done: &'static str,
    /// One lane was asked for, so its failure is the verb's.
    is_single: bool,
    outcomes: Outcomes,
    failures: Vec<Error>,
}

impl Tally {
    pub fn new(done: &'static str, is_single: bool, warnings: Vec<String>) -> Self {
        let notices = warnings.into_iter().map(|message| Notice { warning: true, message }).collect();
        Self { done, is_single, outcomes: Outcomes { lanes: Vec::new(), notices }, failures: Vec::new() }
    }

    pub fn add(&mut self, Record { lane, .. }: &Record, result: Result<Reply>) {
        let (outcomes, notices) = match result {
            Ok(Reply::Outcomes(it)) => (it.lanes, it.notices),
            Ok(Reply::Discarded(it)) => (
                vec![Outcome { undo: it.undo, ..Outcome::new(lane.id, &lane.slug, Ending::Removed, "removed") }],
                it.notices,
            ),
            Ok(_) => Default::default(),
            Err(failure) => {
                let told = (vec![failure.as_outcome(lane.id, &lane.slug)], failure.notices.clone());
                self.failures.push(failure);
                told
            }
        };
        self.outcomes.lanes.extend(outcomes);
        for notice in notices {
            if !self.outcomes.notices.contains(&notice) {
                self.outcomes.notices.push(notice);
            }
        }
    }

    /// It fails if the verb failed for any lane.
    pub fn conclude(self) -> Result<Reply> {
        let Outcomes { lanes, notices } = self.outcomes;
        let Some(first) = self.failures.first() else { return Ok(Reply::Outcomes(Outcomes { lanes, notices })) };
        if self.is_single {
            return Err(Error { notices, ..first.clone() });
        }
        // The exit status of a refusal promises that nothing has changed.
        let has_changed = lanes.iter().any(|it| it.undo.is_some());
        let code = self.failures.iter().map(|it| it.code).find(|code| code.exit_status() == 1);
        let code = code.unwrap_or(if has_changed { Code::Partial } else { first.code });
        let fact = format!("{} of {} {}", self.failures.len(), count(lanes.len(), "lane"), self.done);
        Err(Error { notices, ..Error::new(code, fact).details(Details::Outcomes { lanes }) })
    }
}

impl Dispatch {
    /// In the order asked, each once. With `all`, every lane that somebody can work in.
    pub async fn select_several(&self, names: &[String], all: bool) -> Result<Vec<Record>> {
        if all && !names.is_empty() {
            return Err(Error::new(Code::Usage, "both lanes and `all` were given").hint("give one of them"));
        } else if all {
            self.server.lanes.all_recovered().await?;
            let mut records = self.on_thread(|host, _| host.records()).await?;
            records.retain(|record| !record.setup.is_throwaway() && job::usable(record.clone()).is_ok());
            return Ok(records);
        }
        let mut ids = Vec::new();
        for name in names.iter().cloned().map(Some).chain(names.is_empty().then_some(None)) {
            let id = self.select(&name).await?;
            ids.extend((!ids.contains(&id)).then_some(id));
        }
        self.on_thread(move |host, _| ids.into_iter().map(|id| host.record(id)).collect()).await
    }

    pub async fn test(&self, request: request::Lanes) -> Result<Reply> {
        let lanes = self.select_several(&request.lanes, request.all).await?;
        let is_single = !request.all && lanes.len() == 1;
        // The output of several runs at once would be of no use.
        let requester = if is_single { self.requester.clone() } else { self.requester.quiet() };
        let ops = lanes.iter().map(|it| (it.lane.id, Op::Test(self.server.host.test_queue.join()))).collect();
        let tickets = self.server.lanes.submit_together(ops, &requester).await?;

        let mut tally = Tally::new("did not pass", is_single, Vec::new());
        for (place, (record, ticket)) in lanes.iter().zip(tickets).enumerate() {
            let (lane, slug) = (record.lane.id, &record.lane.slug);
            if !is_single {
                let message = format!("testing {slug}, {} of {}", place + 1, lanes.len());
                self.requester.try_tell(Event::Progress { lane, message });
            }
            match self.redeem(lane, Some(ticket)).await {
                Err(error) if request.all && matches!(error.code, Code::NoProfile | Code::NoHook) => {
                    tally.outcomes.lanes.push(Outcome::new(lane, slug, Ending::Unchanged, "has no test hook"));
                }
                result => tally.add(record, result),
            }
        }
        tally.conclude()
    }

    pub async fn sync(&self, request: request::Lanes) -> Result<Reply> {
        let mut lanes = self.select_several(&request.lanes, request.all).await?;
        lanes.retain(|record| !request.all || record.lane.kind == Kind::Managed);
        let (fetched, repositories) = (lanes.clone(), self.server.lanes.clone());
        if let Some(first) = lanes.first() {
            self.requester.try_tell(Event::Progress { lane: first.lane.id, message: "fetching".into() });
        }
        let fetch = self
            .on_thread(move |host, requester| fetch::bases(host, &Git::find(&requester.env)?, &repositories, &fetched));
        let mut tally = Tally::new("could not be synced", !request.all && lanes.len() == 1, fetch.await?);

        // Some run side by side, but none beside a lane that it is stacked on.
        let mut running: Vec<(Record, Option<Ticket>)> = Vec::new();
        for record in stacking::parents_first(&lanes) {
            while running.len() >= parallel::cores()
                || running.iter().any(|(it, _)| Some(it.lane.id) == record.footing.parent)
            {
                let (oldest, ticket) = running.remove(0);
                tally.add(&oldest, self.redeem(oldest.lane.id, ticket).await);
            }
            let ticket = self.server.lanes.submit(record.lane.id, Op::Sync, self.requester.clone()).await.ok();
            running.push((record, ticket));
        }
        for (record, ticket) in running {
            tally.add(&record, self.redeem(record.lane.id, ticket).await);
        }
        tally.conclude()
    }

    pub async fn remove_merged(&self, request: request::Remove) -> Result<Reply> {
        if request.lane.is_some() {
            return Err(Error::new(Code::Usage, "both a lane and `merged` were given").hint("give one of them"));
        }
        let mut lanes = self.select_several(&[], true).await?;
        lanes.retain(|record| record.lane.kind == Kind::Managed);
        let repositories = self.server.lanes.clone();
        let (lanes, proposal, warnings) = self
            .on_thread(move |host, requester| {
                let warnings = fetch::bases(host, &Git::find(&requester.env)?, &repositories, &lanes)?;
                let reviewed = review::each(host, requester, &lanes)?;
                let work =
                    |record: &Record| Some(reviewed.get(&record.lane.id)?.as_ref().ok()?.progress.as_ref()?.work);
                lanes.retain(|record| work(record) == Some(WorkState::Merged));
                // A lane goes before the one that it is stacked on, whose removal would change its counts.
                let lanes = Vec::from_iter(stacking::parents_first(&lanes).into_iter().rev());
                let propose = |record: &Record| {
                    let removal = verbs::preflight::of_removal(host, requester, record.lane.id)?;
                    let plan = format!("merged into {}", record.lane.base_branch.as_deref().unwrap_or_default());
                    Ok(Proposed { plan, is_kept: false, progress: None, removal })
                };
                let proposed = parallel::map(&lanes, propose).into_iter().collect::<Result<Vec<_>>>()?;
                let all: String = proposed.iter().map(|it| it.removal.fingerprint.as_str()).collect();
                let fingerprint = format!("{:.16}", hex::encode(Sha256::digest(all)));
                Ok((lanes, Proposal { lanes: proposed, fingerprint, ..Proposal::default() }, warnings))
            })
            .await?;
        if !lanes.is_empty() {
            confirmed("cannot remove the merged lanes", &proposal, request.confirm, request.expect.as_deref())?;
        }

        let mut tally = Tally::new("could not be removed", false, warnings);
        for (record, Proposed { removal, .. }) in lanes.iter().zip(proposal.lanes) {
            let one = request::Remove { merged: false, expect: Some(removal.fingerprint), ..request.clone() };
            tally.add(record, self.perform(record.lane.id, Op::Remove(one), false).await);
        }
        tally.conclude()
    }
}

pub fn confirmed(attempt: &str, proposal: &Proposal, confirm: bool, expect: Option<&str>) -> Result<()> {
    let refusal = match expect {
        Some(expected) if expected != proposal.fingerprint => consent::stale(attempt),
        _ if confirm => return Ok(()),
        _ => consent::unconfirmed(attempt),
    };
    Err(refusal.details(Details::Proposal(proposal.clone())))
}
