//! A profile in the making, and the text of its files.

use std::collections::{BTreeMap, BTreeSet};

use ccam_protocol::{Hook, Inference, Notice};

use super::project::join;
use crate::profile::port_variable;

const HOOK_HEAD: &str = "#!/usr/bin/env bash\nset -euo pipefail\n";
const INSTALL_INPUTS: (&str, &str) = ("INSTALL_INPUTS", "What install.sh made is reused until one of these changes.");
const MIGRATE_INPUTS: (&str, &str) = ("MIGRATE_INPUTS", "A migrated database is copied until one of these changes.");
const SKELETON: [(&str, &str); 3] = [
    ("profile.env", include_str!("files/skeleton/profile.env")),
    ("install.sh", include_str!("files/skeleton/install.sh")),
    ("boot.sh", include_str!("files/skeleton/boot.sh")),
];

#[derive(Default)]
pub struct Draft {
    pub inferred: Vec<Inference>,
    pub notices: Vec<Notice>,
    ports: Vec<(String, u16)>,
    /// Paragraphs of `profile.env`, after the ports.
    keys: Vec<String>,
    files: BTreeMap<String, String>,
    steps: BTreeSet<[String; 3]>,
    /// The folder that each hook has reached.
    folders: BTreeMap<String, String>,
    /// The ports of the databases that each lane runs in containers.
    pub container_ports: Vec<u16>,
    /// For each of the two keys, the globs; or `None`, once a step reads files that we cannot name.
    inputs: BTreeMap<&'static str, Option<Vec<String>>>,
    loads_env_file: bool,
    /// The project has a `.env`, or lanes will.
    pub has_env_file: bool,
}

