//! `compose.lane.yaml`, which is laid over the project's files and takes out what two lanes cannot both have.

use serde_json::json;
use serde_yaml_ng::Value;

use super::file::{Compose, has, list, published};
use crate::presets::draft::Draft;
use crate::profile::port_variable;

pub const NAME: &str = "compose.lane.yaml";

/// For each kind of image, a command that succeeds once its server takes connections from outside.
const READINESS: [(&str, &str); 4] = [
    ("postg", "pg_isready -h 127.0.0.1"),
    ("pgvector", "pg_isready -h 127.0.0.1"),
    ("mysql", "mysqladmin ping -h 127.0.0.1"),
    ("mariadb", "mariadb-admin ping -h 127.0.0.1"),
];

/// `only` names the services that will run, if not all will. The ports of those keep their numbers as their bases.
pub fn write(compose: &Compose, only: Option<&[&str]>, draft: &mut Draft) {
    let mut text = format!("# Laid over {}: each lane has its own ports and names.\n", compose.file);
    let mut services = Vec::from_iter(compose.section("services"));
    services.retain(|(name, _)| only.is_none_or(|only| only.contains(name)));
    // The first port is the one that people open.
    services.sort_by_key(|(name, parts)| (!has(parts, "build"), !["web", "frontend", "app"].contains(name)));
    let services = services.iter().map(|(name, parts)| {
        let lines = [names(compose, name, parts, draft), ports(compose, name, parts, only.is_some(), draft)].concat();
        (*name, lines)
    });
    text += &block("services", services.collect());
    for section in ["volumes", "networks"] {
        let entries =
            compose.section(section).into_iter().map(|(name, parts)| (name, own(section, name, &parts, draft)));
        text += &block(section, entries.collect());
    }
    if compose.includes_others() {
        draft.warn(format!("the files that {} includes are not read: add their ports yourself", compose.file));
    }
    draft.file(NAME, text);
}

fn for_this_lane(name: &str) -> serde_json::Value {
    json!(format!("${{COMPOSE_PROJECT_NAME}}_{name}"))
}

/// A volume or a network.
fn own(section: &str, name: &str, parts: &[&Value], draft: &mut Draft) -> Vec<String> {
    if parts.iter().any(|part| !matches!(part["external"], Value::Null | Value::Bool(false))) {
        draft.warn(format!("{name} in {section} is external, so every lane shares it"));
        return Vec::new();
    }
    let mut lines = Vec::from_iter(has(parts, "name").then(|| format!("name: {}", for_this_lane(name))));
    let device = parts.iter().find_map(|part| part["driver_opts"]["device"].as_str());
    if let Some(device) =
        device.filter(|it| !["$PWD", "${PWD", "./", "tmpfs"].iter().any(|start| it.starts_with(start)))
    {
        lines.push("driver_opts: !reset {}".into());
        draft.note(format!("in a lane, the volume {name} starts empty, and is not {device}"));
    }
    lines.extend(has(parts, "ipam").then(|| "ipam: !reset {}".into()));
    lines
}

