//! The tool call that waits for the person, among others that go on. A denial has no event, so it is inferred.

use ccam_protocol::{Report, ToolUse};
use serde::{Deserialize, Serialize};

/// Calls that begin this soon after a question are taken to have been sent along with it.
const SAME_ROUND_NS: i64 = 10_000_000_000;
const BEGINS: &str = "PreToolUse";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    tool: ToolUse,
    id: Option<String>,
}

impl Call {
    fn of(report: &Report) -> Option<Self> {
        Some(Self { tool: report.tool.clone()?, id: report.call.clone() })
    }

    pub fn begun_by(report: &Report) -> Option<Self> {
        Self::of(report).filter(|_| report.event == BEGINS)
    }

    fn is(&self, other: &Self) -> bool {
        self.id.as_ref().zip(other.id.as_ref()).map_or(self.tool == other.tool, |(ours, theirs)| ours == theirs)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    call: Call,
    asked_ns: i64,
    has_another_finished: bool,
}

impl Question {
    /// A request for permission has no id, so it takes that of the latest call if the two look alike.
    pub fn of(report: &Report, latest: Option<&Call>) -> Option<Self> {
        let asked = Call::of(report)?;
        let call = latest.filter(|latest| latest.is(&asked)).cloned().unwrap_or(asked);
        Some(Self { call, asked_ns: report.at_ns, has_another_finished: false })
    }

    /// Takes in more work by the one who asked.
    pub fn outlasts(&mut self, report: &Report) -> bool {
        let Some(call) = Call::of(report) else { return false };
        if report.event == BEGINS {
            // The model sends no new round of calls while one is unanswered.
            return !self.has_another_finished || report.at_ns.saturating_sub(self.asked_ns) < SAME_ROUND_NS;
        }
        self.has_another_finished |= report.at_ns > self.asked_ns;
        !self.call.is(&call)
    }
}
