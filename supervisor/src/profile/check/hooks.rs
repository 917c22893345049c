//! Checks the names of the hooks, and those mistakes that show in one line. What they do is for a trial to judge.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use ccam_protocol::Hook;
use strum::IntoEnumIterator;

use super::report::{Report, SETTINGS, Surroundings};
use super::tools;
use crate::failure::{Context, Result};
use crate::process;
use crate::profile::lane_env;
use crate::profile::text::pattern;

const BOOT: &str = "boot.sh";
const OTHER_NAMES: [(&str, &str); 5] = [
    ("start.sh", BOOT),
    ("up.sh", BOOT),
    ("down.sh", "stop.sh"),
    ("setup.sh", "bootstrap.sh"),
    ("healthcheck.sh", "health.sh"),
];

fn hook_files() -> impl Iterator<Item = String> {
    Hook::iter().map(|hook| format!("{hook}.sh"))
}

pub fn check_names(names: &BTreeSet<String>, declares_ports: bool, report: &mut Report) {
    if declares_ports && !names.contains(BOOT) {
        let way_out = "write it, with a line such as `harness_spawn web npm run dev`";
        report.error((BOOT, 0), format!("missing, though PORTS declares a port: {way_out}"));
    }
    let ours: Vec<_> = hook_files().chain([SETTINGS, lane_env::FILE].map(String::from)).collect();
    for name in names.iter().filter(|name| !ours.contains(name)) {
        let lower = name.to_lowercase().replace(".bash", ".sh");
        let is_near = |ours: &&String| {
            strsim::damerau_levenshtein(ours, &lower) <= 1 + usize::from(ours.len() > 8)
                || ours.strip_suffix(".sh") == Some(&lower)
                || OTHER_NAMES.contains(&(&lower, ours))
        };
        if let Some(meant) = ours.iter().filter(|ours| !names.contains(*ours)).find(is_near) {
            report.warn((name, 0), format!("nothing reads a file of this name: did you mean {meant}?"));
        }
    }
}

/// `known` has the names of the lane's variables.
pub fn check_scripts(
    dir: &Path,
    names: &BTreeSet<String>,
    around: &Surroundings,
    known: &BTreeSet<String>,
    has_ports: bool,
    report: &mut Report,
) -> Result<()> {
    let Some(bash) = process::find("bash", around.env) else {
        report.error(("", 0), "bash is not on PATH, and every hook needs it");
        return Ok(());
    };
    let mut scripts = Vec::new();
    for name in names.iter().filter(|name| name.ends_with(".sh")) {
        let text = report.text(dir, name);
        if text.contains('\r') || text.starts_with('\u{feff}') {
            let way_out = "save it with LF line ends and no byte-order mark";
            report.error((name, 0), format!("bash cannot read CRLF line ends or a byte-order mark: {way_out}"));
        }
        let text = text.trim_start_matches('\u{feff}').replace('\r', "");
        check_syntax(&bash, name, &text, report)?;
        scripts.push((name, text));
    }
    let is_anywhere =
        |words: &str| scripts.iter().any(|(_, text)| code_lines(text).any(|(_, line)| line.contains(words)));
    let (port, misplaced) = (pattern(r"\$\{?(\w+_PORT)(?:$|[^\w:-])"), pattern(r"^\s*harness_spawn\s+\S+\s+\w+="));
    for (name, text) in &scripts {
        let may_source =
            code_lines(text).any(|(_, line)| matches!(line.split_whitespace().next(), Some("source" | ".")));
        for (number, line) in code_lines(text) {
            for variable in port.captures_iter(line).filter(|_| has_ports).map(|found| found[1].to_owned()) {
                if !known.contains(&variable) && !is_anywhere(&format!("{variable}=")) {
                    let port = variable.trim_end_matches("_PORT").to_lowercase();
                    // Within single quotes, it is for another shell to expand.
                    let is_certain =
                        !may_source && !line.contains('\'') && !around.env.contains_key(OsStr::new(&variable));
                    report.add(is_certain, (name, number), format!("${variable} is not declared: add {port} to PORTS"));
                }
            }
            if misplaced.is_match(line) {
                let way_out = "write `harness_spawn NAME env KEY=value COMMAND`";
                report.error((name, number), format!("harness_spawn takes a program: {way_out}"));
            }
        }
        if !may_source && !known.contains("PATH") {
            for (number, tool) in tools::missing(text, around.env) {
                report.error((name, number), format!("{tool} is not installed, or not on PATH: install it"));
            }
        }
    }
    if names.contains(BOOT) && !is_anywhere("harness_spawn") {
        let message = "it never calls harness_spawn: start each server with `harness_spawn NAME COMMAND…`, since one \
                       that is run directly would keep `up` waiting";
        report.warn((BOOT, 0), message);
    }
    Ok(())
}

/// Each with its number.
fn code_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with('#'))
}

fn check_syntax(bash: &Path, name: &str, text: &str, report: &mut Report) -> Result<()> {
    // With no environment, bash reads no start-up file and speaks English.
    let mut command = Command::new(bash);
    command.env_clear().args(["-O", "extglob", "-n"]);
    let output = process::run(&mut command, text.as_bytes(), Some(Duration::from_secs(10))).at("run", bash)?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let first = complaint.lines().next().and_then(|line| line.split_once(": line ")?.1.split_once(": "));
    if let Some((line, words)) = first {
        report.add(!output.status.success(), (name, line.parse().unwrap_or(0)), format!("bash says: {words}"));
    }
    Ok(())
}
