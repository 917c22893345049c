//! Finds a profile's mistakes without running any of it. An error is certain; whatever may be meant is a warning.

mod hooks;
mod report;
mod settings;
pub mod tools;

use std::collections::BTreeSet;
use std::path::Path;

use ccam_protocol::{Problem, Verb};
use report::Report;

use super::text::read_text;
use super::{lane_env, port_variable};
use crate::failure::{Context, Result};

pub use report::Surroundings;

pub fn run(dir: &Path, around: &Surroundings) -> Result<Vec<Problem>> {
    let mut report = Report::default();
    let entries = std::fs::read_dir(dir).at("read", dir)?.flatten();
    let names: BTreeSet<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();

    let settings = settings::read(dir, around, &mut report);
    let mut known = settings::lane_env(dir, &settings, around, &mut report);
    known.extend(settings.keys.others.keys().cloned());
    hooks::check_names(&names, !settings.keys.ports.is_empty(), &mut report);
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
        report.warn(
            ("", 0),
            format!("the profile is not trusted, so `add` skips its set-up: read it, then run {}", Verb::Trust.step()),
        );
    }
    report.0.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    Ok(report.0)
}
