//! Consent to a destructive verb. The daemon decides whether it is needed; this only asks, and says what was shown.

use ccam_protocol::{Blocker, Code, Details, Error, Force, Reply, Request};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::Result;
use crate::context::Context;
use crate::render::{Line, Ui, history, message, preflight};

// Flattened into commands, so a doc comment here would replace their help.
#[derive(Debug, clap::Args)]
pub struct Consent {
    /// Do not ask; needed without a terminal
    #[arg(long, short)]
    pub yes: bool,
    /// Go on despite every blocker that can be lifted, or only those named
    #[arg(long, value_name = "BLOCKER", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    #[arg(value_parser = liftable_blocker())]
    force: Option<Vec<Blocker>>,
    /// Refuse unless the lane is still as `preflight` counted it
    #[arg(long, value_name = "FINGERPRINT")]
    pub expect: Option<String>,
}

impl Consent {
    pub fn force(&self) -> Force {
        match self.force.as_deref() {
            None => Force::default(),
            Some([]) => Force::all(),
            Some(named) => Force(named.into()),
        }
    }
}

fn liftable_blocker() -> impl TypedValueParser<Value = Blocker> {
    PossibleValuesParser::new(Force::nameable().map(|blocker| blocker.to_string()))
        .try_map(|name| name.parse::<Blocker>())
}

/// Runs a reset or a remove from the question to the answer.
pub fn discard(cx: &mut Context, consent: &Consent, request: impl Fn(bool, Option<String>) -> Request) -> Result {
    let reply = call(cx, consent.yes, consent.expect.clone(), request)?;
    cx.ui.answer(reply, print);
    Ok(())
}

pub fn print(ui: &mut Ui, reply: Reply) {
    let Reply::Discarded(discarded) = reply else { return };
    ui.notices(&discarded.notices);
    ui.out.lines(preflight::discarded(&discarded));
}

/// `request` is given `confirm` and `expect`. It is sent a second time if a person was asked and agreed.
pub fn call(
    cx: &mut Context,
    yes: bool,
    expect: Option<String>,
    request: impl Fn(bool, Option<String>) -> Request,
) -> Result<Reply> {
    let details = match cx.call(request(yes, expect)) {
        Err(Error { code: Code::Confirm, details: Some(details), .. }) if cx.ui.can_ask() => details,
        outcome => return outcome,
    };
    let (question, fingerprint) = match &*details {
        Details::Preflight(facts) => (preflight::question(facts), Some(facts.fingerprint.clone())),
        Details::Purge(facts) => (history::question(facts), Some(facts.fingerprint.clone())),
        _ => (Line::from("These cannot be brought back. Drop them all?"), None),
    };
    cx.ui.err.lines(message::details(&details, cx.ui.err.width(), cx.ui.now));
    if !cx.ui.ask(question) {
        return Err(Error::new(Code::Confirm, "not confirmed, so nothing was changed"));
    }
    cx.call(request(true, fingerprint))
}
