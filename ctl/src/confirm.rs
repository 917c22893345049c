//! Consent to a destructive verb. The daemon decides whether it is needed; this only asks, and says what was shown.

use ccam_protocol::ask::Ask;
use ccam_protocol::{Code, Details, Error, Request};

use crate::context::Context;
use crate::render::{Line, Ui, history, message, preflight, proposal};
use crate::result::Result;

/// `request` is given `confirm` and `expect`. It is sent a second time if a person was asked and agreed.
pub fn run<A>(
    cx: &mut Context,
    yes: bool,
    expect: Option<String>,
    request: impl Fn(bool, Option<String>) -> Ask<A>,
    print: impl FnOnce(&mut Ui, A),
) -> Result {
    let first = request(yes, expect);
    let details = match cx.call(first.request.clone()) {
        Err(Error { code: Code::Confirm, details: Some(details), .. }) if cx.ui.can_ask() => details,
        // The daemon's hint is for clients of the socket.
        Err(error) if error.code == Code::Confirm => return Err(error.hint("add --yes")),
        outcome => return cx.ui.answer(&first, outcome?, print),
    };
    let (question, fingerprint) = match &*details {
        Details::Preflight(facts) => (preflight::question(facts), Some(facts.fingerprint.clone())),
        Details::Proposal(facts) => {
            let verb = if matches!(first.request, Request::Merge(_)) { "Merge" } else { "Remove" };
            (proposal::question(verb, facts), Some(facts.fingerprint.clone()))
        }
        // The fingerprint sees to it that there is still nothing to lose.
        Details::Purge(facts) if facts.counts.sessions == 0 => {
            return cx.run(request(true, Some(facts.fingerprint.clone())), print);
        }
        Details::Purge(facts) => (history::question(facts), Some(facts.fingerprint.clone())),
        Details::Records { records } if records.is_empty() => (Line::from("Drop every spare checkout?"), None),
        _ => (Line::from("These cannot be brought back. Drop them all?"), None),
    };
    cx.ui.err.lines(message::details(&details, cx.ui.err.width(), cx.ui.now));
    if !cx.ui.ask(question) {
        return Err(Error::new(Code::Confirm, "not confirmed, so nothing was changed"));
    }
    cx.run(request(true, fingerprint), print)
}
