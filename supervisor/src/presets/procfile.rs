//! A Procfile: one service for each line.

use super::command::Command;
use super::draft::Draft;
use super::project::Project;
use super::service::Service;
use crate::profile::{password, pattern};

pub const FOR_DEVELOPMENT: &str = "Procfile.dev";
pub const FOR_PRODUCTION: &str = "Procfile";
/// The port that foreman gives to `web`.
const USUAL_PORT: u16 = 5000;

pub fn services(project: &Project, file: &str, draft: &mut Draft) -> Vec<Service> {
    let (text, process) = (project.text(file), pattern(r"^(\w[\w-]*)\s*:\s*(\S.*)$"));
    let mut commands: Vec<Command> = Vec::new();
    for (number, line) in
        (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
    {
        match process.captures(line) {
            None => draft.warn(format!("line {number} of {file} is left out, as it is not `name: command`")),
            Some(found) if &found[1] == "release" => {
                draft.note(format!("the release line of {file} is left out: migrations belong in migrate.sh"));
            }
            Some(found) => {
                let (name, text) = (found[1].to_owned(), found[2].to_owned());
                commands.retain(|earlier| earlier.name != name);
                let port = name.eq_ignore_ascii_case("web").then_some(USUAL_PORT);
                commands.push(Command { name, text, port, from: file.into(), ..Command::default() });
            }
        }
    }
    let mut services = Vec::new();
    for command in commands {
        if !password::may_be_in(&command.text) {
            services.extend(command.services(project));
            continue;
        }
        // It is read at each boot, so that the secret stays in the one file.
        let Command { name, port, from, text, .. } = command;
        let line = format!("sed -n 's/\\r$//; s/0\\.0\\.0\\.0/127.0.0.1/g; s/^ *{name} *://p' {file} | tail -n 1");
        let port = port.or(text.contains("$PORT").then_some(USUAL_PORT));
        let command = format!("bash -c \"$({line})\"");
        services.push(Service {
            name,
            command,
            port,
            reads_port: port.is_some(),
            needs_path: true,
            from,
            ..Service::default()
        });
    }
    if !services.is_empty() {
        draft.load_env_file();
    }
    services
}
