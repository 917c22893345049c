//! A verb from its key to its outcome. Any number may run at once.

use std::collections::BTreeSet;

use ccam_protocol::{
    Action, Blocker, Code, Details, Error, Event, Force, LaneId, Notice, Outcomes, Reply, Request, Verb, advice,
    request,
};

use super::confirm::{Confirm, Facts};
use super::dialog::{AddForm, Choice, Dialog, MergeForm, UndoForm};
use super::message::{Ask, Ticket};
use super::state::{Job, State};
use crate::render::{self, Line, Tone, history, lane, message, preflight, records};
use crate::result::Result;

impl State {
    pub(super) fn begin_add(&mut self) {
        let first = self.here.clone().or_else(|| self.lanes.selected()?.lane.source_repo.clone());
        let known: BTreeSet<_> = self.lanes.all().filter_map(|row| row.lane.source_repo.clone()).collect();
        let others = known.into_iter().filter(|path| Some(path) != first.as_ref());
        let repositories = Choice::among(first.iter().cloned().chain(others).collect());
        self.dialogs.push_back(Dialog::Add(AddForm { title: Default::default(), repositories, brings_up: false }));
    }

    pub(super) fn up(&mut self) {
        self.start_on_selected("Starting", |lane| Request::Up(request::Up { lane, ..Default::default() }));
    }

    pub(super) fn down(&mut self) {
        self.start_on_selected("Stopping", |lane| Request::Down(request::Down { lane, all: false }));
    }

    pub(super) fn test(&mut self) {
        self.start_on_selected("Testing", |lane| {
            Request::Test(request::Lanes { lanes: Vec::from_iter(lane), all: false })
        });
    }

    pub(super) fn sync(&mut self) {
        self.start_on_selected("Syncing", |lane| {
            Request::Sync(request::Lanes { lanes: Vec::from_iter(lane), all: false })
        });
    }

    /// Unconfirmed, the merge is refused with what it would do.
    pub(super) fn begin_merge(&mut self) {
        let Some((lane, slug)) = self.lanes.selected().map(|row| (row.lane.id, row.lane.slug.clone())) else { return };
        let ticket = self.send(Request::Merge(request::Merge { lanes: vec![lane.to_string()], ..Default::default() }));
        self.dialogs.push_back(Dialog::Merge(MergeForm { lane, slug, proposal: Err(ticket), scroll: 0 }));
    }

    pub(super) fn open(&mut self) {
        let Some(lane) = self.lanes.selected().map(|row| &row.lane) else { return };
        let urls: Vec<_> = lane.ports.iter().map(|(name, port)| (name.clone(), lane.url(*port))).collect();
        match urls.len() {
            0 => self.remark("This lane has no URL yet. Press u to start its stack."),
            1 => self.accept(Dialog::Open(Choice::among(urls))),
            _ => self.dialogs.push_back(Dialog::Open(Choice::among(urls))),
        }
    }

    pub(super) fn preflight(&mut self, action: Action) {
        let Some((id, slug)) = self.lanes.selected().map(|row| (row.lane.id, row.lane.slug.clone())) else { return };
        let ticket = self.send(Request::Preflight(request::Preflight { action, lane: Some(id.to_string()) }));
        self.dialogs.push_back(Dialog::Confirm(Confirm::new(action, id, slug, Facts::Loading(ticket))));
    }

    pub(super) fn begin_undo(&mut self) {
        let ticket = self.send(Request::Undo(request::Undo { list: true, ..Default::default() }));
        self.dialogs.push_back(Dialog::LoadingRecords(ticket));
    }

    pub(super) fn start_daemon(&mut self) {
        self.start("Starting the daemon".into(), None, Request::Daemon(request::Empty {}), None);
    }

    pub(super) fn accept(&mut self, dialog: Dialog) {
        match dialog {
            Dialog::Add(form) => {
                let (title, repo) = (form.title.value().trim(), form.repositories.chosen().cloned());
                let add = request::Add {
                    title: Some(title.into()),
                    repo,
                    up: form.brings_up,
                    wait: true,
                    ..Default::default()
                };
                self.start(Line::from("Adding ").with(Tone::Strong, title), None, Request::Add(add), None);
            }
            Dialog::Confirm(confirm) => {
                let Some(request) = confirm.request() else { return };
                let doing = match confirm.action {
                    Action::Reset => "Resetting",
                    Action::Remove => "Removing",
                    Action::Purge => "Purging",
                };
                self.start(lane::did(doing, confirm.lane, &confirm.slug), Some(confirm.lane), request, Some(confirm));
            }
            Dialog::Merge(MergeForm { lane, slug, proposal, .. }) => {
                let Ok(proposal) = proposal else { return };
                let (lanes, expect) = (vec![lane.to_string()], Some(proposal.fingerprint));
                let merge = request::Merge { lanes, confirm: true, expect, ..Default::default() };
                self.start(lane::did("Merging", lane, &slug), Some(lane), Request::Merge(merge), None);
            }
            Dialog::Undo(form) => {
                let Some(record) = form.records.chosen() else { return };
                let force = Force(form.is_forced.then_some(Blocker::AgentActive).into_iter().collect());
                let undo = request::Undo { record: Some(record.id.to_string()), list: false, force, confirm: true };
                self.start(lane::did("Restoring", record.lane, &record.slug), None, Request::Undo(undo), None);
            }
            Dialog::Open(choice) => {
                let Some((_, url)) = choice.chosen() else { return };
                self.outcome = vec![Line::from("Opening ").then(Line::url(url))];
                self.ask(Ask::Open(url.clone()));
            }
            Dialog::LoadingRecords(_) | Dialog::Failure { .. } | Dialog::Help { .. } => {}
        }
    }

