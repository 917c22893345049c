//! Writes `boot.sh`.

use ccam_protocol::Hook;

use super::draft::{Draft, port_word};
use super::project::Project;
use super::service::{PORT, Service, tools_on_path};
use super::table::Row;
use super::wiring;

/// Names the services, declares their ports, and writes `boot.sh`.
pub fn start(project: &Project, mut services: Vec<Service>, draft: &mut Draft) {
    let has_assets =
        services.iter().any(|it| it.stack.is_some_and(|stack| stack.has_assets || stack.language == "ruby"));
    // The first port is the one that people open.
    services.sort_by_key(|it| (it.port.is_none(), it.name != "web", it.is_front_end() == has_assets));
    let mut taken: Vec<String> = Vec::new();
    for (place, service) in services.iter_mut().enumerate() {
        let wanted = match (place, service.port, service.stack.and_then(|stack| stack.port_name.as_deref())) {
            (_, _, Some(name)) => name,
            // A service's log would be mistaken for the hook's of the same name.
            _ if service.name.parse::<Hook>().is_ok() => &format!("{}-process", service.name),
            _ if !service.name.is_empty() => &service.name,
            (_, None, _) => "worker",
            (0, ..) => "web",
            _ if has_assets && service.is_front_end() => "vite",
            _ if service.is_front_end() && !service.folder.is_empty() => {
                service.folder.rsplit('/').next().unwrap_or_default()
            }
            _ => "api",
        };
        let mut names = std::iter::once(wanted.to_owned()).chain((2..).map(|number| format!("{wanted}_{number}")));
        let free = names.find(|name| !taken.contains(name)).unwrap_or_default();
        service.name = service.port.map_or(free.clone(), |usual| draft.port(&free, usual));
        taken.push(service.name.clone());
    }
    if let [front, back, ..] = &mut services[..]
        && front.is_front_end()
        && back.port.is_some()
        && !back.is_front_end()
    {
        wiring::connect(project, front, back, draft);
    }
    for service in &mut services {
        if service.port.is_some() {
            wiring::tell_own_address(project, service, draft);
        }
        if service.is_front_end() {
            wiring::warn_of_fixed_ports(project, service, draft);
        }
        let lines = lines(project, service, draft);
        draft.step(Hook::Boot, &service.folder, &lines);
    }
}

fn lines(project: &Project, service: &Service, draft: &mut Draft) -> String {
    let Service { name, stack, command, .. } = service;
    let (mut env, mut before) = (service.env.clone(), String::new());
    let what = stack.map_or("a service", Row::title);
    draft.infer(format!("{name} is {what}"), &service.from);
    if service.reads_port && !command.starts_with("env PORT=") {
        env.insert(0, format!("PORT={PORT} HOST=127.0.0.1"));
    }
    if let Some((stack, place)) = stack.zip(service.place(project)) {
        env.extend(place.take_all(stack, &stack.env, draft));
    }
    if service.needs_path {
        env.extend(tools_on_path(project, &service.folder));
    }
    if command.contains("vite.lane.mjs") {
        // Vite writes beside a config as it loads it, and the profile must stay as it is.
        before += "cp \"$PROFILE_DIR/vite.lane.mjs\" \"$RUN_DIR\"\n";
    }
    let is_for_another_shell = command.starts_with("bash -c ");
    if is_for_another_shell && command.contains('$') {
        before += "# shellcheck disable=SC2016\n";
    }
    let own_port = |text: &str| text.replace(PORT, &port_word(name));
    let command = if is_for_another_shell { command.clone() } else { own_port(command) };
    let (env, command) = match command.strip_prefix("env ") {
        None if env.is_empty() => (String::new(), &*command),
        rest => (
            format!("env {}", env.iter().map(|word| own_port(word) + " \\\n  ").collect::<String>()),
            rest.unwrap_or(&command),
        ),
    };
    format!("{before}harness_spawn {name} {env}{command}")
}
