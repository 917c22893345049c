//! Shows a person what a lane would run that they have not trusted, and asks.

use ccam_protocol::{Code, Details, Error, Review, request};

use crate::context::Context;
use crate::render::{Line, message};
use crate::result::Result;

/// What a failure asks the user to agree to, if there is a person to ask.
pub fn due(cx: &Context, error: &Error) -> Option<Review> {
    match error.details.as_deref() {
        Some(Details::Review(review)) if error.code == Code::Untrusted && cx.ui.can_ask() => Some(review.clone()),
        _ => None,
    }
}

/// True if they agreed, and the lane is trusted. With `set_up`, its set-up has been done by then.
pub fn ask(cx: &mut Context, review: &Review, set_up: bool) -> Result<bool> {
    cx.ui.flush();
    cx.ui.err.lines(message::review(review, usize::MAX));
    let question = match &review.foreign_branch {
        Some(branch) => format!("Run the code of {branch}, as you?"),
        None => "Trust this profile, and set the lane up?".into(),
    };
    if !cx.ui.ask(Line::from(question)) {
        return Ok(false);
    }
    let trust =
        request::Trust { lane: Some(review.lane.to_string()), revoke: false, expect: review.digest.clone(), set_up };
    let trusted = cx.ask(ccam_protocol::ask::trust(trust))?;
    if set_up {
        cx.ui.notices(&trusted.notices);
    }
    Ok(true)
}
