//! A project's Compose file, with its override.

use std::collections::{BTreeMap, BTreeSet};

use serde_yaml_ng::Value;

use crate::environment::file_kinds::COMPOSE_FILES;
use crate::presets::draft::Draft;
use crate::presets::project::Project;
use crate::profile::pattern;

const SUPPORTING_IMAGES: &str = r"postg|pgvector|timescale|mysql|mariadb|redis|valkey|mongo|memcached|rabbitmq|kafka|zookeeper|elastic|opensearch|meilisearch|minio|mail|adminer|pgadmin|clickhouse|localstack";

pub struct Compose {
    pub file: String,
    /// In the order in which they are laid over each other.
    pub(super) documents: Vec<(String, Value)>,
}

pub fn find(project: &Project, draft: &mut Draft) -> Option<Compose> {
    let file = project.first_of("", &COMPOSE_FILES)?;
    let usual = project.first_of("", &COMPOSE_FILES[4..]);
    let overrides: Vec<_> = COMPOSE_FILES[4..].iter().map(|name| name.replace(".y", ".override.y")).collect();
    let mut names = vec![file.clone()];
    if usual.as_ref() == Some(&file) {
        names.extend(project.first_of("", &Vec::from_iter(overrides.iter().map(String::as_str))));
    }
    let mut read = |name: &String| {
        let document = serde_yaml_ng::from_str(&project.text(name))
            .and_then(|mut document: Value| document.apply_merge().map(|()| document))
            .inspect_err(|cause| draft.warn(format!("{name} is left out, as it is not valid YAML: {cause}")));
        Some((name.clone(), document.ok()?))
    };
    let mut compose = Compose { documents: names.iter().map(&mut read).collect::<Option<_>>()?, file };
    // A file for development that cannot stand alone is meant to be laid over the usual one.
    if compose.section("services").values().any(|parts| !has(parts, "image") && !has(parts, "build"))
        && let Some(usual) = usual.filter(|usual| *usual != compose.file)
    {
        compose.documents.insert(0, read(&usual)?);
    }
    Some(compose)
}

/// Whether it is a database or the like, and not the project's app.
pub fn is_supporting(parts: &[&Value]) -> bool {
    let image = parts.iter().find_map(|part| part["image"].as_str()).unwrap_or_default();
    !has(parts, "build") && pattern(SUPPORTING_IMAGES).is_match(image.split(':').next().unwrap_or_default())
}

impl Compose {
    /// Each entry of a section, with its definition in each file.
    pub(super) fn section(&self, name: &str) -> BTreeMap<&str, Vec<&Value>> {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        for (key, value) in self.documents.iter().filter_map(|(_, document)| document[name].as_mapping()).flatten() {
            entries.entry(key.as_str().unwrap_or_default()).or_default().push(value);
        }
        entries
    }

    pub fn serves_an_app(&self) -> bool {
        self.section("services").values().any(|parts| !is_supporting(parts) && has(parts, "ports"))
    }

    /// How many different folders it builds.
    pub fn apps_built(&self) -> usize {
        let builds =
            self.section("services").into_values().flatten().map(|part| &part["build"]).filter(|it| !it.is_null());
        builds.map(|it| it.as_str().or(it["context"].as_str()).unwrap_or(".")).collect::<BTreeSet<_>>().len()
    }

    pub fn mounts_the_source(&self) -> bool {
        let is_folder_of_project = |source: &str| {
            let source = source.split(':').next().unwrap_or_default();
            let is_file = source.rsplit('/').next().is_some_and(|name| name.trim_start_matches('.').contains('.'));
            [".", "$PWD", "${PWD"].iter().any(|start| source.starts_with(start)) && !source.contains("data") && !is_file
        };
        let mounts = |parts: &Vec<&Value>| {
            list(parts, "volumes").filter_map(|it| it.as_str().or(it["source"].as_str())).any(is_folder_of_project)
        };
        self.serves_an_app() && self.section("services").values().any(|parts| !is_supporting(parts) && mounts(parts))
    }

    /// The service that builds the image which this one names, be it this one.
    pub(super) fn builder_of(&self, parts: &[&Value]) -> Option<&str> {
        let image = |parts: &[&Value]| {
            Some(parts.iter().rev().find_map(|it| it["image"].as_str())?.trim_end_matches(":latest").to_owned())
        };
        let wanted = image(parts)?;
        let mut services = self.section("services").into_iter();
        services.find(|(_, other)| has(other, "build") && image(other).as_ref() == Some(&wanted)).map(|(name, _)| name)
    }

    pub(super) fn includes_others(&self) -> bool {
        self.documents.iter().any(|(_, document)| !document["include"].is_null())
    }

    /// How often the files have that text.
    pub(super) fn mentions(&self, text: &str) -> usize {
        let texts = self.documents.iter().filter_map(|(_, document)| serde_yaml_ng::to_string(document).ok());
        texts.map(|written| written.matches(text).count()).sum()
    }
}

pub fn has(parts: &[&Value], key: &str) -> bool {
    parts.iter().any(|part| !part[key].is_null())
}

pub fn list<'a>(parts: &'a [&Value], key: &'a str) -> impl Iterator<Item = &'a Value> {
    parts.iter().filter_map(move |part| part[key].as_sequence()).flatten()
}

/// The container's side of a `ports` entry, and the host's number if it has one.
pub fn published(entry: &Value) -> (String, u16) {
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
