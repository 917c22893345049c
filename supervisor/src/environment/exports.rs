//! The variables by which a lane overrides what it cannot rewrite: tracked files, and the caller's environment.

use std::collections::{BTreeMap, BTreeSet};

use ccam_protocol::settings;
use ccam_state::{Address, Role};
use serde_json::json;

use super::address::blocked::{self, Reason};
use super::address::{self, Mention, Places, ServerUrl, Setting};
use super::file_kinds::{self, Mode};
use super::plan::Plan;
use super::servers::{self, ServerKey};
use super::site::{File, Whereabouts};
use super::{sources, variables};
use crate::profile::{Keys, Server, Variables, dotenv};

/// A shell or a loader acts on these, so no file of a repository may set them by way of us.
const NEVER_EXPORTED: [&str; 14] = [
    "PATH", "HOME", "SHELL", "ENV", "IFS", "PWD", "CDPATH", "FPATH", "ZDOTDIR", "PROMPT", "RPROMPT", "EDITOR",
    "VISUAL", "PAGER",
];
const NEVER_EXPORTED_PREFIXES: [&str; 13] =
    ["BASH", "PROMPT_", "PS0", "PS1", "PS2", "PS4", "LD_", "DYLD_", "GIT_", "CCAM_", "LANES_", "_", "HIST"];
/// The caller's variables that record where it was, and lead no program anywhere.
const NEVER_MOVED_PREFIXES: [&str; 7] = ["PWD", "OLDPWD", "_", "DIRENV_", "CCAM_", "BASH_FUNC_", settings::ROOT];

/// What the env files lead to exporting.
#[derive(Default)]
pub struct FromFiles {
    pub variables: Variables,
    /// What the `test` hook gets in their place.
    pub for_tests: Variables,
    /// Keys that differ between files in which we set them. Exporting one would override them all.
    pub left_to_files: BTreeSet<String>,
    /// Keys that a file sets to something that is no database.
    pub taken: BTreeSet<String>,
}

/// One file's value for a key.
struct Entry<'a> {
    file: &'a File,
    value: String,
    names_a_database: bool,
    /// The file has the value already, or is about to get it.
    is_in_file: bool,
}

impl Plan {
    pub fn moved(&self, settings: &[Setting], inherited: &[Setting], places: &Places) -> Vec<Setting> {
        address::rewrite(settings, inherited, places, &mut |mention| self.decide(mention))
    }

    /// The file's settings as they are to be. `forced` are the main databases' variables, where the profile names
    /// their servers. They replace any value that names no other database.
    pub(super) fn settings_for(&self, file: &File, forced: &Variables) -> (Vec<Setting>, BTreeSet<String>) {
        let (mut database_keys, mut extra_keys) = (BTreeSet::new(), BTreeSet::new());
        let places = &self.sources.places;
        let mut moved = address::rewrite(&file.content.settings, &file.inherited, places, &mut |mention| {
            if !self.role_of(&mention.address).is_main() && mention.login.is_some() {
                extra_keys.extend(mention.keys.iter().cloned());
            }
            if !sources::is_shared(mention, &places.shared) {
                database_keys.extend(mention.keys.iter().cloned());
            }
            self.decide(mention)
        });
        for (key, value) in
            moved.iter_mut().filter(|(key, _)| !extra_keys.contains(key) && !places.shared.contains(key))
        {
            // A name that belongs to a group has been moved with it, in a way that can be taken back.
            let is_moved_name = database_keys.contains(key) && !value.contains("://");
            if let Some(standard) = forced.get(key).filter(|_| !is_moved_name) {
                value.clone_from(standard);
                database_keys.insert(key.clone());
            }
        }
        (moved, database_keys)
    }

