//! The dialogs, and the keys that work in them.

use std::path::PathBuf;

use ccam_protocol::{Action, Error, LaneId, Proposal, Slug, UndoRecord};
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::confirm::{Confirm, Facts};
use super::message::Ticket;
use crate::render::Line;

pub enum Dialog {
    Add(AddForm),
    Confirm(Confirm),
    Merge(MergeForm),
    LoadingRecords(Ticket),
    Undo(UndoForm),
    /// Each port's name and URL.
    Open(Choice<(String, String)>),
    Failure {
        title: Line,
        error: Error,
        scroll: usize,
    },
    Help {
        scroll: usize,
    },
}

pub struct AddForm {
    pub title: Input,
    /// With none, the daemon tries the current directory.
    pub repositories: Choice<PathBuf>,
    pub brings_up: bool,
}

pub struct MergeForm {
    pub lane: LaneId,
    pub slug: Slug,
    /// What the merge would do, or the request that will tell.
    pub proposal: std::result::Result<Proposal, Ticket>,
    pub scroll: usize,
}

pub struct UndoForm {
    pub records: Choice<UndoRecord>,
    /// An undo has no preflight, so its one blocker is offered before it is known to apply.
    pub is_forced: bool,
}

pub struct Choice<T> {
    pub items: Vec<T>,
    pub place: usize,
}

impl<T> Choice<T> {
    pub fn among(items: Vec<T>) -> Self {
        Self { items, place: 0 }
    }

    pub fn chosen(&self) -> Option<&T> {
        self.items.get(self.place)
    }

    fn step(&mut self, by: isize) {
        self.place = self.place.saturating_add_signed(by).min(self.items.len().saturating_sub(1));
    }
}

pub enum Verdict {
    Stay,
    Cancel,
    Accept,
    Recount,
}

impl Dialog {
    pub fn failure(title: Line, error: Error) -> Self {
        Self::Failure { title, error, scroll: 0 }
    }

    pub fn awaits(&self) -> Option<Ticket> {
        match self {
            Self::Confirm(Confirm { facts: Facts::Loading(ticket), .. }) | Self::LoadingRecords(ticket) => {
                Some(*ticket)
            }
            Self::Merge(form) => form.proposal.as_ref().err().copied(),
            _ => None,
        }
    }

    pub fn on_key(&mut self, key: KeyEvent) -> Verdict {
        use KeyCode::*;
        match (self, key.code) {
            (_, Esc) => return Verdict::Cancel,
            (Self::Add(form), Enter) if form.title.value().trim().is_empty() => {}
            (Self::Add(_) | Self::Undo(_) | Self::Open(_), Enter) => return Verdict::Accept,
            (Self::Add(form), Tab | BackTab) => form.brings_up = !form.brings_up,
            (Self::Add(form), Up) => form.repositories.step(-1),
            (Self::Add(form), Down) => form.repositories.step(1),
            (Self::Add(form), _) => drop(form.title.handle_event(&Event::Key(key))),
            (Self::Confirm(confirm), Enter) if confirm.is_typing => return Verdict::Recount,
            (Self::Confirm(confirm), _) if confirm.is_typing => drop(confirm.title.handle_event(&Event::Key(key))),
            (Self::Confirm(confirm), Char('t')) => confirm.is_typing = confirm.action == Action::Reset,
            (_, Char('q' | 'n')) | (Self::Failure { .. } | Self::Help { .. }, Enter | Char('?')) => {
                return Verdict::Cancel;
            }
            (Self::Confirm(confirm), Char('y')) if confirm.takes_yes() => return Verdict::Accept,
            (Self::Merge(form), Char('y') | Enter) if form.proposal.is_ok() => return Verdict::Accept,
            (Self::Undo(_), Char('y')) => return Verdict::Accept,
            (Self::Confirm(confirm), Enter) if confirm.is_on_cancel => return Verdict::Cancel,
            (Self::Confirm(confirm), Enter) if confirm.request().is_some() => return Verdict::Accept,
            (Self::Confirm(confirm), Tab | BackTab | Left | Right) => confirm.is_on_cancel = !confirm.is_on_cancel,
            (Self::Confirm(confirm), Char(' ')) => confirm.toggle_force(),
            (Self::Undo(form), Char(' ')) => form.is_forced = !form.is_forced,
            (dialog, _) => dialog.step(movement(key).unwrap_or(0)),
        }
        Verdict::Stay
    }

    /// The view, which alone knows how long the text is, brings `scroll` back within it.
    fn step(&mut self, by: isize) {
        match self {
            Self::Undo(form) => form.records.step(by),
            Self::Open(choice) => choice.step(by),
            Self::Confirm(Confirm { scroll, .. }) | Self::Failure { scroll, .. } | Self::Help { scroll } => {
                *scroll = scroll.saturating_add_signed(by);
            }
            Self::Merge(form) => form.scroll = form.scroll.saturating_add_signed(by),
            Self::Add(_) | Self::LoadingRecords(_) => {}
        }
    }
}

const PAGE: isize = 10;

/// How far down a key moves or scrolls.
pub fn movement(key: KeyEvent) -> Option<isize> {
    Some(match key.code {
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::PageDown => PAGE,
        KeyCode::PageUp => -PAGE,
        KeyCode::End | KeyCode::Char('G') => isize::MAX,
        KeyCode::Home | KeyCode::Char('g') => isize::MIN,
        _ => return None,
    })
}
