//! Consent to a reset, remove or purge. What is sent back is exactly what was shown: its fingerprint and its blockers.

use ccam_protocol::{
    Action, Blocker, Details, Error, Force, LaneId, Preflight, PurgePreflight, Request, Slug, request,
};
use tui_input::Input;

use super::message::Ticket;

pub enum Facts {
    Loading(Ticket),
    Work(Box<Preflight>),
    History(PurgePreflight),
}

impl Facts {
    /// The new counts that come with a refusal.
    pub fn of_refusal(error: &Error) -> Option<Self> {
        match error.details.as_deref()? {
            Details::Preflight(facts) => Some(Self::Work(facts.clone())),
            Details::Purge(facts) => Some(Self::History(facts.clone())),
            _ => None,
        }
    }
}

pub struct Confirm {
    pub action: Action,
    pub lane: LaneId,
    pub slug: Slug,
    pub facts: Facts,
    /// These counts replace those that were confirmed.
    pub is_recount: bool,
    pub is_forced: bool,
    pub is_on_cancel: bool,
    pub scroll: usize,
    /// Of the work that follows a reset. With none, the lane keeps its title and its branch.
    pub title: Input,
    pub is_typing: bool,
}

impl Confirm {
    /// A purge cannot be undone, so Enter alone does not confirm it.
    pub fn new(action: Action, lane: LaneId, slug: Slug, facts: Facts) -> Self {
        let is_on_cancel = action == Action::Purge;
        Self {
            action,
            lane,
            slug,
            facts,
            is_recount: false,
            is_forced: false,
            is_on_cancel,
            scroll: 0,
            title: Input::default(),
            is_typing: false,
        }
    }

    /// It starts on Cancel and unforced, so that a second Enter cannot confirm counts that nobody has read.
    pub fn again(self, facts: Facts) -> Self {
        Self {
            is_recount: true,
            is_on_cancel: true,
            title: self.title,
            ..Self::new(self.action, self.lane, self.slug, facts)
        }
    }

    pub fn next_title(&self) -> Option<&str> {
        Some(self.title.value().trim()).filter(|title| !title.is_empty())
    }

    /// `preflight` takes no title, and what blocks depends on it. Unconfirmed, this is refused with the counts.
    pub fn unconfirmed_reset(&self) -> request::Reset {
        let (lane, title) = (Some(self.lane.to_string()), self.next_title().map(Into::into));
        request::Reset { lane, title, ..Default::default() }
    }

    pub fn blockers(&self) -> &[Blocker] {
        if let Facts::Work(facts) = &self.facts { &facts.blocked } else { &[] }
    }

    /// Whether there is something to force, and forcing would be enough.
    pub fn offers_force(&self) -> bool {
        !self.blockers().is_empty() && !self.blockers().iter().any(|blocker| blocker.is_final())
    }

    pub fn toggle_force(&mut self) {
        self.is_forced = self.offers_force() && !self.is_forced;
    }

    /// A `y` that is held down must not confirm new counts either.
    pub fn takes_yes(&self) -> bool {
        self.request().is_some() && !(self.is_recount && self.is_on_cancel)
    }

    /// `None` while Confirm is disabled.
    pub fn request(&self) -> Option<Request> {
        let fingerprint = match &self.facts {
            Facts::Loading(_) => return None,
            Facts::Work(facts) => &facts.fingerprint,
            Facts::History(facts) => &facts.fingerprint,
        };
        let (lane, expect) = (Some(self.lane.to_string()), Some(fingerprint.clone()));
        let force = Force(self.blockers().into());
        (self.blockers().is_empty() || self.is_forced).then_some(match self.action {
            Action::Reset => {
                Request::Reset(request::Reset { confirm: true, force, expect, ..self.unconfirmed_reset() })
            }
            Action::Remove => Request::Remove(request::Remove { lane, merged: false, confirm: true, force, expect }),
            Action::Purge => Request::Purge(request::Purge { lane, confirm: true, expect }),
        })
    }
}