    pub(super) fn exports_for_files(&self, forced: &Variables, is_foreign: bool) -> FromFiles {
        let mut entries: BTreeMap<String, Vec<Entry>> = BTreeMap::new();
        for file in self.sources.files.iter().filter(|file| file.mode != Mode::Production) {
            let (moved, database_keys) = self.settings_for(file, forced);
            let written: Variables = file.content.settings.iter().cloned().collect();
            let is_env_file = file_kinds::is_env_file(&file.path);
            for (key, value) in Variables::from_iter(moved) {
                let names_a_database = database_keys.contains(&key);
                let is_in_file = written.get(&key) == Some(&value) && file.whereabouts == Whereabouts::InLane;
                let counts = match file.whereabouts {
                    Whereabouts::InLane => is_env_file || !key.contains(char::is_lowercase),
                    _ => names_a_database && !entries.contains_key(&key),
                };
                if counts && may_export(&key) {
                    entries.entry(key).or_default().push(Entry { file, value, names_a_database, is_in_file });
                }
            }
        }
        let mut exports = FromFiles::default();
        for (key, entries) in entries {
            let (first, names_a_database) = (&entries[0], entries.iter().any(|entry| entry.names_a_database));
            if !first.names_a_database {
                exports.taken.insert(key.clone());
            }
            if entries.iter().all(|entry| entry.is_in_file) {
                let differs = entries.iter().any(|entry| entry.value != first.value);
                if differs {
                    exports.left_to_files.insert(key.clone());
                }
                if differs || !names_a_database || first.file.mode == Mode::Test {
                    continue;
                }
            } else if first.file.mode == Mode::Test && first.file.whereabouts == Whereabouts::OnlyInSource {
                exports.for_tests.insert(key, first.value.clone());
                continue;
            }
            if is_foreign {
                // Nothing that someone else wrote goes into the user's shell.
                let nowhere = format!("ccam://{}", blocked::bare_host(Reason::Untrusted));
                exports.variables.extend(names_a_database.then_some((key, nowhere)));
                continue;
            }
            let for_tests = entries.iter().find(|entry| entry.file.mode == Mode::Test);
            exports.for_tests.extend(for_tests.map(|entry| (key.clone(), entry.value.clone())));
            exports.variables.insert(key, first.value.clone());
        }
        let fallbacks = &self.sources.config.fallbacks;
        for (written, (key, value)) in fallbacks.iter().zip(self.moved(fallbacks, &[], &self.sources.places)) {
            if written.1 != value && may_export(&key) && !exports.taken.contains(&key) && !is_foreign {
                exports.variables.entry(key).or_insert(value);
            }
        }
        exports
    }

    /// The name and the URL of the lane's main database of that kind, if it is to have one.
    pub(super) fn main_variables(&self, kind: ServerKey, keys: Option<&Keys>) -> Variables {
        let held = self.held(kind, &Role::Main(None));
        let is_chosen = keys.is_some_and(|keys| kind.value(keys).is_some());
        if held.is_none() && !is_chosen && !self.wanted.iter().any(|it| it.kind == kind && it.role.is_main()) {
            return Variables::new();
        }
        let mentions = self.named(kind).map(|it| &it.mention).filter(|it| self.role_of(&it.address).is_main());
        let mut logins = mentions.filter_map(|mention| mention.login.clone());
        let (name, url) = match held.filter(|held| held.is_ready) {
            Some(held) => {
                let is_on_its_server = |login: &ServerUrl| login.database().is_on_server_of(&held.address);
                let of_profile = servers::is_chosen(&held.place).then(|| servers::url_at(&held.place, &self.env).ok());
                let login = of_profile.flatten().or_else(|| logins.find(is_on_its_server));
                let login = login.or_else(|| servers::url_at(&held.place, &self.env).ok());
                let url = login.map(|url| url.with_engine(held.address.engine).with_database(&held.address.name));
                (held.address.name.clone(), url)
            }
            None => {
                let reason = if self.is_trusted || held.is_some() { Reason::NotReady } else { Reason::Untrusted };
                let url = logins.next().map(|url| url.moved_to(&blocked::block(&url.database(), reason).into()));
                (if kind == ServerKey::Redis { "-1" } else { blocked::NAME }.into(), url)
            }
        };
        let host = blocked::bare_host(if self.is_trusted { Reason::NotReady } else { Reason::Untrusted });
        let nowhere = Address { engine: kind.usual_engine(), host, port: None, name: name.clone() };
        let url = url.unwrap_or_else(|| ServerUrl::of(&nowhere, None, None)).reveal();
        kind.variables().map(String::from).into_iter().zip([name, url]).collect()
    }

