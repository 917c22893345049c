//! The keys outside dialogs: one table for what they do, when they are offered, and how they are explained.

use std::path::PathBuf;

use ccam_protocol::{Action, Kind, LaneId, Request, Status, Step};
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::InputRequest;
use tui_input::backend::crossterm::EventHandler;

use super::confirm::Facts;
use super::detail::Detail;
use super::dialog::{Dialog, Verdict, movement};
use super::message::{Ask, Effect};
use super::state::{Focus, State};
use crate::render::{Line, Tone, is_harmful};

/// More of a paste than this is no title and no filter.
const LONGEST_PASTE: usize = 500;

#[derive(Clone, Copy)]
enum Needs {
    Nothing,
    Lane,
    ManagedLane,
}

pub struct Verb {
    pub key: char,
    pub name: &'static str,
    pub help: &'static str,
    needs: Needs,
    run: fn(&mut State),
}

const fn verb(key: char, name: &'static str, help: &'static str, needs: Needs, run: fn(&mut State)) -> Verb {
    Verb { key, name, help, needs, run }
}

pub const VERBS: [Verb; 8] = [
    verb('a', "add", "add a lane", Needs::Nothing, State::begin_add),
    verb('u', "up", "start its stack, or restart it", Needs::Lane, State::up),
    verb('d', "down", "stop its stack", Needs::Lane, State::down),
    verb('o', "open", "open its URL in the browser", Needs::Lane, State::open),
    verb('r', "reset", "reset it to its base, or for the next task", Needs::ManagedLane, |state| {
        state.preflight(Action::Reset)
    }),
    verb('x', "remove", "remove it", Needs::ManagedLane, |state| state.preflight(Action::Remove)),
    verb('p', "purge", "purge its finished agent sessions", Needs::Lane, |state| state.preflight(Action::Purge)),
    verb('z', "undo", "undo a reset, remove, sync or merge", Needs::Nothing, State::begin_undo),
];

/// They are offered on the selected lane's own pane.
pub const WORK_VERBS: [Verb; 4] = [
    verb('v', "diff", "show its diff, or its logs again", Needs::Lane, State::toggle_diff),
    verb('t', "test", "run its tests", Needs::Lane, State::test),
    verb('s', "sync", "rebase it on its base", Needs::ManagedLane, State::sync),
    verb('m', "merge", "merge it, once the tests pass", Needs::ManagedLane, State::begin_merge),
];

pub fn all_verbs() -> impl Iterator<Item = &'static Verb> {
    VERBS.iter().chain(&WORK_VERBS)
}

pub const OTHER_KEYS: [(&str, &str); 10] = [
    ("!", "open a shell in it; exit comes back here"),
    ("c", "quit, and leave your shell in it"),
    ("↑ ↓ j k", "move; also PgUp, PgDn, g and G"),
    ("enter", "the lane alone, where those keys scroll its logs or diff"),
    ("w", "the next lane whose agent is waiting"),
    ("/", "filter by name, branch, stage, status, work or kind"),
    ("esc", "go back, or clear the filter"),
    ("ctrl-l", "read everything again, and redraw"),
    ("ctrl-z", "suspend"),
    ("q", "quit; stacks and running verbs go on"),
];

/// A step that a key does is named by that key, and any other by its command.
pub fn wording(step: &Step, selected: Option<LaneId>) -> String {
    let is_selected = selected.is_some() && step.lane == selected;
    match all_verbs().find(|verb| verb.name == step.verb.to_string()) {
        Some(Verb { key, name, .. }) if is_selected && step.arguments.is_empty() => format!("{name} (key {key})"),
        _ => step.to_string(),
    }
}

impl Verb {
    /// Why it is not offered, if it is not.
    pub fn refusal(&self, state: &State) -> Option<String> {
        match (self.needs, state.lanes.selected()) {
            (Needs::Lane | Needs::ManagedLane, None) => Some(format!("There is no lane to {}.", self.name)),
            (Needs::ManagedLane, Some(row)) if row.lane.kind == Kind::Adopted => {
                Some(format!("An adopted lane's files are never touched. To drop it: ccamctl forget {}", row.lane.id))
            }
            _ => None,
        }
    }
}

