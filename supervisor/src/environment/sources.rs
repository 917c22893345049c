//! All that a project says of its addresses: its env files, the config that we can read, and its profile.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ccam_protocol::Hook;

use super::address::{self, Mention, Places, Setting, blocked, has_word};
use super::catalog::{self, Paths};
use super::env_file::{self, EnvFile, is_editable};
use super::file_kinds::{self, Mode, is_env_file, text_of};
use super::site::{File, Site, Whereabouts};
use super::{fallbacks, frameworks};
use crate::failure::{Context, Result};
use crate::profile::{EXAMPLE_ENDINGS, pattern};

/// What an app loads unasked. Those that only the source checkout has still say which databases the project uses.
const USUAL_NAMES: [&str; 6] =
    [".env", ".env.local", ".env.development", ".env.development.local", ".env.test", ".env.test.local"];

const MAX_FILES: usize = 200;

/// A mention of a database, and where it is.
pub struct Named {
    pub file: String,
    pub mode: Mode,
    pub mention: Mention,
}

impl Named {
    /// Such as `DATABASE_URL in .env`.
    pub fn label(&self) -> String {
        format!("{} in {}", self.mention.keys[0], self.file)
    }

    pub fn is_shared(&self, shared: &[String]) -> bool {
        is_shared(&self.mention, shared)
    }
}

pub fn is_shared(mention: &Mention, shared: &[String]) -> bool {
    shared.iter().any(|word| mention.keys.contains(word) || *word == mention.address.name)
}

pub struct Sources {
    /// Where two have one key, the first wins.
    pub files: Vec<File>,
    pub tracked: Paths,
    pub config: frameworks::Config,
    pub places: Places,
    /// The likeliest main database comes first.
    pub named: Vec<Named>,
}

impl Sources {
    pub fn read(site: &Site, mut places: Places) -> Result<Self> {
        let tracked = site.git.map(|git| catalog::settings(git, site.source)).transpose()?.unwrap_or_default();
        let mut files: Vec<File> = Vec::new();
        let mut found = locate(site, &tracked);
        // A file may refer to the keys of those that it is laid over, so these are read first.
        found.sort_by_key(|(path, ..)| (path.iter().count(), path.as_os_str().len()));
        for (path, whereabouts, full) in found.into_iter().take(MAX_FILES) {
            let is_below = |file: &&File| {
                file.mode == Mode::Development && file.path.parent().is_some_and(|folder| path.starts_with(folder))
            };
            let inherited: Vec<_> = files.iter().filter(is_below).flat_map(|it| it.content.settings.clone()).collect();
            let bytes = full.map(|full| std::fs::read(&full).at("read", &full)).transpose();
            // An app that runs as this user could not read it either.
            let Ok(bytes) = bytes.map(Option::unwrap_or_default) else { continue };
            let content = parse(site, &path, bytes, &inherited);
            files.push(File { mode: Mode::of(&path.to_string_lossy()), path, whereabouts, content, inherited });
        }
        files.sort_by_key(|file| {
            let name = file.path.file_name().unwrap_or_default().to_string_lossy();
            let is_loaded = USUAL_NAMES.contains(&&*name);
            let rank = (!is_loaded, file.path.iter().count(), !name.ends_with(".local"), Reverse(name.len()));
            (file.mode, file.whereabouts == Whereabouts::OnlyInSource, rank)
        });
        for index in 0..files.len() {
            let is_set = |name: &str| files.iter().flat_map(|it| &it.content.settings).any(|(key, _)| key == name);
            let File { path, mode, content, inherited, .. } = &files[index];
            if *mode != Mode::Development || !is_env_file(path) || content.is_utf16() {
                continue;
            }
            let names = fallbacks::left_to_code(site, &content.settings, &is_set)?;
            if !names.is_empty() {
                let completed = env_file::set(&content.bytes, &names, &names.keys().cloned().collect());
                files[index].content = parse(site, path, completed, inherited);
            }
        }

        let config = frameworks::Config::read(site, &tracked, &files);
        places.shared = site.profile.map(|profile| profile.keys.shared.clone()).unwrap_or_default();
        places.containers = containers(site.top);
        let boot = site.profile.filter(|_| !places.containers.is_empty()).and_then(|it| it.script(Hook::Boot));
        places.runs_compose = boot.is_some_and(|boot| text_of(&boot).contains("compose"));

        let mut named = Vec::new();
        let mut note = |file: String, mode: Mode, settings: &[Setting], inherited: &[Setting]| {
            for mention in address::mentions(settings, inherited, &places) {
                let mode = mode.max(Mode::of(&mention.keys[0]).min(Mode::Test));
                named.push(Named { file: file.clone(), mode, mention });
            }
        };
        note("the profile".into(), Mode::Development, site.from_profile, &[]);
        for file in &files {
            note(file.path.display().to_string(), file.mode, &file.content.settings, &file.inherited);
        }
        for (path, settings) in &config.databases {
            note(path.display().to_string(), Mode::Development, settings, &[]);
        }
        named.sort_by_key(|it| {
            let key = it.mention.keys[0].as_str();
            (it.mode, has_word(key, &["SHADOW"]), !["DATABASE_URL", "REDIS_URL"].contains(&key))
        });
        Ok(Self { files, tracked, config, places, named })
    }
}

