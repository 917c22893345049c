//! What each dialog says.

use std::path::Path;

use ccam_protocol::Action;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::paint;
use super::popup::Popup;
use crate::dash::confirm::{Confirm, Facts};
use crate::dash::dialog::{AddForm, Dialog, MergeForm, UndoForm};
use crate::dash::keys::{self, OTHER_KEYS};
use crate::dash::state::State;
use crate::render::table::{Fit, Table};
use crate::render::{Line, Tone, history, lane, message, preflight, proposal, records};

pub fn draw(frame: &mut Frame, screen: Rect, state: &mut State) {
    let width = Some(usize::from(Popup::width(screen)));
    let popup = |title| Popup::new(Line::toned(Tone::Strong, title), Tone::Accent, screen);
    let loading = paint::spinner(state.spin);
    let selected = state.lanes.selected().map(|row| row.lane.id);
    let Some(dialog) = state.dialogs.front_mut() else { return };
    match dialog {
        Dialog::Add(form) => add(frame, popup("Add a lane"), form, state.home.as_deref()),
        Dialog::Confirm(confirm) if confirm.is_typing => {
            let inside = popup("The next task, on a new branch").open(frame, 1);
            inside.rows().for_each(|row| paint::input(frame, row, Line::toned(Tone::Dim, "title  "), &confirm.title));
        }
        Dialog::Confirm(confirm) => {
            let title = lane::did(preflight::verb(confirm.action), confirm.lane, &confirm.slug).plain("?");
            let (body, foot) = (counts(confirm, loading), consent(confirm));
            Popup::new(title, Tone::Caution, screen).text(frame, body, foot, &mut confirm.scroll);
        }
        Dialog::Merge(MergeForm { lane, slug, proposal, scroll }) => {
            let body = proposal.as_ref().map_or_else(|_| vec![loading.plain(" Fetching…")], proposal::lines);
            let foot = vec![
                Line::default(),
                Line::toned(Tone::Dim, "The base moves only once its tests pass. Undo takes it back."),
            ];
            Popup::new(lane::did("Merge", *lane, slug).plain("?"), Tone::Caution, screen)
                .text(frame, body, foot, scroll);
        }
        Dialog::LoadingRecords(_) => popup("Undo").text(frame, vec![loading.plain(" Looking…")], vec![], &mut 0),
        Dialog::Undo(form) if form.records.items.is_empty() => {
            popup("Undo").text(frame, vec!["Nothing to undo.".into()], vec![], &mut 0);
        }
        Dialog::Undo(UndoForm { records: choice, is_forced }) => {
            let force = check_box(*is_forced).plain(" Force, even if an agent is at work in the lane");
            let table = records::table(&choice.items, state.now).lines(width);
            popup("Undo").choice(frame, table, vec![Line::default(), force], choice.place);
        }
        Dialog::Open(choice) => {
            let names = choice.items.iter().map(|(name, _)| name.len()).fold("PORT".len(), usize::max);
            let room = usize::from(Popup::width(screen)).saturating_sub(names + 2);
            let table = Table::new(&choice.items).column("PORT", Fit::Essential, |(name, _)| name.as_str());
            let table = table.column("URL", Fit::Essential, |(_, url)| paint::url(Tone::Accent, url, room));
            popup("Open").choice(frame, table.lines(width), vec![], choice.place);
        }
        Dialog::Failure { title, error, scroll } => {
            // The hint is the way out, so it does not scroll away under a long log.
            let mut bare = error.clone();
            let hint = bare.hint.take().map(|hint| hint.worded(|step| keys::wording(step, selected)));
            let hint = hint.iter().flat_map(|hint| message::labelled(Tone::Accent, "hint", hint)).collect();
            Popup::new(title.clone(), Tone::Bad, screen).text(
                frame,
                message::error(&bare, width, state.now),
                hint,
                scroll,
            );
        }
        Dialog::Help { scroll } => popup("Keys").text(frame, help(), vec![], scroll),
    }
}

pub fn keys(dialog: &Dialog) -> Line {
    let keys = match dialog {
        Dialog::Add(form) => {
            let choose = (form.repositories.items.len() > 1).then_some(("↑↓", "repository"));
            [("enter", "add"), ("tab", "toggle stack")].into_iter().chain(choose).chain([("esc", "cancel")]).collect()
        }
        Dialog::Confirm(confirm) if confirm.is_typing => vec![("enter", "done"), ("esc", "cancel the reset")],
        Dialog::Confirm(confirm) => {
            let title = (confirm.action == Action::Reset).then_some(("t", "next task's title"));
            let force = confirm.offers_force().then_some(("space", "force"));
            let yes = confirm.takes_yes().then_some(("y", "yes"));
            yes.into_iter()
                .chain([("n", "no"), ("enter", "choose"), ("tab", "switch")])
                .chain(force)
                .chain(title)
                .collect()
        }
        Dialog::Undo(form) if !form.records.items.is_empty() => {
            vec![("enter", "bring back"), ("↑↓", "choose"), ("space", "force"), ("esc", "cancel")]
        }
        Dialog::Open(_) => vec![("enter", "open"), ("↑↓", "choose"), ("esc", "cancel")],
        Dialog::Merge(form) if form.proposal.is_ok() => vec![("y", "yes"), ("n", "no"), ("↑↓", "scroll")],
        Dialog::Merge(_) | Dialog::Undo(_) | Dialog::LoadingRecords(_) => vec![("esc", "close")],
        Dialog::Failure { .. } | Dialog::Help { .. } => vec![("esc", "close"), ("↑↓", "scroll")],
    };
    paint::keys(keys)
}

