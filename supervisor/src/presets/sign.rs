//! A sign: something about a folder's files that tells which stack it has. `stacks.toml` gives the notation.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::project::{Project, join};

#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Sign {
    is_negated: bool,
    paths: Vec<String>,
    content: Option<String>,
    /// Most signs are never tried, so none is compiled before it is.
    compiled: OnceLock<Regex>,
}

/// The file in which a sign was seen.
#[derive(Clone, Default)]
pub struct Found {
    /// From the project's top.
    pub file: String,
    /// The first group of the sign's pattern.
    pub captured: String,
}

impl From<String> for Sign {
    fn from(written: String) -> Self {
        let positive = written.trim_start_matches('!');
        let (paths, content) =
            positive.split_once(" ~ ").map_or((positive, None), |(paths, it)| (paths, Some(it.into())));
        let paths = paths.split('|').map(Into::into).collect();
        Self { is_negated: written.starts_with('!'), paths, content, compiled: OnceLock::new() }
    }
}

impl Sign {
    pub(super) fn pattern(&self) -> Option<&Regex> {
        let compile = |content| RegexBuilder::new(content).unicode(false).build().expect("a valid pattern");
        self.content.as_deref().map(|content| self.compiled.get_or_init(|| compile(content)))
    }

    pub fn find(&self, project: &Project, folder: &str) -> Option<Found> {
        let mut files = self.paths.iter().flat_map(|path| match path.strip_prefix("**") {
            Some(ending) => project.sources(folder, &[ending]),
            None => Vec::from_iter(Some(join(folder, path)).filter(|file| project.has(file))),
        });
        let found = files.find_map(|file| {
            let Some(pattern) = self.pattern() else { return Some(Found { file, captured: String::new() }) };
            let text = project.text(&file);
            let captured = pattern.captures(text.as_bytes())?.get(1).map_or(&[][..], |group| group.as_bytes());
            let captured = String::from_utf8_lossy(captured).into();
            Some(Found { file, captured })
        });
        if self.is_negated { found.is_none().then(Found::default) } else { found }
    }
}

/// If all hold, what the first one found.
pub fn all(signs: &[Sign], project: &Project, folder: &str) -> Option<Found> {
    let found: Option<Vec<Found>> = signs.iter().map(|sign| sign.find(project, folder)).collect();
    Some(found?.into_iter().next().unwrap_or_default())
}
