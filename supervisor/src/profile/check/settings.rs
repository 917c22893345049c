//! Checks `profile.env` and `lane.env`. No message repeats a URL, which may hold a password.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use ccam_protocol::Verb;

use super::report::{Place, Report, SETTINGS, Surroundings};
use crate::git::paths;
use crate::profile::dotenv::{self, Assignment};
use crate::profile::text::pattern;
use crate::profile::{EXAMPLE_ENDINGS, Keys, Server, lane_env, password, port_variable};

pub struct Settings {
    pub keys: Keys,
    /// False if `PORTS` has a mistake, from which others would only follow.
    pub has_ports: bool,
    assignments: Vec<Assignment>,
}

impl Settings {
    pub fn place(&self, key: &str) -> Place<'static> {
        let last = self.assignments.iter().rfind(|found| found.key.eq_ignore_ascii_case(key));
        (SETTINGS, last.map_or(0, |found| found.line))
    }
}

fn assignments(dir: &Path, file: &str, report: &mut Report) -> Vec<Assignment> {
    let mut assignments = Vec::new();
    for line in dotenv::parse(&report.text(dir, file)) {
        match line {
            Ok(found) => assignments.push(found),
            Err((line, problem)) => report.error((file, line), problem.to_string()),
        }
    }
    for Assignment { key, line, .. } in assignments.iter().filter(|found| password::is_in_url(&found.value)) {
        let way_out = if file == SETTINGS { "name a variable that holds the URL instead" } else { "keep it in .env" };
        report.warn((file, *line), format!("{key} holds a password, which would be committed: {way_out}"));
    }
    assignments
}

pub fn read(dir: &Path, around: &Surroundings, report: &mut Report) -> Settings {
    let assignments = assignments(dir, SETTINGS, report);
    let (keys, mistakes) = Keys::despite_mistakes(assignments.clone());
    let has_ports = !mistakes.iter().any(|(_, mistake)| mistake.to_ascii_uppercase().starts_with("PORTS:"));
    for (line, mistake) in mistakes.into_iter().filter(|(_, mistake)| has_ports || !mistake.contains("declares no")) {
        report.error((SETTINGS, line), mistake);
    }
    let settings = Settings { keys, has_ports, assignments };
    let keys = &settings.keys;
    for (key, server) in [("DATABASE", &keys.database), ("REDIS", &keys.redis)] {
        if let Some(Server::Variable(name)) = server
            && around.env.get(OsStr::new(name)).is_none_or(|url| url.is_empty())
        {
            report.warn(
                settings.place(key),
                format!("{key} names {name}, which is not set here: export it before `add`"),
            );
        }
    }
    if keys.db_template.is_some() && !around.lane_variables.contains(&"DB_NAME") {
        report.warn(settings.place("DB_TEMPLATE"), "DB_TEMPLATE does nothing, as lanes get no database: set DATABASE");
    }
    keys.env_files.iter().for_each(|file| env_file(file, settings.place("ENV_FILES"), around, report));
    settings
}

fn env_file(file: &Path, place: Place, around: &Surroundings, report: &mut Report) {
    let Some(git) = around.git else { return };
    let name = file.display();
    if paths::is_tracked(git, file).unwrap_or(false) {
        report
            .error(place, format!("{name} is tracked, and a tracked file is never changed: list one that git ignores"));
    } else if !paths::is_ignored(git, file).unwrap_or(false) {
        report.error(place, format!("{name} is not ignored by git, so it is never seeded: add it to .gitignore"));
    } else if !around.source.join(file).is_file()
        && EXAMPLE_ENDINGS.iter().all(|ending| !around.source.join(file).with_added_extension(ending).is_file())
    {
        report.warn(place, format!("the source checkout has neither {name} nor {name}.example to seed it from"));
    }
}

/// Returns the name of every variable that the lane will have.
pub fn lane_env(dir: &Path, settings: &Settings, around: &Surroundings, report: &mut Report) -> BTreeSet<String> {
    let ports = settings.keys.ports.iter().map(|port| port_variable(&port.name));
    let own: BTreeSet<String> = around.lane_variables.iter().map(|name| name.to_string()).chain(ports).collect();
    let (mut known, reference) = (own.clone(), pattern(r"\$(\{)?(\w+)([^}\s]*\})?"));
    for Assignment { key, value, line, .. } in assignments(dir, lane_env::FILE, report) {
        let place = (lane_env::FILE, line);
        for found in reference.captures_iter(&value) {
            let (name, is_braced) = (&found[2], found.get(1).is_some());
            if !is_braced && known.contains(name) {
                report.warn(place, format!("${name} stays as it is written: only ${{{name}}} expands"));
            } else if is_braced && found.get(3).is_none_or(|end| end.as_str() != "}") {
                report.warn(place, format!("${{{name}… stays as it is written: only a plain ${{NAME}} expands"));
            } else if is_braced && !known.contains(name) && settings.has_ports {
                let way_out = match name {
                    "DB_NAME" | "DATABASE_URL" => "set DATABASE in profile.env".into(),
                    "REDIS_DB" | "REDIS_URL" => "set REDIS in profile.env".into(),
                    _ => match known.iter().find(|known| strsim::damerau_levenshtein(known, name) <= 2) {
                        Some(meant) => format!("did you mean ${{{meant}}}?"),
                        None => format!("{} lists a lane's variables", Verb::Env.step()),
                    },
                };
                report.error(
                    place,
                    format!("${{{name}}} is no variable of the lane's, and would stay as text: {way_out}"),
                );
            }
        }
        let is_chosen = match key.as_str() {
            "DB_NAME" | "DATABASE_URL" => settings.keys.database.is_some(),
            "REDIS_DB" | "REDIS_URL" => settings.keys.redis.is_some(),
            _ => true,
        };
        if own.contains(&key) && is_chosen {
            report.warn(place, format!("this line does nothing, as {key} is the lane's own variable"));
        }
        known.insert(key);
    }
    known
}
