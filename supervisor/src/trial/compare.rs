//! Judges a trial: what its lanes had in common with each other, or with the user's own checkout.

use std::path::{Path, PathBuf};

use ccam_protocol::{Hook, Problem, ProblemKind};

use super::sheet::{DECLARE_IT, Sheet, error, warning};
use super::source::Source;
use crate::failure::Result;
use crate::files::named;
use crate::host::Host;
use crate::process;
use crate::profile::port_variable;

const DATABASE_PORTS: [u16; 3] = [5432, 3306, 6379];
const DATABASE_PROGRAMS: [&str; 5] = ["postgres", "mysqld", "mariadbd", "redis-server", "valkey-server"];
/// Tools keep these outside every project, and share them safely. Each is part of a folder's name, in lower case.
const TOOLS_OWN: [&str; 14] = [
    "cache",
    ".npm",
    "pnpm",
    ".yarn",
    ".bun",
    ".cargo",
    ".rustup",
    ".gradle",
    ".m2",
    ".hex",
    ".mix",
    "go-build",
    "hsperfdata",
    "telemetry",
];
const USE_A_VARIABLE: &str = "have the app read that database from a variable which an env file sets, such as \
                              DATABASE_URL; to share it on purpose, list it in SHARED";

/// The problems, and in words what was shown to hold.
pub fn judge(host: &Host, source: &Source, sheets: [&Sheet; 2]) -> Result<(Vec<Problem>, Vec<String>)> {
    let [first, second] = sheets;
    let mut found = Vec::new();
    for (sheet, other) in [(first, second), (second, first)] {
        found.extend(sheet.problems.iter().map(|problem| explain_failure(problem, sheet, other)));
        found.extend(connections(source, sheet, other));
        found.extend(use_of_source(host, source, sheet));
    }
    found.extend(side_ports(first, second));
    found.extend(shared_files(host, first, second));
    let changes = source.changes()?;
    if !changes.is_empty() {
        let fact = format!("your checkout changed during the trial: {}", named(changes.iter()));
        let fix = "have the hooks and the app write under $LANE_DIR; if you or your own server changed it, try again";
        found.push(error(ProblemKind::SourceChanged, fact, fix));
    }
    if !source.edited.is_empty() {
        let fact = format!("the trial ran without your uncommitted edits to {}", named(source.edited.iter()));
        found.push(warning(ProblemKind::Other, fact, "commit them if lanes need them"));
    }
    let mut problems: Vec<Problem> = Vec::new();
    for problem in found {
        // The two lanes' ports differ, so one failure may be worded in two ways.
        let is_same = |known: &Problem| {
            known.message == problem.message
                || known.file.is_some() && (&known.file, known.kind) == (&problem.file, problem.kind)
        };
        problems.extend((!problems.iter().any(is_same)).then_some(problem));
    }
    Ok((problems, proven(source, first)))
}

/// A step that failed in one lane alone, or beside a listener on a fixed port, has a likely cause.
fn explain_failure(problem: &Problem, sheet: &Sheet, other: &Sheet) -> Problem {
    let mut problem = problem.clone();
    if problem.kind != Some(ProblemKind::Failed) {
        return problem;
    }
    let has_booted = !other.pages.is_empty() || problem.file.as_deref() != Some("boot.sh");
    if sheet.listens_elsewhere() && problem.file.as_deref() == Some("boot.sh") {
        let variables: Vec<_> = sheet.ports.keys().map(|name| format!("${}", port_variable(name))).collect();
        let fix = format!("have the app listen on {}, which boot.sh can pass to it as PORT", variables.join(" and "));
        (problem.kind, problem.fix) = (Some(ProblemKind::SharedPort), Some(fix));
    } else if sheet.is_stuck && !other.is_stuck && has_booted {
        problem.message += ", though the other lane had no such trouble";
        problem.fix = Some("the log may name what they share: a fixed port, or a path outside the lane".into());
    }
    problem
}

/// A program that found its usual port taken, and took another, does no harm.
fn side_ports(first: &Sheet, second: &Sheet) -> Vec<Problem> {
    if first.is_stuck || second.ports.is_empty() {
        return Vec::new();
    }
    let (ours, theirs) = (&first.seen.side_ports, &second.seen.side_ports);
    let is_missed = |port: u16| theirs.len() < ours.len() && port < process::FIRST_PICKED_PORT;
    let shared = ours.iter().filter(|(port, _)| is_missed(*port) || theirs.iter().any(|(other, _)| other == port));
    let problem = |(port, program): &(u16, String)| {
        let purpose = match port {
            24678 => " (Vite's hot reloading)",
            9229 => " (Node's inspector)",
            35729 => " (LiveReload)",
            _ => "",
        };
        let fact = format!("{program} listens on {port}{purpose}, which only one lane can have");
        error(ProblemKind::SharedPort, fact, DECLARE_IT)
    };
    shared.map(problem).collect()
}

