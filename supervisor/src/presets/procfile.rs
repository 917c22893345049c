//! A Procfile: one service for each line.

use ccam_protocol::Hook;

use super::draft::{port_word, quote};
use super::packages::Packages;
use super::python::Python;
use super::{Draft, Project};
use crate::profile::{password, pattern};

pub struct Procfile {
    pub file: String,
    processes: Vec<(String, String)>,
}

pub fn find(project: &Project) -> Option<Procfile> {
    let file = project.first_of("", &["Procfile.dev", "Procfile"])?;
    let mut processes: Vec<(String, String)> = Vec::new();
    for line in pattern(r"(?m)^[ \t]*(\w[\w-]*)[ \t]*:[ \t]*(\S.*)$").captures_iter(&project.text(&file)) {
        processes.retain(|(name, _)| *name != line[1]);
        processes.push((line[1].into(), line[2].trim_end().into()));
    }
    processes.iter().any(|(name, _)| name != "release").then_some(Procfile { file, processes })
}

impl Procfile {
    pub fn is_for_production(&self) -> bool {
        self.file == "Procfile"
    }

    pub fn add_to(&self, project: &Project, folders: &[&str], draft: &mut Draft) {
        let file = &self.file;
        let mut path = String::new();
        if let Some(python) = folders.iter().map(|folder| Python::find(project, folder)).find(Python::is_declared) {
            python.install(project, "", draft);
            path += &format!("{}:", python.venv("bin"));
        }
        if project.has("package.json") {
            Packages::find(project, "").install(project, draft);
            path += "\"$LANE_DIR\"/node_modules/.bin:";
        }
        if project.has("Gemfile") {
            draft.note("gems are not installed for you: add `bundle install` to bootstrap.sh if lanes need it".into());
        }
        let mut lines = vec![format!("# The lines of {file}, each for a shell of its own.")];
        lines.extend((!path.is_empty()).then(|| format!("export PATH={path}\"$PATH\"")));
        let uses_port = pattern(r"\$\{?PORT\b");
        let every_interface = pattern(r#"([\s="'/])0\.0\.0\.0\b|(\s-b\s*|--bind[\s=])(:)"#);
        for (name, command) in &self.processes {
            if name == "release" {
                draft.note(format!("the release line of {file} is left out: migrations belong in migrate.sh"));
                continue;
            }
            // A service's log would be mistaken for the hook's of the same name.
            let service = if name.parse::<Hook>().is_ok() { format!("{name}-process") } else { name.clone() };
            let mut variables = String::new();
            if name == "web" || uses_port.is_match(command) {
                let port = port_word(&draft.port(name, 5000));
                variables = format!("env PORT={port} HOST=127.0.0.1 ");
                // Given only PORT, gunicorn listens on every interface.
                if command.contains("gunicorn") {
                    variables += &format!("GUNICORN_CMD_ARGS=--bind=127.0.0.1:{port} ");
                }
            }
            let script = if password::may_be_in(command) {
                // Read at each boot, so that the secret stays in the one file.
                format!("\"$(sed -n 's/\\r$//; s/0\\.0\\.0\\.0/127.0.0.1/g; s/^ *{name} *://p' {file} | tail -n 1)\"")
            } else {
                lines.extend(command.contains('$').then(|| "# shellcheck disable=SC2016".into()));
                let on_loopback = every_interface.replace_all(command, "${1}${2}127.0.0.1${3}");
                if on_loopback != *command {
                    draft.note(format!("{name} listens on 127.0.0.1 in a lane, not on every interface"));
                }
                quote(&on_loopback)
            };
            lines.push(format!("harness_spawn {service} {variables}bash -c {script}"));
            draft.infer(format!("{service} is a service"), file);
            if !variables.is_empty() && !uses_port.is_match(command) && !command.contains("gunicorn") {
                draft.note(format!("{name} gets PORT and HOST; if it does not read them, pass them in boot.sh"));
            }
        }
        draft.step(Hook::Boot, "", &lines.join("\n"));
    }
}
