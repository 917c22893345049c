//! The terminal: taken over, listened to, and given back however the program ends.

use std::io::{self, Stdout, StdoutLock};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};

use ccam_protocol::{Code, Error};
use nix::sys::signal::{Signal, killpg};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::style::Color;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::inbox::{Input, Outbox};
use super::message::Message;
use super::state::State;
use super::view;
use crate::result::Result;

/// Shared with the panic hook, which may run on any thread.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Screen {
    /// Its own `drop` prints when the terminal has hung up, and so panics.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<Stdout>>>,
    has_colour: bool,
    key_is_handled: Sender<()>,
}

impl Screen {
    pub fn take(outbox: &Outbox, has_colour: bool) -> Result<Self> {
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM]).map_err(failed)?;
        outbox.spawn(move |outbox| signals.forever().for_each(|signal| outbox.put(Input::Signal(signal))));
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            leave();
            report(panic);
        }));
        let terminal = Terminal::new(CrosstermBackend::new(io::stdout())).map_err(failed)?;
        let (key_is_handled, handled) = mpsc::channel();
        let screen = Self { terminal: ManuallyDrop::new(terminal), has_colour, key_is_handled };
        enter()?;
        outbox.spawn(move |outbox| listen(outbox, &handled));
        Ok(screen)
    }

    pub fn draw(&mut self, state: &mut State) -> Result {
        let Some(_held) = hold() else { return Ok(()) };
        let drawn = self.terminal.draw(|frame| {
            view::draw(frame, state);
            if !self.has_colour {
                for cell in &mut frame.buffer_mut().content {
                    cell.set_fg(Color::Reset).set_bg(Color::Reset);
                }
            }
        });
        drawn.map(drop).map_err(failed)
    }

    /// Clears the screen, and forgets what was on it.
    pub fn repaint(&mut self) -> Result {
        let Some(_held) = hold() else { return Ok(()) };
        // `Terminal::clear` would ask where the cursor is, and the thread that listens would take the answer.
        self.terminal.size().and_then(|size| self.terminal.resize(size.into())).map_err(failed)
    }

    /// Stops our job, as the terminal does on Ctrl-Z when it is not raw. Returns when the job is resumed.
    pub fn suspend(&mut self) -> Result {
        self.lend(|| killpg(nix::unistd::getpgrp(), Signal::SIGTSTP))?.map_err(|cause| failed(cause.into()))
    }

    /// Gives the terminal back while `work` runs. Only for a key that is being handled, when nothing else reads it.
    pub fn lend<T>(&mut self, work: impl FnOnce() -> T) -> Result<T> {
        leave();
        let outcome = work();
        enter()?;
        self.repaint().map(|()| outcome)
    }

    /// After a key, the terminal is not read until this is called.
    pub fn listen_again(&self) {
        let _ = self.key_is_handled.send(());
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        leave();
    }
}

/// Keeps a panic on another thread from giving the terminal back in the middle of a frame. `None` once it has.
fn hold() -> Option<StdoutLock<'static>> {
    let held = io::stdout().lock();
    IS_TAKEN.load(Ordering::SeqCst).then_some(held)
}

fn enter() -> Result {
    terminal::enable_raw_mode().map_err(failed)?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    // Without the brackets, each letter of a stray paste would be a command.
    execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste).map_err(failed)
}

/// It fails only when there is no terminal left to restore.
fn leave() {
    let _held = io::stdout().lock();
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
    }
}

fn listen(outbox: &Outbox, handled: &Receiver<()>) {
    loop {
        match event::read() {
            Ok(Event::Key(key)) if key.is_press() => {
                outbox.tell(Message::Key(key));
                if handled.recv().is_err() {
                    return;
                }
            }
            Ok(Event::Paste(text)) => outbox.tell(Message::Paste(text)),
            Ok(Event::Resize(..)) => outbox.tell(Message::Resized),
            Ok(_) => {}
            Err(cause) => return outbox.put(Input::Fault(failed(cause))),
        }
    }
}

fn failed(cause: io::Error) -> Error {
    Error::new(Code::Io, format!("cannot use the terminal: {cause}"))
}
