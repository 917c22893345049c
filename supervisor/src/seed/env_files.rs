//! Keeps the lane's own values in its env files: those of `ENV_FILES`, and the `.env*` files that were copied in.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::failure::{Context, Result};
use crate::files;
use crate::git::{Git, paths};
use crate::profile::variables::Variables;
use crate::profile::{dotenv, edit};

const MAX_BYTES: u64 = 1 << 20;

pub struct EnvFiles<'a> {
    pub source: &'a Path,
    pub top: &'a Path,
    /// Seeded if missing, and given every key of `lane.env`.
    pub declared: &'a [PathBuf],
    /// Only the keys that they already have are set.
    pub copied: &'a [PathBuf],
}

pub fn is_editable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_BYTES)
}

impl EnvFiles<'_> {
    fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.declared.iter().chain(self.copied.iter().filter(|path| !self.declared.contains(path)))
    }

    /// Git is asked only about a file that must change. Returns a warning for each that may not be written.
    /// A key is left as it is where its value `still_works`.
    pub fn sync(
        &self,
        git: impl Fn() -> Result<Git>,
        own: &Variables,
        data: &Variables,
        still_works: impl Fn(&str, &str) -> bool,
    ) -> Result<Vec<String>> {
        let values: Variables = own.iter().chain(data).map(|(key, value)| (key.clone(), value.clone())).collect();
        let mut warnings = Vec::new();
        for path in self.all() {
            let (full, is_declared) = (self.top.join(path), self.declared.contains(path));
            let exists = files::lstat(&full)?.is_some();
            let origin = if exists { Some(full.clone()) } else { self.seed_for(path).filter(|_| is_declared) };
            let mut refuse = |reason: &str| warnings.push(format!("{} was left alone, since {reason}", path.display()));
            if origin.as_ref().is_some_and(|origin| !is_editable(origin)) || full.is_symlink() {
                refuse("it is not a plain file of at most 1 MiB");
                continue;
            }
            let before =
                origin.as_ref().map(|origin| fs::read(origin).at("read", origin)).transpose()?.unwrap_or_default();
            let present: Vec<_> = dotenv::parse_env_file(&edit::as_text(&before)).into_iter().flatten().collect();
            let mut values = values.clone();
            values.retain(|key, _| {
                let mut lines = present.iter().filter(|found| found.key == *key).peekable();
                lines.peek().is_none() || !lines.all(|found| still_works(key, &found.value))
            });
            let after =
                edit::set(&before, &values, &if is_declared { own.keys().cloned().collect() } else { BTreeSet::new() });
            if after == before && (exists || origin.is_none()) {
                continue;
            }
            let git = git()?.at(self.top);
            if !super::make_way(self.top, path)? {
                refuse("a link lies on the way to it");
            } else if paths::is_tracked(&git, path)? {
                refuse("git tracks it");
            } else if !paths::is_ignored(&git, path)? {
                refuse("git does not ignore it; add it to .gitignore");
            } else {
                files::write_private(&full, &after)?;
            }
        }
        Ok(warnings)
    }

    fn seed_for(&self, path: &Path) -> Option<PathBuf> {
        // An example comes from the repository, where a link could point at any of the user's files.
        let examples = [self.source, self.top].map(|top| top.join(path).with_added_extension("example"));
        let examples = examples.into_iter().filter(|example| example.canonicalize().is_ok_and(|real| real == *example));
        std::iter::once(self.source.join(path)).chain(examples).find(|origin| origin.exists())
    }

    /// A file and key that still lead to a database other than the lane's `own`, as Prisma's `DIRECT_URL` would.
    pub fn foreign_database(&self, own: &str) -> Option<String> {
        let is_a_name = |key: &str| {
            ["DB_NAME", "_DB", "DATABASE", "DATABASE_NAME", "DBNAME"].iter().any(|end| key.ends_with(end))
                && !key.contains("REDIS")
        };
        self.all().find_map(|path| {
            let file = self.top.join(path);
            let content = if is_editable(&file) { fs::read(file).unwrap_or_default() } else { Vec::new() };
            let text = edit::as_text(&content).replace("\r\n", "\n");
            let lines: Vec<_> = text.split(['\n', '\r']).collect();
            let leads_elsewhere = |found: &dotenv::Assignment| match database_in(&found.value) {
                Some(name) => name != own,
                None => is_a_name(&found.key) && found.value != own && found.value.starts_with(char::is_alphabetic),
            };
            let place = dotenv::parse_env_file(&text).into_iter().find_map(|line| match line {
                Ok(found) => leads_elsewhere(&found).then_some(found.key),
                // Another parser may make sense of it.
                Err((line, _)) => lines.get(line - 1).is_some_and(|it| has_url(it)).then(|| format!("line {line}")),
            });
            place.map(|place| format!("{place} in {}", path.display()))
        })
    }
}

fn has_url(line: &str) -> bool {
    line.to_ascii_lowercase()
        .split_whitespace()
        .any(|word| word.split_once("postg").is_some_and(|it| it.1.contains("://")))
}

/// The database that a PostgreSQL URL names. One that is built from `${DB_NAME}` names the lane's.
fn database_in(value: &str) -> Option<&str> {
    let (scheme, rest) = value.split_once("://")?;
    let address = rest.split('?').next()?;
    let name = address.rsplit_once('@').map_or(address, |(_, host)| host).split_once('/').map_or("", |(_, name)| name);
    (scheme.contains("postg") && !["${DB_NAME}", "$DB_NAME"].contains(&name)).then_some(name)
}
