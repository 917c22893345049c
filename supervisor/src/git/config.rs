//! A repository's configuration, read once for an operation.

use std::ffi::OsStr;
use std::path::PathBuf;

use ccam_protocol::Environment;

use super::{Git, fields};
use crate::failure::Result;

/// Names as git prints them: the section and the key in lower case.
#[derive(Clone, Default)]
pub struct Config(Vec<(String, String)>);

impl Config {
    pub fn read(git: &Git) -> Result<Self> {
        let listing = git.run(["config", "--list", "-z"]).bytes()?;
        let entry = |field: &[u8]| {
            let text = String::from_utf8_lossy(field);
            let (name, value) = text.split_once('\n').unwrap_or((&text, "true"));
            (name.into(), value.into())
        };
        Ok(Self(fields(&listing).map(entry).collect()))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The user's own `attributes` or `ignore` file.
    pub fn user_file(&self, name: &str, env: &Environment) -> PathBuf {
        let variable = |name: &str| env.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = variable("HOME").unwrap_or_default();
        match self.get(if name == "ignore" { "core.excludesfile" } else { "core.attributesfile" }) {
            Some(path) => path.strip_prefix("~/").map_or(path.into(), |rest| home.join(rest)),
            None => variable("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("git").join(name),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rev().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| ["true", "yes", "on", "1"].iter().any(|yes| value.eq_ignore_ascii_case(yes)))
    }

    /// Each subsection of `section` that sets `key`, with the value.
    pub fn each<'a>(&'a self, section: &'a str, key: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter_map(move |(name, value)| {
            let subsection = name.strip_prefix(section)?.strip_prefix('.')?.strip_suffix(key)?.strip_suffix('.')?;
            Some((subsection, value.as_str()))
        })
    }

    pub fn has_remote(&self) -> bool {
        self.each("remote", "url").next().is_some()
    }

    /// A branch's upstream, description and the like.
    pub fn of_branch(&self, branch: &str) -> Vec<(String, String)> {
        let prefix = format!("branch.{branch}.");
        let key = |name: &str| name.strip_prefix(&prefix).filter(|key| !key.contains('.')).map(String::from);
        self.0.iter().filter_map(|(name, value)| Some((key(name)?, value.clone()))).collect()
    }
}
