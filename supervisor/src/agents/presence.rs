//! One session in one lane, as its events so far leave it. They may come late, and more than once.

use ccam_protocol::{Agent, LaneId, Report, Signal, Status};
use serde::{Deserialize, Serialize};

use super::question::{Call, Question};
use crate::process::Identity;

const SECOND_NS: i64 = 1_000_000_000;
/// How long a session whose pid is unknown stays live after its last event.
const SILENCE_NS: i64 = 3600 * SECOND_NS;
/// How long an ended session is remembered, so that a straggling event does not bring it back.
const REMEMBERED_NS: i64 = 600 * SECOND_NS;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Process {
    Unknown,
    Known(Identity),
    /// It had exited before its report was read.
    Gone,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Presence {
    pub lane: LaneId,
    pub agent: Agent,
    pub session: String,
    pub status: Status,
    process: Process,
    status_ns: i64,
    /// The subagent that is waiting, if it is not the session itself.
    asker: Option<String>,
    question: Option<Question>,
    latest_call: Option<Call>,
    /// When the session itself, and not a subagent, last worked and last came to rest.
    worked_ns: i64,
    rested_ns: i64,
    pub(super) heard_ns: i64,
    /// The latest start or prompt.
    opened_ns: i64,
    ended_ns: Option<i64>,
}

impl Presence {
    pub(super) fn new(lane: LaneId, report: &Report) -> Self {
        Self {
            lane,
            agent: report.agent,
            session: report.session.clone(),
            status: Status::Idle,
            process: Process::Unknown,
            status_ns: 0,
            asker: None,
            question: None,
            latest_call: None,
            worked_ns: 0,
            rested_ns: 0,
            heard_ns: 0,
            opened_ns: 0,
            ended_ns: None,
        }
    }

    pub(super) fn key(&self) -> String {
        format!("{}:{}", self.agent, self.session)
    }

    pub fn is(&self, agent: Agent, session: &str) -> bool {
        self.agent == agent && self.session == session
    }

    /// An event in this lane.
    pub(super) fn hear(&mut self, report: &Report, process: &Process) {
        if report.at_ns >= self.heard_ns {
            self.heard_ns = report.at_ns;
            self.latest_call = Call::begun_by(report).or(self.latest_call.take());
            if *process != Process::Unknown || report.signal == Signal::Started {
                self.process = process.clone();
            }
        }
        if matches!(report.signal, Signal::Started | Signal::Prompted) {
            self.opened_ns = self.opened_ns.max(report.at_ns);
        }
        match (report.signal, &report.subagent) {
            (Signal::Prompted | Signal::Working, None) => self.worked_ns = self.worked_ns.max(report.at_ns),
            (Signal::Started | Signal::Resting, None) => self.rested_ns = self.rested_ns.max(report.at_ns),
            _ => {}
        }
        let (is_waiting, is_asker) = (self.status == Status::Waiting, self.asker == report.subagent);
        let status = match report.signal {
            Signal::Ended => return self.end(report.at_ns),
            // The others work on while one of them waits for the person.
            Signal::Working if is_waiting && !is_asker => return,
            Signal::Working if is_waiting && self.question.as_mut().is_some_and(|it| it.outlasts(report)) => return,
            Signal::SubagentDone if self.rested_ns >= self.worked_ns && (is_asker || !is_waiting) => Status::Idle,
            Signal::SubagentDone if is_waiting && is_asker => Status::Running,
            Signal::SubagentDone | Signal::Present => return,
            Signal::Prompted | Signal::Working => Status::Running,
            Signal::Asking => Status::Waiting,
            Signal::Started | Signal::Resting => Status::Idle,
        };
        // A notification repeats the question, and does not say whose it is.
        let is_reminder = is_waiting && status == Status::Waiting && report.tool.is_none();
        if self.turn(status, report.at_ns) && !is_reminder {
            self.asker = report.subagent.clone();
            self.question = Question::of(report, self.latest_call.as_ref()).filter(|_| status == Status::Waiting);
        }
    }

    /// An event of the same session in another lane. It may come back, so it stays live here.
    pub(super) fn overhear(&mut self, report: &Report) {
        if report.signal == Signal::Ended {
            self.end(report.at_ns);
        } else if report.subagent.is_none() {
            self.turn(Status::Idle, report.at_ns);
        }
    }

    /// False if something later is known already.
    pub(super) fn turn(&mut self, status: Status, at_ns: i64) -> bool {
        let is_news = at_ns >= self.status_ns;
        if is_news {
            (self.status, self.status_ns) = (status, at_ns);
        }
        is_news
    }

    fn end(&mut self, at_ns: i64) {
        self.ended_ns = self.ended_ns.max(Some(at_ns));
        self.turn(Status::Idle, at_ns);
    }

    fn has_ended(&self) -> bool {
        self.ended_ns.is_some_and(|ended_ns| ended_ns >= self.opened_ns)
    }

    pub fn identity(&self) -> Option<&Identity> {
        if let Process::Known(identity) = &self.process { Some(identity) } else { None }
    }

    /// When it stops being live, if silence is all that there is to go by.
    pub(super) fn deadline_ns(&self) -> Option<i64> {
        (self.process == Process::Unknown).then_some(self.heard_ns.saturating_add(SILENCE_NS))
    }

    pub(super) fn is_live(&self, now_ns: i64) -> bool {
        !self.has_ended()
            && (self.identity().is_some_and(Identity::is_alive) || self.deadline_ns().is_some_and(|it| now_ns < it))
    }

    /// For one that is not live.
    pub(super) fn can_be_forgotten(&self, now_ns: i64) -> bool {
        self.ended_ns.is_none_or(|ended_ns| now_ns.saturating_sub(ended_ns) > REMEMBERED_NS)
    }
}

#[cfg(test)]
mod tests {
    use Signal::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn report(at_ns: i64, signal: Signal, subagent: Option<&str>) -> Report {
        Report {
            at_ns,
            hook_pid: 1,
            agent: Agent::Claude,
            session: "s".into(),
            subagent: subagent.map(Into::into),
            pid: None,
            cwd: "/".into(),
            event: String::new(),
            signal,
            tool: None,
            call: None,
            transcripts: Vec::new(),
        }
    }

    fn after(reports: &[Report]) -> Presence {
        let mut presence = Presence::new(LaneId(1), &reports[0]);
        reports.iter().for_each(|report| presence.hear(report, &Process::Unknown));
        presence
    }

    #[test]
    fn a_question_stands_until_the_one_who_asked_goes_on() {
        let mut reports = vec![report(1, Asking, Some("a")), report(2, Asking, None), report(3, Working, Some("b"))];
        reports.extend([report(4, Working, None), report(5, SubagentDone, Some("b"))]);
        assert_eq!(after(&reports).status, Status::Waiting);
        reports.push(report(6, Working, Some("a")));
        assert_eq!(after(&reports).status, Status::Running);
    }

    /// The status after a request for call `p` and these events, each a second, a name and a call's id.
    fn after_a_request(events: &[(i64, &str, &str)]) -> Status {
        let reports =
            [(1, "PreToolUse", "p"), (2, "PermissionRequest", "")].iter().chain(events).map(|&(at, event, id)| {
                Report {
                    event: event.into(),
                    tool: Some(ccam_protocol::ToolUse { name: "Bash".into(), target: None }),
                    call: (!id.is_empty()).then(|| id.into()),
                    ..report(at * SECOND_NS, if id.is_empty() { Asking } else { Working }, None)
                }
            });
        after(&reports.collect::<Vec<_>>()).status
    }

    #[test]
    fn a_request_stands_until_its_call_finishes_or_a_new_round_shows_a_denial() {
        let others =
            [(3, "PreToolUse", "q"), (4, "PostToolUse", "q"), (5, "PreToolUse", "r"), (60, "PostToolUse", "r")];
        assert_eq!(after_a_request(&others), Status::Waiting);
        for last in [(61, "PostToolUse", "p"), (61, "PostToolUseFailure", "p"), (61, "PreToolUse", "s")] {
            assert_eq!(after_a_request(&[&others[..], &[last]].concat()), Status::Running);
        }
    }

    #[test]
    fn a_subagent_that_outlasts_the_turn_does_not_leave_it_running() {
        let reports = [report(1, Resting, None), report(2, Working, Some("a")), report(3, SubagentDone, Some("a"))];
        assert_eq!([after(&reports[..2]).status, after(&reports).status], [Status::Running, Status::Idle]);
    }

    #[test]
    fn only_a_start_or_a_prompt_brings_an_ended_session_back() {
        let live_after = |signal| after(&[report(1, Ended, None), report(2, signal, None)]).is_live(3);
        assert_eq!([Working, Resting, Started, Prompted].map(live_after), [false, false, true, true]);
    }

    #[test]
    fn a_session_without_a_pid_is_live_until_it_long_falls_silent() {
        let presence = after(&[report(5, Working, None)]);
        assert!(presence.is_live(SILENCE_NS) && !presence.is_live(SILENCE_NS + 5));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn neither_order_nor_repeats_change_the_outcome(
            reports in prop::collection::vec(
                prop::sample::select(&[Started, Prompted, Working, Asking, Resting, Ended, Present][..]), 1..12
            ).prop_flat_map(|signals| {
                let reports: Vec<_> = (1..).zip(signals).map(|(at, signal)| report(at, signal, None)).collect();
                (Just(reports.clone()), Just([reports.clone(), reports].concat()).prop_shuffle())
            })
        ) {
            prop_assert_eq!(after(&reports.0), after(&reports.1));
        }
    }
}