    /// The caller's variables that hold an address, moved. `blocked` is told of each that cannot connect.
    pub(super) fn moved_for_caller(
        &self,
        keys: Option<&Keys>,
        places: &Places,
        blocked: &mut dyn FnMut(&Mention, Reason),
    ) -> Variables {
        let names_a_server = |name: &str| {
            let is_it = |kind: &ServerKey| matches!(keys.and_then(|keys| kind.value(keys)), Some(Server::Variable(it)) if it == name);
            self.is_trusted && ServerKey::BOTH.iter().any(is_it)
        };
        let is_exempt = |name: &str| {
            NEVER_MOVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                || variables::NAMES.contains(&name)
                || names_a_server(name)
        };
        let texts = self.env.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)));
        let settings: Vec<Setting> =
            texts.filter(|(name, _)| !is_exempt(name)).map(|(name, value)| (name.into(), value.into())).collect();
        // The caller may have only a part of a group, and leave the rest to the project's files.
        let files = self.sources.files.iter().rev().filter(|file| file.mode == Mode::Development);
        let inherited: Vec<_> = files.flat_map(|file| file.content.settings.clone()).collect();
        let moved = address::rewrite(&settings, &inherited, places, &mut |mention| {
            if let Err(reason) = self.verdict(mention) {
                blocked(mention, reason);
            }
            self.decide(mention)
        });
        moved.into_iter().enumerate().filter(|(index, it)| settings.get(*index) != Some(it)).map(|(_, it)| it).collect()
    }

    /// For the modules that wrap the config of Rails, Mix and Django: what to change in a database of each name.
    pub(super) fn database_map(&self) -> String {
        let mut map = serde_json::Map::new();
        let mut note = |mention: &Mention, target: &address::Target| {
            let (original, own) = (self.original(&mention.address), &target.address);
            let mut change = json!({ "name": own.name });
            if (&own.host, own.port) != (&original.host, original.port) {
                change["host"] = json!(own.host);
                change["port"] = json!(own.effective_port());
            }
            if let Some(login) = &target.login {
                change["user"] = json!(login.user());
                change["password"] = json!(login.password());
            }
            let prefix = if ServerKey::of(own.engine) == Some(ServerKey::Redis) { "redis:" } else { "" };
            map.entry(format!("{prefix}{}", original.name)).or_insert(change);
        };
        for (_, settings) in &self.sources.config.databases {
            // Without the places, those that the lane's own stack serves are listed too.
            for mention in address::mentions(settings, &[], &Places::default()) {
                let of_stack = self.sources.places.database_of_the_stack(&mention.address);
                note(&mention, &of_stack.map_or_else(|| self.decide(&mention), Into::into));
            }
        }
        for named in self.sources.named.iter().filter(|named| named.mode != Mode::Production) {
            note(&named.mention, &self.decide(&named.mention));
        }
        // A name that the config works out in code is known only from `SHARED`.
        for name in self.sources.places.shared.iter().filter(|word| word.contains(char::is_lowercase)) {
            map.entry(name).or_insert(json!({ "name": name }));
        }
        serde_json::Value::Object(map).to_string()
    }
}

fn may_export(key: &str) -> bool {
    dotenv::is_key(key)
        && !NEVER_EXPORTED.iter().any(|name| name.eq_ignore_ascii_case(key))
        && !NEVER_EXPORTED_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
        && !variables::NAMES.contains(&key)
}
