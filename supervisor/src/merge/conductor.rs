//! Takes one party of lanes through the queue: builds a candidate, has it tested, and moves the base to it.

use std::collections::BTreeMap;
use std::sync::mpsc;

use ccam_protocol::{Code, Error, LaneId, Notice, Verb, advice};
use ccam_state::Landing;

use super::base_branch::Position;
use super::candidate::{Builder, Candidate, Step};
use super::entry::{Entry, Order, Party};
use super::landing::{Landed, Mover};
use super::testing::{Judge, Tester};
use crate::failure::Result;
use crate::fault;
use crate::git::{Config, Git, base, replay, trees};
use crate::host::{Host, label};
use crate::turns::Repositories;
use crate::worktree::carry::would_overwrite;

/// How often a merge starts from a base that then moves, before it gives up.
const MOST_STARTS: usize = 10;

pub struct Conductor<'a> {
    pub host: &'a Host,
    pub repositories: &'a dyn Repositories,
    pub tester: &'a dyn Tester,
    pub party: Party,
}

impl Conductor<'_> {
    /// Every lane of the party gets its last order.
    pub fn run(&self) {
        let name = &self.party.base.name;
        let failure = match (0..MOST_STARTS).map(|_| self.attempt()).find(|is_done| *is_done != Ok(false)) {
            Some(Ok(_)) => return,
            Some(Err(failure)) => failure,
            None => Error::new(Code::Busy, format!("{name} kept moving, so nothing was merged")).hint("merge again"),
        };
        self.party.entries.iter().for_each(|entry| entry.order(Order::Leave(failure.clone())));
    }

    /// False if the base moved before it was done.
    fn attempt(&self) -> Result<bool> {
        let Party { base, terms, entries } = &self.party;
        let Some(first) = entries.first() else { return Ok(true) };
        let git = Git::find(&first.requester.env)?.on(&base.git_dir);
        let config = Config::read(&git)?;
        let position = base.position(&git, &config)?;
        let mut refused = BTreeMap::new();
        if terms.push {
            position.check_can_push(base)?;
            refused.extend(unseen_commits(&git, entries, &position)?);
        }
        let mut builder = Builder::new(&base.name, &position.start);
        let mut judge = None;
        if terms.test {
            judge = Judge::new(self.host, self.tester, &git, base, &position.start)?;
        }

        let candidate = loop {
            let gone = entries.iter().filter(|entry| entry.interrupt.is_raised());
            refused.extend(gone.map(|entry| (entry.lane.id, left_the_queue(entry.lane.id))));
            let candidate = builder.build(entries, &refused);
            fault::checkpoint("merge:built")?;
            match self.object_to(&git, &candidate, &position, &config, judge.as_mut()) {
                Ok(objections) if objections.is_empty() => break candidate,
                Ok(objections) => refused.extend(objections),
                Err(_) if candidate.steps.iter().any(|step| step.entry.interrupt.is_raised()) => {}
                Err(failure) => return Err(failure),
            }
            candidate.steps.iter().for_each(|step| step.entry.order(Order::StandBy));
        };

        let mut notices = Vec::new();
        if !candidate.steps.is_empty() {
            fault::checkpoint("merge:ready")?;
            let mover = Mover { host: self.host, repositories: self.repositories, git: &git, config: &config, base };
            let Landed::Done { warning } = mover.land(&position, &candidate.tip, terms.push)? else {
                candidate.steps.iter().for_each(|step| step.entry.order(Order::StandBy));
                entries
                    .iter()
                    .for_each(|entry| entry.tell(self.host, &format!("{} has moved; starting again", base.name)));
                return Ok(false);
            };
            notices.extend(warning.map(|message| Notice { warning: true, message }));
        }
        let remark = match &judge {
            _ if !terms.test || candidate.tip == position.start => None,
            None => Some(format!("{} has no test hook, so nothing was tested", base.name)),
            Some(judge) => (judge.runs == 0).then(|| "this content has passed the tests already".into()),
        };
        notices.extend(remark.map(|message| Notice { warning: false, message }));
        self.dismiss(candidate, &notices);
        Ok(true)
    }

    /// The lanes that must leave the candidate. If there are none, all of them are ready for the base to move.
    fn object_to(
        &self,
        git: &Git,
        candidate: &Candidate,
        position: &Position,
        config: &Config,
        judge: Option<&mut Judge>,
    ) -> Result<Vec<(LaneId, Error)>> {
        let moving: Vec<_> = candidate.steps.iter().filter(|step| step.before != step.after).cloned().collect();
        // Git refuses by itself, so this only spares a test run, or lets the other lanes go in.
        let is_worth_asking = judge.is_some() || self.party.entries.len() > 1;
        let blocked = if is_worth_asking { self.blocked_by_checkout(git, &moving)? } else { Vec::new() };
        if !blocked.is_empty() {
            return Ok(blocked);
        } else if let Some(judge) = judge
            && let Some(fault) = judge.find_fault(&moving)?
        {
            return Ok(vec![fault]);
        }
        fault::checkpoint("merge:tested")?;
        Ok(self.get_ready(candidate, position, config))
    }

    /// The lanes that change a file in which the base's checkout has work of the user's.
    fn blocked_by_checkout(&self, git: &Git, steps: &[Step]) -> Result<Vec<(LaneId, Error)>> {
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else { return Ok(Vec::new()) };
        let Some(checkout) = self.party.base.checkout(git)? else { return Ok(Vec::new()) };
        let head = checkout.checkout().worktree.head.as_deref();
        // A checkout at another commit has either moved, which starts the merge again, or is behind its remote.
        if head != Some(&first.before) {
            return Ok(Vec::new());
        }
        let obstacles = checkout.obstacles(&trees::changes(git, &first.before, &last.after)?)?;
        let mut blocked = Vec::new();
        for Step { entry, before, after } in steps.iter().filter(|_| !obstacles.is_empty()) {
            let paths = trees::changes(git, before, after)?.into_iter().map(|change| change.path);
            let paths: Vec<_> = paths.filter(|path| obstacles.contains(path)).collect();
            if !paths.is_empty() {
                let error = would_overwrite(&checkout.checkout().path, &paths);
                let message = format!("cannot merge {}: {error}", label(&entry.lane));
                blocked.push((entry.lane.id, Error { message, ..error }));
            }
        }
        Ok(blocked)
    }

    fn get_ready(
        &self,
        Candidate { steps, tip, .. }: &Candidate,
        position: &Position,
        config: &Config,
    ) -> Vec<(LaneId, Error)> {
        let name = &self.party.base.name;
        let ask = |Step { entry, before, after }: &Step| {
            let earlier_merge =
                if *before == position.start { base::last_merge(config, name) } else { Some(&**before) };
            let earlier_merge = earlier_merge.map(Into::into);
            let landing = Landing { base: name.clone(), before: before.clone(), after: after.clone(), earlier_merge };
            let (answer, answered) = mpsc::channel();
            entry.order(Order::GetReady { landing, tip: tip.clone(), answer });
            (entry.lane.id, answered)
        };
        let asked: Vec<_> = steps.iter().map(ask).collect();
        let refusal = |(lane, answered): (LaneId, mpsc::Receiver<Result<()>>)| {
            answered.recv().unwrap_or_else(|_| Err(left_the_queue(lane))).err().map(|error| (lane, error))
        };
        asked.into_iter().filter_map(refusal).collect()
    }

    fn dismiss(&self, Candidate { steps, mut left_out, .. }: Candidate, notices: &[Notice]) {
        let (_, mut turn) = mpsc::channel();
        for step in steps {
            let (done, next) = mpsc::channel();
            step.entry.order(Order::Finish { turn: std::mem::replace(&mut turn, next), done, notices: notices.into() });
        }
        for entry in &self.party.entries {
            if let Some(refusal) = left_out.remove(&entry.lane.id) {
                entry.order(Order::Leave(refusal));
            }
        }
    }
}

/// The lanes whose callers agreed to a push before the base had all the commits that it would now publish.
fn unseen_commits(git: &Git, entries: &[Entry], position: &Position) -> Result<Vec<(LaneId, Error)>> {
    let mut refused = Vec::new();
    for (entry, shown) in entries.iter().filter_map(|entry| Some((entry, entry.shown_base.as_deref()?))) {
        if !replay::titles(git, &position.start, &[shown, &position.published()])?.is_empty() {
            let error = Error::new(Code::Stale, "the push would now publish commits that you were not shown");
            refused.push((entry.lane.id, error.hint("merge again")));
        }
    }
    Ok(refused)
}

pub fn left_the_queue(lane: LaneId) -> Error {
    Error::new(Code::Interrupted, format!("lane {lane} was told to go down, and left the merge queue as it was"))
        .hint(advice![Verb::Merge.of(lane), " tries again"])
}