fn connections(source: &Source, sheet: &Sheet, other: &Sheet) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (name, server) in sheet.seen.other_databases.iter().filter(|(name, _)| !sheet.shared.contains(name)) {
        let fact = format!("a lane used the database {name} on {server}, which is not its own");
        problems.push(error(ProblemKind::SharedDatabase, fact, USE_A_VARIABLE));
    }
    let holds =
        |sheet: &Sheet, port: &u16| sheet.seen.listening.contains(port) || sheet.ports.values().any(|own| own == port);
    for &port in sheet.seen.reached.iter().filter(|port| !holds(sheet, port)) {
        let program = process::occupant(port).map(|it| it.name);
        let is_database =
            DATABASE_PORTS.contains(&port) || program.as_deref().is_some_and(|it| DATABASE_PROGRAMS.contains(&it));
        let base_of = source.profile.keys.ports.iter().find(|declared| declared.base == port);
        // A listener on a port that the system picked may have come and gone between two looks.
        let is_lasting = port < process::FIRST_PICKED_PORT || program.is_some();
        let place = program.map_or(format!("port {port}"), |program| format!("{program} on port {port}"));
        if is_database && sheet.shared.is_empty() {
            let fact = format!("a lane connected to {place}, where it has no database of its own");
            problems.push(error(ProblemKind::SharedDatabase, fact, USE_A_VARIABLE));
        } else if base_of.is_some() || holds(other, &port) {
            let variable =
                base_of.map_or("a port's variable".into(), |declared| format!("${}", port_variable(&declared.name)));
            let fact = format!("a lane connected to {place}, which belongs to your checkout or to the other lane");
            problems.push(error(
                ProblemKind::SharedPort,
                fact,
                format!("have the app take that address from {variable}"),
            ));
        } else if !is_database && is_lasting && sheet.seen.reached_by_app.contains(&port) {
            let fix = "if it holds data, start one for each lane in boot.sh";
            problems.push(warning(ProblemKind::SharedPort, format!("every lane uses {place}"), fix));
        }
    }
    problems
}

fn use_of_source(host: &Host, source: &Source, sheet: &Sheet) -> Option<Problem> {
    // In a repository of dotfiles, the user's tools would count as the checkout.
    let home = host.env.get(std::ffi::OsStr::new("HOME")).map(Path::new);
    let tops = source.tops.iter().filter(|top| !home.is_some_and(|home| home.starts_with(top)));
    let inside = |path: &PathBuf| {
        let top = tops.clone().find(|top| path.starts_with(top))?;
        let is_ours = [".git", ".ccam"].iter().any(|folder| path.starts_with(top.join(folder)));
        let is_in_lane = path.starts_with(host.root.path()) && host.root.path().starts_with(top);
        (!is_ours && !is_in_lane).then(|| path.clone())
    };
    let used: Vec<PathBuf> = sheet.seen.paths.iter().filter_map(inside).collect();
    let fact = format!("a lane used your checkout's files: {}", named(used.iter()));
    (!used.is_empty())
        .then(|| error(ProblemKind::UsesSource, fact, "use a path in the lane, such as one under $LANE_DIR"))
}

fn shared_files(host: &Host, first: &Sheet, second: &Sheet) -> Option<Problem> {
    let is_harmless = |path: &Path| {
        let folders = path.parent().unwrap_or(path).to_string_lossy().to_lowercase();
        ["/dev", "/proc", "/sys"].iter().any(|folder| path.starts_with(folder))
            || path.starts_with(host.root.state_dir())
            || TOOLS_OWN.iter().any(|part| folders.contains(part))
    };
    let shared: Vec<_> =
        first.seen.written.intersection(&second.seen.written).filter(|path| !is_harmless(path)).collect();
    let fact = format!("both lanes write to {}", named(shared.iter().copied()));
    let fix = "move it under $LANE_DIR, with a relative path or a line in lane.env";
    (!shared.is_empty()).then(|| error(ProblemKind::SharedFile, fact, fix))
}

fn proven(source: &Source, sheet: &Sheet) -> Vec<String> {
    let has = |hook| source.profile.script(hook).is_some();
    let mut facts = vec!["two lanes were set up side by side".to_owned()];
    facts.extend(sheet.is_migrated.then(|| "each ran its migrations".into()));
    facts.extend(sheet.pages.iter().map(|(name, status)| format!("{name} answers with status {status}")));
    facts.extend((!has(Hook::Boot) && has(Hook::Test)).then(|| "the tests pass in both".into()));
    facts.push("they were seen to share no port, database or file, and your checkout is unchanged".into());
    facts
}
