//! What is shown while a request runs. A quick one shows no spinner, and starts no thread for it.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use ccam_protocol::{Details, Error, Event, LaneId, Request};
use indicatif::{ProgressBar, ProgressStyle};

use super::farewell::{self, Farewell};
use super::text::{self, Paint};
use super::{Line, Tone, Ui, event, message};

const QUIET: Duration = Duration::from_millis(150);
/// A step that took less leaves no line.
const NOTABLE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(80);

pub struct Progress<'a> {
    ui: &'a mut Ui,
    output_is_answer: bool,
    /// A merge may run a whole suite several times, in lanes of its own. Its output only passes by beside the spinner.
    is_merge: bool,
    /// When the spinner is to appear, if it is still to.
    due: Option<Instant>,
    spinner: Option<ProgressBar>,
    step: String,
    /// When the step began, for a request whose steps are timed on a terminal.
    step_began: Option<Instant>,
    times_steps: bool,
    /// The hooks and services whose output has been shown.
    quoted: HashSet<String>,
    farewell: Option<Farewell>,
    lane: Option<LaneId>,
}

impl<'a> Progress<'a> {
    /// What a hook prints goes to stdout if the request was to run it.
    pub fn new(ui: &'a mut Ui, request: &Request) -> Self {
        let output_is_answer = matches!(request, Request::Hook(_) | Request::Test(_)) && !ui.json;
        // The reader of a piped answer may be drawing on the same terminal.
        let spins = ui.err.is_terminal() && (!output_is_answer || ui.out.is_terminal());
        Self {
            ui,
            output_is_answer,
            is_merge: matches!(request, Request::Merge(_)),
            due: spins.then(|| Instant::now() + QUIET),
            spinner: None,
            step: "working".into(),
            step_began: None,
            times_steps: spins
                && matches!(request, Request::Add(_) | Request::Up(_) | Request::Reset(_) | Request::Undo(_)),
            quoted: HashSet::new(),
            farewell: Farewell::of(request),
            lane: None,
        }
    }

    /// How long to wait before calling [`Self::spin`], if at all.
    pub fn patience(&self) -> Option<Duration> {
        self.due.map(|due| due.saturating_duration_since(Instant::now()))
    }

    pub fn spin(&mut self) {
        let template = if self.ui.err.paint().colour { "{spinner:.cyan} {wide_msg}" } else { "{spinner} {wide_msg}" };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        let spinner = ProgressBar::new_spinner().with_style(style).with_message(self.step.clone());
        spinner.enable_steady_tick(TICK);
        (self.due, self.spinner) = (None, Some(spinner));
        self.prepare_farewell();
    }

    fn prepare_farewell(&self) {
        if let (Some(farewell), Some(spinner)) = (self.farewell, &self.spinner) {
            farewell.prepare(self.lane, spinner);
        }
    }

    pub fn show(&mut self, event: &Event) {
        let keeps_its_lane = self.is_merge && self.lane.is_some();
        if !keeps_its_lane && event.lane().is_some_and(|lane| self.lane.replace(lane) != Some(lane)) {
            self.prepare_farewell();
        }
        if let (true, Event::LaneHookOutput { hook, line, .. }) = (self.is_merge, event) {
            let passing = text::quoted(&hook.to_string(), line).paint(Paint::default());
            return self.spinner.iter().for_each(|spinner| spinner.set_message(passing.clone()));
        }
        match event {
            Event::LaneHookOutput { hook, .. } => drop(self.quoted.insert(hook.to_string())),
            Event::Log { service, .. } => drop(self.quoted.insert(service.clone())),
            Event::Lagged { .. } => self.quoted.clear(),
            _ => {}
        }
        match event {
            Event::Progress { message, .. } => {
                self.end_step();
                self.step_began = self.times_steps.then(Instant::now);
                self.step = Line::from(message.as_str()).paint(Paint::default());
                self.spinner.iter().for_each(|spinner| spinner.set_message(self.step.clone()));
            }
            Event::LaneHookOutput { line, .. } if self.output_is_answer => self.print(|ui| ui.out.data(line)),
            Event::LaneHookOutput { hook, line, .. } => {
                self.print(|ui| ui.err.line(text::quoted(&hook.to_string(), line)));
            }
            Event::Log { service, line, .. } => self.print(|ui| ui.err.line(text::quoted(service, line))),
            Event::Note { message, .. } => {
                self.print(|ui| ui.err.lines(message::labelled(Tone::Accent, "note", message)));
            }
            Event::Lagged { .. } => self.print(|ui| ui.err.line(event::line(event))),
            _ => {}
        }
    }

    fn end_step(&mut self) {
        if let Some(took) = self.step_began.take().map(|began| began.elapsed()).filter(|took| *took >= NOTABLE) {
            let line = Line::toned(Tone::Dim, format!("{}: {:.1} s", self.step, took.as_secs_f64()));
            self.print(|ui| ui.err.line(line));
        }
    }

    /// Leaves out the end of a log that is on the screen already. JSON keeps it.
    pub fn without_repeats(&self, mut error: Error) -> Error {
        if let Some(Details::Log { log, lines }) = error.details.as_deref_mut().filter(|_| !self.ui.json)
            && log.file_stem().and_then(|name| name.to_str()).is_some_and(|name| self.quoted.contains(name))
        {
            lines.clear();
        }
        error
    }

    fn print(&mut self, write: impl FnOnce(&mut Ui)) {
        let print = || {
            write(self.ui);
            self.ui.flush();
        };
        match &self.spinner {
            Some(spinner) => spinner.suspend(print),
            None => print(),
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.end_step();
        farewell::withdraw();
        self.spinner.iter().for_each(ProgressBar::finish_and_clear);
    }
}
