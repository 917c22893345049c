//! Docker Compose: the project's files, and one more that takes out what two lanes cannot both have.

use std::collections::BTreeMap;

use ccam_protocol::Hook;
use serde_json::json;
use serde_yaml_ng::Value;

use super::{Draft, Project};
use crate::profile::port_variable;

const NAMES: [&str; 4] = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];

pub struct Compose {
    pub file: String,
    /// The file, then its override if it has one.
    documents: Vec<(String, Value)>,
}

pub fn find(project: &Project, draft: &mut Draft) -> Option<Compose> {
    let file = project.first_of("", &NAMES)?;
    let overrides = NAMES.map(|name| name.replace(".y", ".override.y"));
    let mut documents = Vec::new();
    for name in [Some(file.clone()), project.first_of("", &overrides.each_ref().map(String::as_str))].iter().flatten() {
        let read = serde_yaml_ng::from_str(&project.text(name))
            .and_then(|mut document: Value| document.apply_merge().map(|()| document))
            .inspect_err(|cause| draft.warn(format!("{name} is left out, as it is not valid YAML: {cause}")));
        documents.push((name.clone(), read.ok()?));
    }
    Some(Compose { file, documents })
}

impl Compose {
    /// Each entry of a section, with its definition in each file.
    fn section(&self, name: &str) -> BTreeMap<&str, Vec<&Value>> {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        for (key, value) in self.documents.iter().filter_map(|(_, document)| document[name].as_mapping()).flatten() {
            entries.entry(key.as_str().unwrap_or_default()).or_default().push(value);
        }
        entries
    }

    pub fn builds_the_app(&self) -> bool {
        self.section("services").values().any(|service| has(service, "build"))
    }

    pub fn add_to(&self, draft: &mut Draft) {
        let mut text = format!("# Laid over {}: each lane has its own ports and names.\n", self.file);
        let services =
            self.section("services").into_iter().map(|(name, parts)| (name, self.service(name, &parts, draft)));
        text += &block("services", services.collect());
        for section in ["volumes", "networks"] {
            let mut renamed = Vec::new();
            for (name, parts) in self.section(section) {
                if parts.iter().any(|part| !matches!(part["external"], Value::Null | Value::Bool(false))) {
                    draft.warn(format!("{name} in {section} is external, so every lane shares it"));
                } else if has(&parts, "name") {
                    renamed.push((name, vec![format!("name: {}", json!(format!("${{COMPOSE_PROJECT_NAME}}_{name}")))]));
                }
            }
            text += &block(section, renamed);
        }
        if self.documents.iter().any(|(_, document)| !document["include"].is_null()) {
            draft.warn(format!("the files that {} includes are not read: add their ports yourself", self.file));
        }
        draft.file("compose.lane.yaml", text);

        let files: String = self.documents.iter().map(|(name, _)| format!("-f {name} ")).collect();
        let compose =
            format!("compose=(docker compose {files}-f \"$PROFILE_DIR/compose.lane.yaml\")\n\"${{compose[@]}}\"");
        let follow = "harness_spawn compose \"${compose[@]}\" logs --follow --no-color";
        draft.step(Hook::Boot, "", &format!("{compose} up --detach --build\n{follow}"));
        draft.step(Hook::Stop, "", &format!("{compose} down --remove-orphans"));
        let guard = ": \"${COMPOSE_PROJECT_NAME:?the volumes of an adopted lane are not ours to delete}\"";
        draft.step(Hook::Teardown, "", &format!("{guard}\n{compose} down --remove-orphans --volumes"));
        draft.infer("Docker Compose runs the stack, as one project for each lane", &self.file);
    }

    fn service(&self, name: &str, parts: &[&Value], draft: &mut Draft) -> Vec<String> {
        let mut lines = Vec::new();
        if has(parts, "container_name") {
            lines.push("container_name: !reset null".into());
        }
        if has(parts, "build") && has(parts, "image") {
            lines.push("image: !reset null".into());
        }
        if has(parts, "extends") || parts.iter().any(|part| part["network_mode"] == "host") {
            draft.warn(format!("{name} uses extends or the host's network: check that its ports are the lane's own"));
        }
        for source in list(parts, "volumes").filter_map(|mount| mount.as_str().or(mount["source"].as_str())) {
            if source.starts_with(['/', '~']) && !source.ends_with(":ro") || source.starts_with("..") {
                draft.warn(format!("{name} mounts {source} from outside the lane, so every lane shares it"));
            }
        }
        let (mut seen, mut ports) = (Vec::new(), Vec::new());
        for (target, usual) in list(parts, "ports").map(published) {
            if seen.contains(&target) {
                continue;
            }
            // `up` waits for a TCP listener on every declared port, so the engine picks the others.
            let is_awaited = target.parse::<u16>().is_ok() && !has(parts, "profiles");
            let host = is_awaited.then(|| port_variable(&draft.port(name, usual)));
            if let Some(variable) = &host {
                draft.infer(format!("port {target} of {name} is published on ${variable}"), &self.file);
            }
            let host = host.map(|variable| format!("${{{variable}}}")).unwrap_or_default();
            ports.push(format!("127.0.0.1:{host}:{target}"));
            seen.push(target);
        }
        lines.extend((!ports.is_empty()).then(|| format!("ports: !override {}", json!(ports))));
        lines
    }
}

fn has(parts: &[&Value], key: &str) -> bool {
    parts.iter().any(|part| !part[key].is_null())
}

fn list<'a>(parts: &'a [&Value], key: &'a str) -> impl Iterator<Item = &'a Value> {
    parts.iter().filter_map(move |part| part[key].as_sequence()).flatten()
}

/// The container's side of a `ports` entry, and the host's number if it has one.
fn published(entry: &Value) -> (String, u16) {
    let text = |value: &Value| value.as_u64().map_or(value.as_str().unwrap_or_default().into(), |n| n.to_string());
    let (host, target) = if entry.is_mapping() {
        let protocol = entry["protocol"].as_str().unwrap_or("tcp");
        (text(&entry["published"]), format!("{}/{protocol}", text(&entry["target"])))
    } else {
        // The colon of `${PORT:-80}` does not divide the entry.
        let entry = text(entry).replace(":-", "\0").replace(":?", "\u{1}");
        let (host, target) = entry.rsplit_once(':').unwrap_or(("", &entry));
        (host.into(), target.replace('\0', ":-").replace('\u{1}', ":?"))
    };
    let number = host.trim_end_matches('}').rsplit(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
    (target.trim_end_matches("/tcp").into(), number.parse().unwrap_or(0))
}

/// Names are written as JSON strings, which YAML reads as the same text.
fn block(section: &str, entries: Vec<(&str, Vec<String>)>) -> String {
    let entry = |(name, lines): &(&str, Vec<String>)| format!("  {}:\n    {}\n", json!(name), lines.join("\n    "));
    let body: String = entries.iter().filter(|(_, lines)| !lines.is_empty()).map(entry).collect();
    format!("{section}:{}\n{body}", if body.is_empty() { " {}" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_port_gives_its_target() {
        for (entry, target, usual) in [
            ("3000", "3000", 0),
            ("'8080:80'", "80", 8080),
            ("'[::1]:5433:5432/tcp'", "5432", 5433),
            ("'${PORT:-4000}:${INNER:-80}'", "${INNER:-80}", 4000),
            ("'53:53/udp'", "53/udp", 53),
            ("{target: 80, published: '8081'}", "80", 8081),
        ] {
            assert_eq!(published(&serde_yaml_ng::from_str(entry).unwrap()), (target.into(), usual));
        }
    }
}