/// Each file, and where its content is. One of `ENV_FILES` may have none.
fn locate(site: &Site, tracked: &Paths) -> Vec<(PathBuf, Whereabouts, Option<PathBuf>)> {
    let declared = site.profile.map_or(&[][..], |profile| &profile.keys.env_files);
    let mut paths: BTreeSet<PathBuf> = tracked.iter().filter(|path| is_env_file(path)).cloned().collect();
    paths.extend(site.known.iter().filter(|path| !file_kinds::is_config(path)).chain(declared).cloned());
    let mut folders: BTreeSet<PathBuf> = paths.iter().filter_map(|path| Some(path.parent()?.into())).collect();
    folders.insert(PathBuf::new());
    for folder in folders.iter().take(MAX_FILES) {
        let entries = site.top.join(folder).read_dir().into_iter().flatten().flatten();
        paths.extend(entries.map(|entry| folder.join(entry.file_name())).filter(|path| is_env_file(path)));
        paths.extend(site.profile.iter().flat_map(|_| USUAL_NAMES.map(|name| folder.join(name))));
    }
    let place = |path: PathBuf| {
        let (own, theirs) = (site.top.join(&path), site.source.join(&path));
        let (whereabouts, full) = if own.symlink_metadata().is_ok() {
            (Whereabouts::InLane, Some(own))
        } else if declared.contains(&path) {
            (Whereabouts::ToSeed, seed_for(site, &path))
        } else if USUAL_NAMES.iter().any(|name| path.ends_with(name)) && site.profile.is_some() {
            (Whereabouts::OnlyInSource, Some(theirs))
        } else {
            return None;
        };
        full.as_deref().is_none_or(is_editable).then_some((path, whereabouts, full))
    };
    paths.into_iter().filter_map(place).collect()
}

fn seed_for(site: &Site, path: &Path) -> Option<PathBuf> {
    // An example comes from the repository, where a link could point at any of the user's files.
    let examples =
        [site.source, site.top].map(|top| EXAMPLE_ENDINGS.map(|end| top.join(path).with_added_extension(end)));
    let examples =
        examples.into_iter().flatten().filter(|example| example.canonicalize().is_ok_and(|real| real == *example));
    std::iter::once(site.source.join(path)).chain(examples).find(|origin| origin.exists())
}

fn parse(site: &Site, path: &Path, bytes: Vec<u8>, inherited: &[Setting]) -> EnvFile {
    let lookup = |name: &str, referring: &str| {
        let from_files = inherited.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.clone());
        // A URL may take its password from the caller. Elsewhere, `$PWD` and `$PATH` are not the caller's to say.
        let from_caller = site.env.get(OsStr::new(name)).filter(|_| referring.contains("://") && name != "PWD");
        from_files.or(from_caller.map(|value| value.to_string_lossy().into()))
    };
    let file = EnvFile::parse(bytes, &lookup);
    // Nothing of a malformed URL was kept, so the value that the user has mended is taken from the source.
    let nowhere = blocked::bare_host(blocked::Reason::Malformed);
    if !file.settings.iter().any(|(_, value)| value.contains(&nowhere)) || !is_editable(&site.source.join(path)) {
        return file;
    }
    let theirs = EnvFile::parse(std::fs::read(site.source.join(path)).unwrap_or_default(), &lookup).settings;
    let mended = |setting: &Setting| {
        theirs.iter().rfind(|(key, _)| *key == setting.0 && setting.1.contains(&nowhere)).unwrap_or(setting).clone()
    };
    EnvFile::parse(file.with(&file.settings.iter().map(mended).collect::<Vec<_>>()), &lookup)
}

fn containers(top: &Path) -> Vec<String> {
    let text: String = file_kinds::COMPOSE_FILES.iter().map(|name| text_of(&top.join(name)) + "\n").collect();
    if text.trim().is_empty() {
        return Vec::new();
    }
    let names = pattern(r"(?m)^[ \t]{1,4}([\w-]+):[ \t]*\r?$");
    names.captures_iter(&text).map(|found| found[1].to_owned()).collect()
}
