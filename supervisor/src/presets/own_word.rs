//! How a project says that it starts: in another tool's file, in `Procfile.dev`, or with `bin/dev`.

use super::command::Command;
use super::declared::Declared;
use super::draft::Draft;
use super::project::Project;
use super::service::Service;
use super::table::Row;
use super::{apps, procfile, script};
use crate::profile::{password, pattern};

pub fn runs_compose(declared: &[Declared]) -> bool {
    let first = declared.iter().find(|it| !it.run.is_empty());
    first.is_some_and(|it| it.run.iter().all(|command| script::is_compose(&command.text)))
}

pub fn services(project: &Project, declared: &[Declared], draft: &mut Draft) -> Vec<Service> {
    let foreman = pattern(r"\b(?:foreman|honcho|overmind) s(?:tart)?\b|^hivemind\b");
    let has_procfile = project.has(procfile::FOR_DEVELOPMENT);
    let is_read_below =
        |command: &Command| command.text.ends_with("bin/dev") || has_procfile && foreman.is_match(&command.text);
    let mut commands =
        declared.iter().filter(|it| !it.run.is_empty()).take_while(|it| !it.run.iter().any(is_read_below));
    let services = commands.find_map(|declared| from_tool(project, declared, draft));
    let services = services.unwrap_or_else(|| from_procfile_or_script(project, draft));
    for service in services.iter().filter(|it| it.port.is_some() && it.stack.is_none() && !it.command.contains("$PORT"))
    {
        let from = &service.from;
        draft.warn(format!("a command from {from} gets PORT and HOST: if it does not read them, pass them in boot.sh"));
    }
    services
}

fn from_tool(project: &Project, declared: &Declared, draft: &mut Draft) -> Option<Vec<Service>> {
    let mut services: Vec<Service> = Vec::new();
    for command in &declared.run {
        let found = command.services(project);
        let is_twin = |new: &Service, old: &Service| {
            old.folder == new.folder && old.stack.map(Row::title) == new.stack.map(Row::title)
        };
        let is_known = |new: &Service| new.stack.is_some() && services.iter().any(|old| is_twin(new, old));
        let can_run = |new: &Service| match new.stack {
            Some(_) => new.place(project).is_some(),
            None => new.folder.is_empty() || project.has(&format!("{}/", new.folder)),
        };
        if !found.iter().any(is_known) && found.iter().all(can_run) {
            services.extend(found);
        }
    }
    if services.iter().all(|service| service.port.is_none()) {
        draft.note(format!("{} is passed over, since nothing in it is known to start a server", declared.file));
        return None;
    }
    // Such a file often names only the front end, which would then talk to the user's own back end.
    if services.iter().all(Service::is_front_end) {
        let mut others = apps::find(project, None, &mut Draft::default()).services;
        others.retain(|other| !other.is_front_end());
        services.extend(others);
    }
    Some(services)
}

fn from_procfile_or_script(project: &Project, draft: &mut Draft) -> Vec<Service> {
    let script = project.text("bin/dev");
    if project.has(procfile::FOR_DEVELOPMENT) {
        let mut services = procfile::services(project, procfile::FOR_DEVELOPMENT, draft);
        for exported in pattern(r#"(?m)^export (\w+)="?([\w.-]+)"?$"#).captures_iter(&script) {
            let word = format!("{}={}", &exported[1], &exported[2]);
            // The debugger's socket is no part of the app.
            if !word.contains("PORT") && !word.starts_with("RUBY_DEBUG") && !password::may_be_in(&word) {
                services.iter_mut().for_each(|service| service.env.push(word.clone()));
            }
        }
        return services;
    }
    // Rails writes one that only starts its server, which the table does better. Oclif's runs a command-line tool.
    if !project.has("bin/dev") || ["rails", "docker", "oclif"].iter().any(|word| script.contains(word)) {
        return Vec::new();
    }
    Command { text: "bin/dev".into(), port: Some(3000), from: "bin/dev".into(), ..Command::default() }.services(project)
}