impl State {
    pub(super) fn on_key(&mut self, key: KeyEvent) {
        self.outcome.clear();
        match (key.modifiers, key.code) {
            (KeyModifiers::CONTROL, KeyCode::Char('c')) => self.cause(Effect::Quit),
            (KeyModifiers::CONTROL, KeyCode::Char('z')) => self.cause(Effect::Suspend),
            (KeyModifiers::CONTROL, KeyCode::Char('l')) => {
                self.cause(Effect::Repaint);
                self.ask(Ask::Count);
                self.refresh_detail();
            }
            _ if self.focus == Focus::Filter => self.on_filter_key(key),
            _ if self.dialog().is_some() => self.on_dialog_key(key),
            // Ctrl-D and Ctrl-U scroll elsewhere, and must not stop or restart a stack here.
            (KeyModifiers::NONE | KeyModifiers::SHIFT, _) => self.on_command_key(key),
            _ => {}
        }
    }

    pub(super) fn on_paste(&mut self, text: &str) {
        let input = match self.dialogs.front_mut() {
            _ if self.focus == Focus::Filter => &mut self.lanes.filter,
            Some(Dialog::Add(form)) => &mut form.title,
            Some(Dialog::Confirm(confirm)) if confirm.is_typing => &mut confirm.title,
            _ => return,
        };
        for c in text.trim().chars().take(LONGEST_PASTE) {
            input.handle(InputRequest::InsertChar(if is_harmful(c) { ' ' } else { c }));
        }
    }

    fn on_filter_key(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Enter => self.focus = Focus::List,
            KeyCode::Esc => {
                self.lanes.filter.reset();
                self.focus = Focus::List;
            }
            KeyCode::Up => self.lanes.step(-1),
            KeyCode::Down => self.lanes.step(1),
            _ => drop(self.lanes.filter.handle_event(&Event::Key(key))),
        }
    }

    fn on_command_key(&mut self, key: KeyEvent) {
        if let Some(by) = movement(key) {
            return match &mut self.detail {
                Some(Detail { patch, .. }) if self.focus == Focus::Lane && self.shows_diff => {
                    patch.top = patch.top.saturating_add_signed(by);
                }
                Some(detail) if self.focus == Focus::Lane => detail.scroll(by),
                _ => self.lanes.step(by),
            };
        }
        if key.code == KeyCode::Char('s') && self.is_offline() {
            return self.start_daemon();
        } else if let Some(verb) = all_verbs().find(|verb| key.code == KeyCode::Char(verb.key)) {
            return match verb.refusal(self) {
                Some(refusal) => self.remark(refusal),
                None => (verb.run)(self),
            };
        }
        match key.code {
            KeyCode::Char('q') => self.cause(Effect::Quit),
            KeyCode::Char('!') => self.go_to_lane(Effect::Shell),
            KeyCode::Char('c') => self.go_to_lane(Effect::Enter),
            KeyCode::Char('?') => self.dialogs.push_back(Dialog::Help { scroll: 0 }),
            KeyCode::Char('/') => self.focus = Focus::Filter,
            KeyCode::Char('w') if !self.lanes.select_next_waiting() => self.remark("No agent is waiting."),
            KeyCode::Enter | KeyCode::Esc if self.focus == Focus::Lane => {
                self.detail.iter_mut().for_each(|detail| detail.back = 0);
                self.focus = Focus::List;
            }
            KeyCode::Enter if self.detail.is_some() => self.focus = Focus::Lane,
            KeyCode::Esc => self.lanes.filter.reset(),
            _ => {}
        }
    }

    fn toggle_diff(&mut self) {
        self.shows_diff = !self.shows_diff;
        self.refresh_detail();
    }

    fn go_to_lane(&mut self, effect: fn(PathBuf) -> Effect) {
        match self.lanes.selected().map(|row| &row.lane) {
            None => self.remark("There is no lane to go to."),
            Some(lane) if lane.status == Status::Missing => self.remark("This lane's folder is missing."),
            Some(lane) => self.cause(effect(lane.cwd.clone())),
        }
    }

    pub(super) fn remark(&mut self, text: impl AsRef<str>) {
        self.outcome = vec![Line::toned(Tone::Caution, text)];
    }
}

impl State {
    pub(super) fn on_dialog_key(&mut self, key: KeyEvent) {
        let Some(mut dialog) = self.dialogs.pop_front() else { return };
        match dialog.on_key(key) {
            Verdict::Stay => self.dialogs.push_front(dialog),
            Verdict::Recount => {
                if let Dialog::Confirm(confirm) = &mut dialog {
                    confirm.facts = Facts::Loading(self.send(Request::Reset(confirm.unconfirmed_reset())));
                    (confirm.is_typing, confirm.is_forced) = (false, false);
                }
                self.dialogs.push_front(dialog);
            }
            Verdict::Cancel => {}
            Verdict::Accept => self.accept(dialog),
        }
    }
}
