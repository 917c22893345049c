//! What Ctrl-C says. It ends only this program: the daemon finishes what it has accepted.

use std::io::Write;
use std::sync::{Mutex, Once, PoisonError};

use ccam_protocol::{LaneId, Request};
use indicatif::ProgressBar;
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;

/// The note, and the spinner that must make way for it.
static PENDING: Mutex<Option<(String, ProgressBar)>> = Mutex::new(None);

#[derive(Clone, Copy)]
pub struct Farewell {
    doing: &'static str,
    yields_to_down: bool,
}

impl Farewell {
    /// `None` for a request that changes no lane.
    pub fn of(request: &Request) -> Option<Self> {
        let (doing, yields_to_down) = match request {
            Request::Add(add) if !add.dry_run => ("being set up", true),
            Request::Up(_) => ("starting", true),
            Request::Hook(_) => ("running the hook", true),
            Request::Test(_) => ("being tested", true),
            Request::Sync(_) => ("being synced", false),
            Request::Merge(merge) if merge.confirm => ("being merged", true),
            Request::Down(_) => ("stopping", false),
            Request::Reset(reset) if reset.confirm => ("being reset", false),
            Request::Remove(remove) if remove.confirm => ("being removed", false),
            Request::Undo(undo) if !undo.list => ("being restored", false),
            _ => return None,
        };
        Some(Self { doing, yields_to_down })
    }

    /// Has Ctrl-C say it, until [`withdraw`].
    pub fn prepare(self, lane: Option<LaneId>, spinner: &ProgressBar) {
        let subject = lane.map_or("the lane".into(), |lane| format!("lane {lane}"));
        let advice = match lane.filter(|_| self.yields_to_down) {
            Some(lane) => format!("`ccamctl down {lane}` stops it"),
            None => "`ccamctl list` shows how it ends".into(),
        };
        let note = format!("note: {subject} is still {}; {advice}", self.doing);
        *PENDING.lock().unwrap_or_else(PoisonError::into_inner) = Some((note, spinner.clone()));
        static LISTENER: Once = Once::new();
        LISTENER.call_once(listen);
    }
}

pub fn withdraw() {
    *PENDING.lock().unwrap_or_else(PoisonError::into_inner) = None;
}

/// A handler cannot be taken away again, so this stays, and ends the program as the signal would have.
fn listen() {
    let Ok(mut signals) = Signals::new([SIGINT]) else { return };
    std::thread::spawn(move || {
        signals.forever().next();
        let pending = PENDING.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((note, spinner)) = &*pending {
            spinner.finish_and_clear();
            let _ = writeln!(std::io::stderr(), "\r{note}");
        }
        let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
    });
}