/// One shell word that stands for exactly this text.
pub fn quote(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// The lane's port of that name, as a shell word.
pub fn port_word(name: &str) -> String {
    format!("\"${}\"", port_variable(name))
}

impl Draft {
    pub fn infer(&mut self, fact: impl Into<String>, from: &str) {
        let inference = Inference { fact: fact.into(), from: from.into() };
        if !self.inferred.contains(&inference) {
            self.inferred.push(inference);
        }
    }

    pub fn warn(&mut self, message: String) {
        self.tell(Notice { warning: true, message });
    }

    pub fn note(&mut self, message: String) {
        self.tell(Notice { warning: false, message });
    }

    fn tell(&mut self, notice: Notice) {
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    /// Declares a port with exactly that base, so that the addresses which name it follow.
    pub fn side_port(&mut self, wanted: &str, base: u16) -> String {
        let name = self.port(wanted, base);
        self.ports.last_mut().into_iter().for_each(|port| port.1 = base);
        name
    }

    /// For programs that expect `.env` to have been loaded, as foreman does.
    pub fn load_env_file(&mut self) {
        self.loads_env_file = true;
    }

    pub fn has(&self, hook: Hook) -> bool {
        self.files.contains_key(&format!("{hook}.sh"))
    }

    /// Puts lines at the start of a hook, if there is one.
    pub fn begin(&mut self, hook: Hook, lines: &str) {
        if let Some(text) = self.files.get_mut(&format!("{hook}.sh")) {
            text.insert_str(HOOK_HEAD.len(), &format!("\n{lines}\n"));
        }
    }

    /// Declares a port named after `wanted`, and returns its name. Bases keep apart, so that slots do not collide.
    pub fn port(&mut self, wanted: &str, usual: u16) -> String {
        let mut name = wanted.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            name.insert(0, 'p');
        }
        let stem = name.clone();
        for number in 2.. {
            if self.ports.iter().all(|(taken, _)| *taken != name) {
                break;
            }
            name = format!("{stem}_{number}");
        }
        let usual = if (1024..=30000).contains(&usual) { usual } else { 8000 };
        let is_free = |base: &u16| self.ports.iter().all(|(_, taken)| taken.abs_diff(*base) >= 100);
        self.ports.push((name.clone(), (usual..=64000).step_by(1000).find(is_free).unwrap_or(usual)));
        name
    }

    pub fn keys(&mut self, paragraph: impl Into<String>) {
        let paragraph = paragraph.into();
        if !self.keys.contains(&paragraph) {
            self.keys.push(paragraph);
        }
    }

    pub fn file(&mut self, name: &str, text: impl Into<String>) {
        self.files.insert(name.into(), text.into());
    }

    pub fn variable(&mut self, line: &str) {
        let head = || "# Given to hooks, services and `ccamctl run`, and set in each of ENV_FILES.\n".into();
        let text = self.files.entry("lane.env".into()).or_insert_with(head);
        if !text.lines().any(|known| known == line) {
            *text += &format!("{line}\n");
        }
    }

    /// Adds lines that run in `folder`, unless the hook has them already.
    pub fn step(&mut self, hook: Hook, folder: &str, lines: &str) {
        self.step_reading(hook, folder, lines, None);
    }

    /// The same for lines that depend only on these globs, which are relative to `folder`.
    pub fn step_reading(&mut self, hook: Hook, folder: &str, lines: &str, globs: Option<String>) {
        if !self.steps.insert([hook.to_string(), folder.into(), lines.into()]) {
            return;
        }
        self.note_inputs(hook, folder, globs);
        let text = self.files.entry(format!("{hook}.sh")).or_insert_with(|| HOOK_HEAD.into());
        let reached = self.folders.insert(hook.to_string(), folder.into()).unwrap_or_default();
        let way = match folder {
            _ if folder == reached => String::new(),
            "" => "cd \"$LANE_DIR\"\n".into(),
            _ => format!("cd \"$LANE_DIR\"/{}\n", quote(folder)),
        };
        *text += &format!("\n{way}{}\n", lines.trim_end());
    }

    fn note_inputs(&mut self, hook: Hook, folder: &str, globs: Option<String>) {
        let key = match hook {
            Hook::Install => INSTALL_INPUTS.0,
            Hook::Migrate | Hook::Seed => MIGRATE_INPUTS.0,
            _ => return,
        };
        let known = self.inputs.entry(key).or_insert(Some(Vec::new()));
        let is_plain = folder.is_empty() || quote(folder) == folder;
        let (Some(list), Some(globs)) = (known.as_mut(), globs.filter(|_| is_plain)) else { return *known = None };
        for glob in globs.split_whitespace().map(|glob| join(folder, glob)) {
            list.extend((!list.contains(&glob)).then_some(glob));
        }
    }

    /// Nothing was recognised.
    pub fn is_skeleton(&self) -> bool {
        ![Hook::Boot, Hook::Install, Hook::Test].into_iter().any(|hook| self.has(hook))
    }

    pub fn files(&self) -> BTreeMap<String, String> {
        let mut files = self.files.clone();
        if self.is_skeleton() {
            files.extend(SKELETON.map(|(name, text)| (name.into(), text.into())));
        } else if self.ports.is_empty() {
            files.insert("profile.env".into(), "# Lanes of this project have no ports.\n".into());
        } else {
            let names: Vec<_> = self.ports.iter().map(|(name, _)| name.as_str()).collect();
            let bases: String = self.ports.iter().map(|(name, base)| format!("PORT_BASE_{name}={base}\n")).collect();
            let ports =
                format!("# Each port is its base plus the lane's slot.\nPORTS=\"{}\"\n{bases}", names.join(" "));
            files.insert("profile.env".into(), ports);
        }
        let settings = files.entry("profile.env".into()).or_default();
        self.keys.iter().for_each(|paragraph| *settings += &format!("\n{paragraph}\n"));
        for (key, comment) in [INSTALL_INPUTS, MIGRATE_INPUTS] {
            if let Some(Some(globs)) = self.inputs.get(key) {
                *settings += &format!("\n# {comment}\n{key}=\"{}\"\n", globs.join(" "));
            }
        }
        if self.loads_env_file && self.has_env_file {
            *settings += "\n# The app expects these settings in its environment.\nLOAD_ENV_FILES=.env\n";
        }
        files
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..Default::default() })]

        #[test]
        fn bash_reads_a_quoted_word_as_its_text(text in "[a '\"$`\\\\\n!*~#;(é=-]{0,12}") {
            let script = format!("printf '[%s]' {}", quote(&text));
            let printed = std::process::Command::new("bash").args(["-c", &script]).output().unwrap().stdout;
            prop_assert_eq!(String::from_utf8(printed).unwrap(), format!("[{text}]"));
        }
    }

    #[test]
    fn ports_get_distinct_names_and_bases_whatever_was_asked() {
        let mut draft = Draft::default();
        let names = [("my.db", 5432), ("MY-DB", 5433), ("2fa", 80)].map(|(name, usual)| draft.port(name, usual));
        assert_eq!(names, ["my_db", "my_db_2", "p2fa"]);
        assert_eq!(draft.ports.iter().map(|port| port.1).collect::<Vec<_>>(), [5432, 6433, 8000]);
    }
}
