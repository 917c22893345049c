//! How a message changes the state, and what must then be read again.

use ccam_protocol::{Code, Event, LaneId, Listed};

use super::detail::Detail;
use super::dialog::Dialog;
use super::message::{Ask, Message};
use super::state::{Daemon, Focus, State};

impl State {
    /// Returns whether the screen may have to change.
    pub fn update(&mut self, message: Message) -> bool {
        match message {
            Message::Event(event) => return self.on_event(event),
            Message::Key(key) => self.on_key(key),
            Message::Paste(text) => self.on_paste(&text),
            Message::Resized => {}
            Message::Listed(lanes) => self.on_list(lanes),
            Message::Offline(error) => self.daemon = Daemon::Offline(error),
            // The subscription tells of that, and what was last known stays on the screen.
            Message::Counted(Err(error)) if error.code == Code::NoDaemon => return false,
            Message::Inspected(_, it) if it.runtime.as_ref().is_err_and(|error| error.code == Code::NoDaemon) => {
                return false;
            }
            Message::Counted(counted) => self.lanes.set_counts(counted),
            Message::Inspected(lane, it) => return self.change_detail(lane, |detail| detail.inspection = Some(it)),
            Message::Diffed(lane, diff) => return self.change_detail(lane, |detail| detail.patch.replace(diff)),
            Message::Tail(lane, logs) => return self.change_detail(lane, |detail| detail.restart_log(logs)),
            Message::Step(ticket, event) => self.on_step(ticket, &event),
            Message::Answered(ticket, answer) => self.on_answer(ticket, answer),
            Message::Failed(error) => self.dialogs.push_back(Dialog::failure("Failed".into(), error)),
        }
        self.track_selection();
        true
    }

    fn on_list(&mut self, lanes: Vec<Listed>) {
        let around_us = lanes.iter().map(|row| &row.lane).find(|lane| Some(&lane.cwd) == self.here.as_ref());
        if let (Daemon::Connecting, Some(lane)) = (&self.daemon, around_us) {
            self.lanes.select(lane.id);
            // The lane may be removed from here, and its source will still do for `add`.
            self.here = lane.source_repo.clone();
        }
        self.daemon = Daemon::Online;
        self.lanes.replace(lanes);
        self.ask(Ask::Count);
        self.detail.iter_mut().for_each(|detail| detail.is_following = false);
        self.refresh_detail();
    }

    fn on_event(&mut self, event: Event) -> bool {
        let is_of_selected = event.lane() == self.detail.as_ref().map(|detail| detail.lane);
        match event {
            Event::Log { lane, service, line } => {
                return self.change_detail(lane, |detail| detail.append(&service, &line, false));
            }
            Event::LaneHookOutput { lane, hook, line } => {
                return self.change_detail(lane, |detail| detail.append(&hook.to_string(), &line, true));
            }
            // Whoever started it, an `up` replaces the services between one step and the next.
            Event::Progress { .. } if is_of_selected => {
                self.refresh_detail();
                return false;
            }
            Event::Progress { .. } | Event::Note { .. } | Event::Lagged { .. } => return false,
            Event::GitChanged {} => {
                self.ask(Ask::Count);
                // Tokens have no event of their own, and an agent that writes is spending them.
                self.refresh_detail();
                return false;
            }
            Event::LaneUpdate { lane } => self.lanes.put(*lane),
            Event::LaneRemoved { lane } => self.lanes.remove(lane),
            Event::LaneStack { lane, stack } => self.lanes.set_stack(lane, stack),
            Event::ServiceExit { .. } => {}
        }
        // Not every system sends `GitChanged`.
        self.ask(Ask::Count);
        if !self.track_selection() && is_of_selected {
            self.refresh_detail();
        }
        true
    }

    /// What comes late, for a lane that is no longer selected, is dropped.
    fn change_detail(&mut self, lane: LaneId, change: impl FnOnce(&mut Detail)) -> bool {
        self.detail.as_mut().filter(|detail| detail.lane == lane).map(change).is_some()
    }

    /// Returns whether another lane is now selected.
    fn track_selection(&mut self) -> bool {
        let selected = self.lanes.selected().map(|row| row.lane.id);
        if selected == self.detail.as_ref().map(|detail| detail.lane) {
            return false;
        }
        // Pinned, so that a lane which passes the filter later cannot take the selection from under a key.
        selected.into_iter().for_each(|lane| self.lanes.select(lane));
        if self.focus == Focus::Lane {
            self.focus = Focus::List;
        }
        self.detail = selected.map(Detail::of);
        self.refresh_detail();
        true
    }

    pub(super) fn refresh_detail(&mut self) {
        let Some(&Detail { lane, is_following, .. }) = self.detail.as_ref() else { return };
        self.ask(Ask::Inspect(lane));
        if self.shows_diff {
            self.ask(Ask::Diff(lane));
        }
        if !is_following {
            self.ask(Ask::Follow(lane));
        }
    }
}
