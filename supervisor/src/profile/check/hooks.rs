//! Checks the names and the text of the hooks.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use ccam_protocol::Hook;
use strum::IntoEnumIterator;

use super::report::{Report, SETTINGS, Surroundings};
use super::shell::Script;
use crate::failure::{Context, Result};
use crate::process;
use crate::profile::lane_env;

const BOOT: &str = "boot.sh";
const OTHER_NAMES: [(&str, &str); 6] = [
    ("start.sh", BOOT),
    ("up.sh", BOOT),
    ("down.sh", "stop.sh"),
    ("setup.sh", "bootstrap.sh"),
    ("install.sh", "bootstrap.sh"),
    ("healthcheck.sh", "health.sh"),
];

fn hook_files() -> impl Iterator<Item = String> {
    Hook::iter().map(|hook| format!("{hook}.sh"))
}

pub fn check_names(names: &BTreeSet<String>, report: &mut Report) {
    if !names.contains(BOOT) {
        report.error((BOOT, 0), "missing: `up` needs it, with a line such as `harness_spawn web npm run dev`");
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
    let find = |program: &str| process::find(program, around.env);
    let Some(bash) = find("bash") else {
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
        let is_sound = check_syntax(&bash, name, &text, report)?;
        scripts.push((name, Script::read(&text), is_sound));
    }
    // A hook may source another file.
    let defined: BTreeSet<_> = scripts.iter().flat_map(|(_, script, _)| &script.defined).collect();
    let builtins = ask(&bash, &["-c", "compgen -b -k"], "")?.stdout;
    let builtins: Vec<_> = str::from_utf8(&builtins).unwrap_or_default().lines().collect();

    for (name, script, is_sound) in &scripts {
        for (line, variable) in script.variables.iter().filter(|(_, variable)| has_ports && variable.ends_with("_PORT"))
        {
            if !known.contains(variable) && !defined.contains(variable) {
                let port = variable.trim_end_matches("_PORT").to_lowercase();
                let is_certain = !script.sources && !around.env.contains_key(OsStr::new(variable));
                report.add(is_certain, (name, *line), format!("${variable} is not declared: add {port} to PORTS"));
            }
        }
        for line in &script.misplaced {
            report.error(
                (name, *line),
                "harness_spawn takes a program: write `harness_spawn NAME env KEY=value COMMAND`",
            );
        }
        if !is_sound || script.sources || defined.contains(&"PATH".to_owned()) || known.contains("PATH") {
            continue;
        }
        let mut seen = BTreeSet::new();
        for (line, program) in script.programs.iter().filter(|(_, program)| seen.insert(program)) {
            if !builtins.contains(&program.as_str()) && !defined.contains(program) && find(program).is_none() {
                // It may be on a branch that is never taken, or be installed by an earlier step.
                let is_certain = *name == BOOT && !script.has_branches;
                report.add(
                    is_certain,
                    (name, *line),
                    format!("{program} is not on PATH: install it, or give its path"),
                );
            }
        }
    }
    if let Some((_, boot, _)) = scripts.iter().find(|(name, ..)| *name == BOOT)
        && !scripts.iter().any(|(_, script, _)| script.spawns)
    {
        let message = "it never calls harness_spawn: start each server with `harness_spawn NAME COMMAND…`, since one \
                       that is run directly would keep `up` waiting";
        report.add(boot.programs.is_empty() && !boot.sources && !boot.runs_unknown, (BOOT, 0), message.into());
    }
    Ok(())
}

/// With no environment, bash reads no start-up file and speaks English.
fn ask(bash: &Path, args: &[&str], input: &str) -> Result<std::process::Output> {
    process::run(Command::new(bash).env_clear().args(args), input.as_bytes(), Some(Duration::from_secs(10)))
        .at("run", bash)
}

fn check_syntax(bash: &Path, name: &str, text: &str, report: &mut Report) -> Result<bool> {
    let output = ask(bash, &["-O", "extglob", "-n"], text)?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let first = complaint.lines().next().and_then(|line| line.split_once(": line ")?.1.split_once(": "));
    if let Some((line, words)) = first {
        report.add(!output.status.success(), (name, line.parse().unwrap_or(0)), format!("bash says: {words}"));
    }
    Ok(output.status.success())
}
