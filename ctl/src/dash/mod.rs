//! The dashboard. Threads turn keys, signals and the daemon's words into messages; [`State`] takes them and asks for
//! effects, with no I/O of its own; the views draw it. With no message, no verb running and no wait to
//! count, nothing wakes.

mod confirm;
mod detail;
mod dialog;
mod inbox;
mod keys;
mod lanes;
mod link;
mod message;
mod patch;
mod screen;
mod state;
#[cfg(test)]
mod tests;
mod update;
mod verbs;
mod view;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ccam_protocol::{Code, Error, Request, request};

use self::inbox::Input;
use self::link::Link;
use self::message::{Effect, Message};
use self::screen::Screen;
use self::state::State;
use crate::context::Context;
use crate::render::units;
use crate::result::Result;
use crate::shell;

const TICK: Duration = Duration::from_millis(100);
/// A wait is shown in minutes.
const SLOW_TICK: Duration = Duration::from_secs(30);
/// However fast a log is written, it is drawn only this often.
const FRAME: Duration = Duration::from_millis(16);

pub fn run(cx: &mut Context) -> Result {
    // Starts the daemon as any command does, while a failure can still be printed.
    cx.call(Request::Daemon(request::Empty {}))?;
    if let Some(signal) = show(cx)? {
        // The screen is given back by now, and whoever sent the signal should see that it worked.
        signal_hook::low_level::emulate_default_handler(signal)
            .map_err(|cause| Error::new(Code::Io, format!("cannot end by signal {signal}: {cause}")))?;
    }
    Ok(())
}

/// Returns the signal that ended it, if one did.
fn show(cx: &Context) -> Result<Option<i32>> {
    let (outbox, inbox) = inbox::channel();
    let link = Link::open(cx, &outbox)?;
    let mut screen = Screen::take(&outbox, cx.ui.out.paint().colour)?;
    let mut state = State::new(checkout_around_us(), cx.variable("HOME").map(PathBuf::from));
    let mut ticked = Instant::now();
    // The function that `shell-init` defines does not wait for a job that was stopped.
    let mut was_suspended = false;
    loop {
        state.now = units::now();
        screen.draw(&mut state)?;
        let next_frame = Instant::now() + FRAME;
        let mut is_changed = false;
        while !is_changed || Instant::now() < next_frame {
            let tick = state.is_busy().then_some(TICK).or(state.shows_a_wait().then_some(SLOW_TICK));
            let deadline = if is_changed { Some(next_frame) } else { tick.map(|tick| ticked + tick) };
            let message = match inbox.next(deadline) {
                Some(Input::Message(message)) => message,
                Some(Input::Signal(signal)) => return Ok(Some(signal)),
                Some(Input::Fault(error)) => return Err(error),
                None => break,
            };
            let is_from_person = matches!(message, Message::Key(_));
            is_changed |= state.update(message);
            for effect in state.take_effects() {
                match effect {
                    Effect::Quit => return Ok(None),
                    Effect::Suspend => {
                        was_suspended = true;
                        screen.suspend()?;
                    }
                    Effect::Shell(dir) => {
                        screen.lend(|| shell::open_in(cx, &dir))?.unwrap_or_else(|error| state.remark(error.message));
                    }
                    Effect::Enter(_) if was_suspended => {
                        state.remark("After a suspend, your shell cannot follow. Press ! for a new one in the lane.");
                    }
                    Effect::Enter(dir) if shell::send_to(cx, &dir) => return Ok(None),
                    Effect::Enter(_) => {
                        state.remark("Your shell needs `ccamctl shell-init` for that. Press ! for a new one.");
                    }
                    Effect::Repaint => screen.repaint()?,
                    Effect::Ask(ask) => link.ask(ask),
                }
            }
            if is_from_person {
                screen.listen_again();
                break;
            }
        }
        if ticked.elapsed() >= TICK {
            ticked = Instant::now();
            state.spin += 1;
        }
    }
}

fn checkout_around_us() -> Option<PathBuf> {
    std::env::current_dir().ok()?.ancestors().find(|dir| dir.join(".git").exists()).map(Path::to_owned)
}