fn add(frame: &mut Frame, popup: Popup, form: &AddForm, home: Option<&Path>) {
    let label = |text| Line::toned(Tone::Dim, format!("{text:12}"));
    let choice = &form.repositories;
    let mut repository = choice.chosen().map_or("the current directory".into(), |path| paint::path(path, home));
    if choice.items.len() > 1 {
        repository = repository.with(Tone::Dim, format!("  {} of {}", choice.place + 1, choice.items.len()));
    }
    let inside = popup.open(frame, 3);
    let up = label("stack").then(check_box(form.brings_up)).plain(" bring it up");
    paint::cut(frame, inside, [Line::default(), label("repository").then(repository), up]);
    inside.rows().take(1).for_each(|row| paint::input(frame, row, label("title"), &form.title));
}

fn counts(confirm: &Confirm, spinner: Line) -> Vec<Line> {
    let report = match &confirm.facts {
        Facts::Loading(_) => vec![spinner.plain(" Counting…")],
        Facts::Work(facts) => preflight::brief(facts),
        Facts::History(facts) => history::brief(facts),
    };
    let changed = Line::toned(Tone::Alert, " The lane has changed, so nothing was done; these counts are new. ");
    confirm.is_recount.then_some(changed).into_iter().chain(report).collect()
}

/// The totals, the blockers and the losses are repeated here, where a long list of files cannot push them out of sight.
fn consent(confirm: &Confirm) -> Vec<Line> {
    let blockers = Line::join(confirm.blockers().iter().map(|it| Line::toned(Tone::Bad, it.to_string())), ", ");
    let mut lines = vec![Line::default()];
    lines.extend(confirm.next_title().map(|title| Line::from("Next task: ").with(Tone::Strong, title)));
    if confirm.offers_force() {
        lines.push(check_box(confirm.is_forced).plain(" Force, despite ").then(blockers));
    } else if !blockers.is_empty() {
        lines.push(Line::from("Blocked, and force cannot lift it: ").then(blockers));
    }
    let button = |name: &str, is_on: bool, is_enabled: bool| {
        let tone = match (is_enabled, is_on) {
            (false, _) => Tone::Dim,
            (true, true) => Tone::Alert,
            (true, false) => Tone::Plain,
        };
        let text = if is_enabled { format!("[ {name} ]") } else { format!("( {name} )") };
        Line::toned(Tone::Accent, if is_on { "▸" } else { " " }).with(tone, text)
    };
    let promise = match &confirm.facts {
        Facts::History(facts) if facts.counts.sessions == 0 => Line::toned(Tone::Dim, "There is nothing to purge."),
        Facts::History(_) => Line::toned(Tone::Bad, "This cannot be undone."),
        Facts::Work(facts) if confirm.request().is_some() || confirm.offers_force() => {
            match records::summary(&facts.counts) {
                work if work.is_empty() => Line::default(),
                work => Line::toned(Tone::Dim, format!("Undo can bring back {work}.")),
            }
        }
        _ => Line::default(),
    };
    lines.extend((!promise.is_empty()).then_some(promise));
    if let Facts::Work(facts) = &confirm.facts {
        lines.extend(facts.not_undoable.iter().map(|loss| Line::toned(Tone::Bad, "Not undoable: ").plain(loss)));
    }
    let go = button(preflight::verb(confirm.action), !confirm.is_on_cancel, confirm.request().is_some());
    lines.push(go.plain("  ").then(button("Cancel", confirm.is_on_cancel, true)));
    lines
}

fn check_box(is_ticked: bool) -> Line {
    Line::toned(Tone::Accent, if is_ticked { "[x]" } else { "[ ]" })
}

fn help() -> Vec<Line> {
    let line = |key: &str, does: &str| Line::toned(Tone::Accent, format!("{key:9}")).plain(does);
    let verbs = keys::all_verbs().map(|verb| line(&verb.key.to_string(), verb.help));
    let others = OTHER_KEYS.iter().map(|(key, does)| line(key, does));
    let legend = Line::toned(Tone::Dim, "GIT      ").plain("~ dirty files   + untracked files   ↑ unpushed commits");
    let marks = Line::toned(Tone::Dim, "WORK     ").plain("✓ tests passed   ✗ failed   ≠ conflicts with those lanes");
    let kinds = Line::toned(Tone::Dim, "K        ").plain("M managed   A adopted");
    verbs.chain(others).chain([Line::default(), legend, marks, kinds]).collect()
}
