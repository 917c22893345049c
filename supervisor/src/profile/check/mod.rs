//! Finds a profile's mistakes without running any of it. An error is certain; whatever may be meant is a warning.

mod hooks;
mod settings;
mod shell;

use std::collections::BTreeSet;
use std::path::Path;

use ccam_protocol::{Environment, Problem};

use super::{lane_env, port_variable, read_text};
use crate::failure::{Context, Result};
use crate::git::Git;

const SETTINGS: &str = "profile.env";

pub struct Surroundings<'a> {
    /// Where `ENV_FILES` come from.
    pub source: &'a Path,
    pub git: Option<&'a Git>,
    pub env: &'a Environment,
    pub is_trusted: bool,
    /// The variables that a lane has beside its ports.
    pub lane_variables: &'a [&'a str],
}

/// A file, and a line of it or 0.
type Place<'a> = (&'a str, usize);

#[derive(Default)]
struct Report(Vec<Problem>);

impl Report {
    fn add(&mut self, error: bool, (file, line): Place, message: String) {
        let file = Some(file.to_owned()).filter(|file| !file.is_empty());
        // One mistake that is repeated down a file is reported once.
        if !self.0.iter().any(|known| known.file == file && known.message == message && message.contains('$')) {
            self.0.push(Problem { error, file, line: u32::try_from(line).ok().filter(|line| *line > 0), message });
        }
    }

    fn error(&mut self, place: Place, message: impl Into<String>) {
        self.add(true, place, message.into());
    }

    fn warn(&mut self, place: Place, message: impl Into<String>) {
        self.add(false, place, message.into());
    }

    /// A file that cannot be read is reported, and reads as empty.
    fn text(&mut self, dir: &Path, name: &str) -> String {
        let read = read_text(&dir.join(name)).inspect_err(|problem| self.error((name, 0), &problem.message));
        read.ok().flatten().unwrap_or_default()
    }
}

pub fn run(dir: &Path, around: &Surroundings) -> Result<Vec<Problem>> {
    let mut report = Report::default();
    let entries = std::fs::read_dir(dir).at("read", dir)?.flatten();
    let names: BTreeSet<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();

    let settings = settings::read(dir, around, &mut report);
    let mut known = settings::lane_env(dir, &settings, around, &mut report);
    known.extend(settings.keys.others.keys().cloned());
    hooks::check_names(&names, &mut report);
    hooks::check_scripts(dir, &names, around, &known, settings.has_ports, &mut report)?;

    let texts: Vec<_> = names.iter().filter_map(|name| read_text(&dir.join(name)).ok().flatten()).collect();
    let lines = || texts.iter().flat_map(|text| text.lines()).filter(|line| !line.trim_start().starts_with('#'));
    for port in &settings.keys.ports {
        let variable = port_variable(&port.name);
        if !lines()
            .any(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == variable))
        {
            let fact = format!("no hook and no line of {} uses ${variable}", lane_env::FILE);
            report.warn(settings.place("PORTS"), format!("{fact}: unless the app reads it, `up` will wait in vain"));
        }
    }
    if !around.is_trusted {
        report
            .warn(("", 0), "the profile is not trusted, so `add` skips its set-up: read it, then run `ccamctl trust`");
    }
    report.0.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    Ok(report.0)
}
