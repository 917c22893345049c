//! The order of a trial's steps. Each is an operation of one of its two lanes, so it has any lane's guards.

use std::sync::Arc;

use ccam_protocol::{Event, Hook, LaneId, Reply, request};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::actors::Lanes;
use crate::failure::{Result, internal};
use crate::host::Host;
use crate::requester::Requester;
use crate::trial::steps::Step;
use crate::trial::{self, Sheet, Source};
use crate::verbs::{self, Op};

struct Trial {
    host: Arc<Host>,
    lanes: Lanes,
    requester: Requester,
    source: Arc<Source>,
    sheets: [Arc<Mutex<Sheet>>; 2],
    made: Vec<LaneId>,
}

pub async fn run(host: Arc<Host>, lanes: Lanes, requester: Requester, request: request::Profile) -> Result<Reply> {
    lanes.all_recovered().await?;
    let (reader, caller) = (host.clone(), requester.clone());
    let (source, mut checked) = on_thread(move || {
        let source = verbs::trial::prepare(&reader, &caller, request.dir.as_deref())?;
        Ok((Arc::new(source), verbs::profile::check(&reader, &caller, request.dir.as_deref())?))
    })
    .await?;
    let mut trial = Trial { host, lanes, requester, source, sheets: Default::default(), made: Vec::new() };
    let outcome = trial.try_profile().await;
    trial.discard_lanes().await;
    outcome?;
    let Trial { host, source, sheets: [first, second], .. } = trial;
    let (problems, proven) = on_thread(move || trial::judge(&host, &source, [&first.lock(), &second.lock()])).await?;
    checked.problems.extend(problems);
    checked.proven = proven;
    verbs::profile::passed(checked, "failed its trial with").map(Reply::ProfileChecked)
}

async fn on_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    spawn_blocking(work).await.map_err(internal)?
}

impl Trial {
    async fn try_profile(&mut self) -> Result<()> {
        self.add_lane().await?;
        self.add_lane().await?;
        self.say("setting up two throwaway lanes");
        self.in_both(Step::SetUp(self.source.profile.dir.clone())).await?;
        let has = |hook| self.source.profile.script(hook).is_some();
        if !has(Hook::Boot) && !has(Hook::Test) {
            self.say("the profile has neither boot.sh nor test.sh, so only its set-up was tried");
            return Ok(());
        } else if !has(Hook::Boot) {
            self.say("running the tests in both");
            return self.in_both(Step::Test).await;
        }
        // One after the other, so that a failure of the second points to what they share.
        self.say("starting the first");
        self.step(0, Step::Serve).await?;
        self.say("starting the second beside it");
        self.step(1, Step::Serve).await?;
        self.step(0, Step::LookAgain).await
    }

    async fn add_lane(&mut self) -> Result<()> {
        let (host, lanes, requester) = (self.host.clone(), self.lanes.clone(), self.requester.quiet());
        let request = verbs::trial::request_for_a_lane(&self.source);
        let admission = on_thread(move || {
            let mut work = verbs::add::examine(&host, &requester, request)?;
            work.setup.is_for_trial = true;
            work.admission(&host, &requester, &lanes)
        });
        let first = |work: verbs::add::Work| Some(Op::Add(work.into()));
        let (lane, ticket) = self.lanes.admit(admission.await?, first, self.requester.quiet()).await?;
        self.made.push(lane.id);
        ticket.ok_or_else(|| internal("a trial's lane was not made"))?.await.map_err(internal)?.map(drop)
    }

    /// Read it only while no step runs, since a step holds its sheet.
    fn is_stuck(&self) -> bool {
        self.sheets.iter().any(|sheet| sheet.lock().is_stuck)
    }

    fn say(&self, message: &str) {
        if let Some(&lane) = self.made.first().filter(|_| !self.is_stuck()) {
            self.requester.try_tell(Event::Note { lane, message: message.into() });
        }
    }

    async fn in_both(&self, step: Step) -> Result<()> {
        if self.is_stuck() {
            return Ok(());
        }
        let (first, second) = tokio::join!(self.start(0, step.clone()), self.start(1, step));
        first.and(second)
    }

    async fn step(&self, place: usize, step: Step) -> Result<()> {
        if self.is_stuck() { Ok(()) } else { self.start(place, step).await }
    }

    async fn start(&self, place: usize, step: Step) -> Result<()> {
        self.perform(self.made[place], Op::Trial(step, self.sheets[place].clone())).await
    }

    async fn perform(&self, lane: LaneId, op: Op) -> Result<()> {
        self.lanes.submit(lane, op, self.requester.quiet()).await?.await.map_err(internal)?.map(drop)
    }

    async fn discard_lanes(&self) {
        for (&lane, sheet) in self.made.iter().zip(&self.sheets) {
            if let Err(failure) = self.perform(lane, Op::Discard).await {
                let hook = (failure.code == ccam_protocol::Code::Hook).then_some(Hook::Teardown);
                let hint = failure.hint.clone().filter(|_| hook.is_none());
                sheet.lock().fail(ccam_protocol::Error { hint, ..failure }, hook);
            }
        }
    }
}