    /// A key that is held down starts its verb once.
    fn start_on_selected(&mut self, doing: &str, request: fn(Option<String>) -> Request) {
        let Some(row) = self.lanes.selected() else { return };
        let (id, label) = (row.lane.id, lane::did(doing, row.lane.id, &row.lane.slug));
        if self.jobs.iter().rfind(|job| job.lane == Some(id)).is_none_or(|job| job.label != label) {
            self.start(label, Some(id), request(Some(id.to_string())), None);
        }
    }

    fn start(&mut self, label: Line, lane: Option<LaneId>, request: Request, consent: Option<Confirm>) {
        let ticket = self.send(request);
        self.jobs.push(Job { ticket, lane, label, step: Line::default(), consent });
    }

    pub(super) fn on_step(&mut self, ticket: Ticket, event: &Event) {
        let Some(job) = self.jobs.iter_mut().find(|job| job.ticket == ticket) else { return };
        match event {
            Event::Progress { message, .. } => job.step = Line::toned(Tone::Dim, message),
            Event::LaneHookOutput { hook, line, .. } => job.step = render::quoted(&hook.to_string(), line),
            _ => {}
        }
        // A new lane is selected as soon as it is listed, and not later, when the person may have moved on.
        if job.lane.is_none() && self.lanes.all().any(|row| Some(row.lane.id) == event.lane()) {
            job.lane = event.lane();
            job.lane.into_iter().for_each(|lane| self.lanes.select(lane));
        }
    }

    /// The answer for a dialog that has been closed is dropped.
    pub(super) fn on_answer(&mut self, ticket: Ticket, answer: Result<Reply>) {
        if let Some(place) = self.jobs.iter().position(|job| job.ticket == ticket) {
            let job = self.jobs.remove(place);
            return self.finish(job, answer);
        }
        let Some(dialog) = self.dialogs.iter_mut().find(|dialog| dialog.awaits() == Some(ticket)) else { return };
        match (answer, dialog) {
            (Ok(Reply::Preflight(facts)), Dialog::Confirm(confirm)) => confirm.facts = Facts::Work(facts),
            (Ok(Reply::PurgePreflight(facts)), Dialog::Confirm(confirm)) => confirm.facts = Facts::History(facts),
            (Ok(Reply::Records(records)), dialog) => {
                *dialog = Dialog::Undo(UndoForm { records: Choice::among(records), is_forced: false })
            }
            (Err(ref error), Dialog::Merge(form))
                if let Some(Details::Proposal(proposal)) = error.details.as_deref() =>
            {
                form.proposal = Ok(proposal.clone());
            }
            (Err(error), dialog) => match (Facts::of_refusal(&error), dialog) {
                (Some(facts), Dialog::Confirm(confirm)) => confirm.facts = facts,
                (_, dialog) => *dialog = Dialog::failure("Nothing was changed".into(), error),
            },
            (Ok(_), dialog) => {
                let error = Error::new(Code::Protocol, "the daemon answered another question");
                *dialog =
                    Dialog::failure("Nothing was changed".into(), error.hint(advice!["run ", Verb::DaemonRestart]));
            }
        }
    }

    fn finish(&mut self, job: Job, answer: Result<Reply>) {
        // A purge or a failed hook changes what is shown, and sends no event.
        self.refresh_detail();
        match answer {
            Ok(reply) => {
                if let (None, Reply::Prepared(prepared)) = (job.lane, &reply) {
                    self.lanes.select(prepared.lane.id);
                }
                self.outcome.extend(outcome(&reply));
            }
            Err(error) => self.dialogs.push_back(match (job.consent, Facts::of_refusal(&error)) {
                (Some(consent), Some(facts)) => Dialog::Confirm(consent.again(facts)),
                _ => Dialog::failure(job.label.plain(" failed"), error),
            }),
        }
    }
}

fn outcome(reply: &Reply) -> Vec<Line> {
    let with = |done: Line, notices: &[Notice]| {
        let done = Line::toned(Tone::Good, "✓ ").then(done);
        std::iter::once(done).chain(notices.iter().flat_map(message::notice)).collect::<Vec<_>>()
    };
    match reply {
        Reply::Prepared(prepared) => {
            let mut lines = with(lane::prepared("Ready:", prepared), &prepared.notices);
            lines.extend(prepared.saved.map(records::saved_first));
            lines
        }
        Reply::Runtime(stack) => with(lane::did("Started", stack.lane, &stack.slug), &stack.notices),
        Reply::Down { lanes } => {
            let verb = |was_running| if was_running { "Stopped" } else { "Nothing was running in" };
            lanes.iter().flat_map(|it| with(lane::did(verb(it.was_running), it.lane, &it.slug), &it.notices)).collect()
        }
        Reply::Discarded(discarded) => {
            let done = preflight::discarded(discarded).into_iter().next().unwrap_or_default();
            with(done.with(Tone::Dim, if discarded.undo.is_some() { "  z to undo" } else { "" }), &discarded.notices)
        }
        Reply::Outcomes(Outcomes { lanes, notices }) => {
            let mut lines: Vec<_> = lanes.iter().flat_map(render::outcome::lines).collect();
            lines.extend(notices.iter().flat_map(message::notice));
            lines
        }
        Reply::Purged(purged) => with(Line::join(history::purged(purged), ". "), &[]),
        _ => Vec::new(),
    }
}
