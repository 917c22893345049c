//! The project as a lane will see it. Paths are relative to its top, which is `""`.

use std::path::Path;

use crate::environment::Plan;
use crate::git::{Git, paths};
use crate::profile::{dotenv, read_text};

const NOT_SOURCE: [&str; 12] = [
    "node_modules",
    "venv",
    "site-packages",
    "vendor",
    "dist",
    "build",
    "target",
    "docs",
    "examples",
    "test",
    "tests",
    "e2e",
];
const SOURCE_DEPTH: usize = 4;
const MAX_SOURCES: usize = 2000;

pub struct Project<'a> {
    pub top: &'a Path,
    /// Absent outside a repository.
    pub git: Option<&'a Git>,
    /// The addresses in its env files.
    pub plan: &'a Plan,
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

impl Project<'_> {
    /// An ignored file does not count: no lane would have it.
    pub fn has(&self, file: &str) -> bool {
        self.top.join(file).is_file() && !self.ignores(file)
    }

    pub fn first_of(&self, folder: &str, names: &[&str]) -> Option<String> {
        names.iter().map(|name| join(folder, name)).find(|file| self.has(file))
    }

    /// Never true of a tracked file.
    pub fn ignores(&self, path: &str) -> bool {
        self.git.is_some_and(|git| paths::is_ignored(git, path.as_ref()).unwrap_or(false))
    }

    pub fn tracks(&self, file: &str) -> bool {
        self.git.is_some_and(|git| paths::is_tracked(git, file.as_ref()).unwrap_or(false))
    }

    /// Empty if it is missing or is not text.
    pub fn text(&self, file: &str) -> String {
        let text = read_text(&self.top.join(file)).ok().flatten().unwrap_or_default();
        text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
    }

    /// The assignments in the folder's `.env` files, each with its file.
    pub fn settings(&self, folder: &str) -> Vec<(String, dotenv::Assignment)> {
        let files = [".env.local", ".env.development.local", ".env.development", ".env", ".env.example"];
        let read = |file: String| {
            dotenv::parse(&self.text(&file)).into_iter().flatten().map(move |found| (file.clone(), found))
        };
        files.into_iter().flat_map(|name| read(join(folder, name))).collect()
    }

    pub fn subfolders(&self, folder: &str) -> Vec<String> {
        self.walk(folder, 1).filter(|(_, is_dir)| *is_dir).map(|(path, _)| path).collect()
    }

    /// Source files with one of these endings, nearest first.
    pub fn sources(&self, folder: &str, endings: &[&str]) -> Vec<String> {
        let paths = self.walk(folder, SOURCE_DEPTH).map(|(path, _)| path);
        let mut files: Vec<_> =
            paths.filter(|path| endings.iter().any(|end| path.ends_with(end))).take(MAX_SOURCES).collect();
        files.sort_by_key(|file| file.matches('/').count());
        files
    }

    fn walk(&self, folder: &str, depth: usize) -> impl Iterator<Item = (String, bool)> {
        let is_source = |entry: &walkdir::DirEntry| {
            let is_plain = |name: &str| !name.starts_with('.') && !name.contains(char::is_control);
            entry.file_name().to_str().is_some_and(|name| is_plain(name) && !NOT_SOURCE.contains(&name))
                && !entry.path().join("pyvenv.cfg").exists()
                && !entry.path().join(".git").is_dir()
        };
        let entries = walkdir::WalkDir::new(self.top.join(folder)).min_depth(1).max_depth(depth).sort_by_file_name();
        entries.into_iter().filter_entry(is_source).flatten().filter_map(|entry| {
            Some((entry.path().strip_prefix(self.top).ok()?.to_str()?.into(), entry.file_type().is_dir()))
        })
    }
}