/// What a service has of names and addresses that are the same in every project.
fn names(compose: &Compose, name: &str, parts: &[&Value], draft: &mut Draft) -> Vec<String> {
    let mut lines = Vec::new();
    let container = parts.iter().rev().find_map(|part| part["container_name"].as_str());
    lines.extend(container.map(|_| "container_name: !reset null".into()));
    // The name of an image is the whole engine's, so the last lane to build would replace it for all.
    match compose.builder_of(parts) {
        // Compose then names it after the project and the service, and deletes it with them.
        Some(_) if has(parts, "build") => lines.push("image: !reset null".into()),
        Some(builder) => {
            lines.push(format!("image: {}", json!(format!("${{COMPOSE_PROJECT_NAME}}-{}", builder.to_lowercase()))));
            lines.push("pull_policy: never".into());
        }
        None => {}
    }
    let mut networks = Vec::new();
    for (network, settings) in networks_of(parts) {
        // Others may reach it by the container's name.
        let mut changes =
            Vec::from_iter(container.filter(|it| *it != name).map(|it| format!("aliases: {}", json!([it]))));
        for key in ["ipv4_address", "ipv6_address"] {
            let Some(address) = settings.and_then(|it| it[key].as_str()) else { continue };
            changes.push(format!("{key}: !reset null"));
            if compose.mentions(address) > 1 {
                draft.warn(format!("in a lane, {name} is not at {address}: have the others reach it by its name"));
            }
        }
        networks.extend((!changes.is_empty()).then(|| format!("  {}: {{{}}}", json!(network), changes.join(", "))));
    }
    if !networks.is_empty() {
        lines.extend(["networks:".into()].into_iter().chain(networks));
    }
    if has(parts, "extends") || parts.iter().any(|part| part["network_mode"] == "host") {
        draft.warn(format!("{name} uses extends or the host's network: check that its ports are the lane's own"));
    }
    for source in list(parts, "volumes").filter_map(|mount| mount.as_str().or(mount["source"].as_str())) {
        if source.starts_with(['/', '~']) && source.contains(':') && !source.ends_with(":ro")
            || source.starts_with("..")
        {
            draft.warn(format!("{name} mounts {source} from outside the lane, so every lane shares it"));
        }
    }
    lines
}

fn networks_of<'a>(parts: &[&'a Value]) -> Vec<(&'a str, Option<&'a Value>)> {
    let mut networks = Vec::new();
    for part in parts {
        networks
            .extend(part["networks"].as_sequence().into_iter().flatten().filter_map(|it| Some((it.as_str()?, None))));
        networks.extend(
            part["networks"]
                .as_mapping()
                .into_iter()
                .flatten()
                .filter_map(|(name, it)| Some((name.as_str()?, Some(it)))),
        );
    }
    networks.sort_by_key(|(name, settings)| (*name, settings.is_none()));
    networks.dedup_by_key(|(name, _)| *name);
    if networks.is_empty() && !has(parts, "network_mode") { vec![("default", None)] } else { networks }
}

fn ports(compose: &Compose, name: &str, parts: &[&Value], serves_the_host: bool, draft: &mut Draft) -> Vec<String> {
    let (mut seen, mut ports) = (Vec::new(), Vec::new());
    for (target, usual) in list(parts, "ports").map(published) {
        if seen.contains(&target) {
            continue;
        }
        // `up` waits for a TCP listener on every declared port, so the engine picks the others.
        let is_awaited = target.parse::<u16>().is_ok() && !has(parts, "profiles");
        let mut declare =
            || if serves_the_host && usual > 0 { draft.side_port(name, usual) } else { draft.port(name, usual) };
        let host = is_awaited.then(|| port_variable(&declare()));
        if let Some(variable) = &host {
            draft.infer(format!("port {target} of {name} is published on ${variable}"), &compose.file);
        }
        let host = host.map(|variable| format!("${{{variable}}}")).unwrap_or_default();
        ports.push(format!("127.0.0.1:{host}:{target}"));
        seen.push(target);
    }
    let mut lines = Vec::from_iter((!ports.is_empty()).then(|| format!("ports: !override {}", json!(ports))));
    let image = parts.iter().find_map(|part| part["image"].as_str()).unwrap_or_default();
    if let Some((_, command)) = READINESS.iter().find(|(kind, _)| image.contains(kind))
        && serves_the_host
        && !has(parts, "healthcheck")
    {
        lines.push(format!("healthcheck: {{test: {}, interval: 1s, retries: 90}}", json!(command)));
    }
    lines
}

/// Names are written as JSON strings, which YAML reads as the same text.
fn block(section: &str, entries: Vec<(&str, Vec<String>)>) -> String {
    let entry = |(name, lines): &(&str, Vec<String>)| format!("  {}:\n    {}\n", json!(name), lines.join("\n    "));
    let body: String = entries.iter().filter(|(_, lines)| !lines.is_empty()).map(entry).collect();
    match section {
        _ if !body.is_empty() => format!("{section}:\n{body}"),
        "services" => "services: {}\n".into(),
        _ => String::new(),
    }
}
