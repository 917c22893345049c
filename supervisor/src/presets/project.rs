//! The project as a lane will see it. Paths are relative to its top, which is `""`.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::rc::Rc;

use crate::environment::Plan;
use crate::failure::Result;
use crate::files;
use crate::git::{self, Git, paths};
use crate::profile::{EXAMPLE_ENDINGS, dotenv};

/// Folders whose code is not the project's own program.
const NOT_SOURCE: [&str; 20] = [
    "node_modules",
    "venv",
    "site-packages",
    "vendor",
    "dist",
    "build",
    "target",
    "docs",
    "doc",
    "examples",
    "example",
    "playground",
    "benchmarks",
    "bench",
    "test",
    "tests",
    "__tests__",
    "e2e",
    "fixtures",
    "testdata",
];
const MAX_SOURCES: usize = 2000;
/// Of a longer file, only the start is read.
const MAX_TEXT: u64 = 1 << 20;
/// For a folder that is no repository.
const MAX_WALKED: usize = 100_000;

pub struct Project<'a> {
    pub top: &'a Path,
    /// Absent outside a repository.
    git: Option<&'a Git>,
    /// The addresses in its env files.
    pub plan: &'a Plan,
    /// An ignored file is not among them, since no lane would have it.
    files: BTreeSet<String>,
    texts: RefCell<HashMap<String, Rc<str>>>,
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

/// Where `path` leads from `folder`, if that is inside the project.
pub fn follow(folder: &str, path: &str) -> Option<String> {
    let mut parts: Vec<&str> = folder.split('/').filter(|part| !part.is_empty()).collect();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." { _ = parts.pop()? } else { parts.push(part) }
    }
    (!path.starts_with(['/', '~', '$'])).then(|| parts.join("/"))
}

impl<'a> Project<'a> {
    pub fn read(top: &'a Path, git: Option<&'a Git>, plan: &'a Plan) -> Result<Self> {
        let mut files: BTreeSet<String> = match git {
            Some(git) => {
                let listed = git.run(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).bytes()?;
                git::fields(&listed).filter_map(|name| str::from_utf8(name).ok()).map(Into::into).collect()
            }
            None => {
                let entries = walkdir::WalkDir::new(top).into_iter().filter_entry(|it| !files::is_cache(it.path()));
                let found = entries.take(MAX_WALKED).flatten().filter(|entry| !entry.file_type().is_dir());
                found.filter_map(|entry| Some(entry.path().strip_prefix(top).ok()?.to_str()?.into())).collect()
            }
        };
        files.retain(|file| !file.contains(char::is_control));
        Ok(Self { top, git, plan, files, texts: RefCell::default() })
    }

    /// A path that ends in `/` is a folder.
    pub fn has(&self, path: &str) -> bool {
        match path.strip_suffix('/') {
            Some(folder) => self.under(folder).next().is_some(),
            None => self.files.contains(path) && self.top.join(path).is_file(),
        }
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

    /// Empty if it is missing. It has no byte-order mark, and LF line ends.
    pub fn text(&self, file: &str) -> Rc<str> {
        let read = || {
            let (path, mut bytes) = (self.top.join(file), Vec::new());
            if path.is_file() {
                let _ = File::open(path).and_then(|opened| opened.take(MAX_TEXT).read_to_end(&mut bytes));
            }
            encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n").into()
        };
        self.texts.borrow_mut().entry(file.into()).or_insert_with(read).clone()
    }

    /// The assignments in the folder's `.env` files, each with its file.
    pub fn settings(&self, folder: &str) -> Vec<(String, dotenv::Assignment)> {
        let files = [".env.local", ".env.development.local", ".env.development", ".env", ".env.example", ".env.sample"];
        let read = |file: String| {
            dotenv::parse(&self.text(&file)).into_iter().flatten().map(move |found| (file.clone(), found))
        };
        files.into_iter().flat_map(|name| read(join(folder, name))).collect()
    }

    /// The files in the folder and below it, each as a path from there.
    fn under(&self, folder: &str) -> impl Iterator<Item = &str> {
        let prefix = join(folder, "");
        self.files.range(prefix.clone()..).map_while(move |file| file.strip_prefix(&prefix))
    }

    /// The files that are models for one of another name, each with that name.
    pub fn examples(&self) -> impl Iterator<Item = (&str, &str)> {
        let named =
            self.files.iter().filter(|file| is_source(file)).filter_map(|file| Some((&**file, file.rsplit_once('.')?)));
        named.filter(|(_, (_, ending))| EXAMPLE_ENDINGS.contains(ending)).map(|(example, (name, _))| (example, name))
    }

    /// The folders that hold a file of one of those names, at most `depth` below the top, nearest first.
    pub fn folders_with(&self, names: &[&str], depth: usize) -> Vec<String> {
        let places = self.files.iter().filter(|file| is_source(file)).filter_map(|file| file.rsplit_once('/'));
        let folders = places.filter(|(folder, name)| names.contains(name) && folder.matches('/').count() < depth);
        let mut folders = Vec::from_iter(folders.map(|(folder, _)| folder.to_owned()).collect::<BTreeSet<_>>());
        folders.sort_by_key(|folder| folder.matches('/').count());
        folders
    }

    /// Source files with one of these endings, nearest first, and among those a program's usual entry.
    pub fn sources(&self, folder: &str, endings: &[&str]) -> Vec<String> {
        let found = self.under(folder).filter(|file| endings.iter().any(|end| file.ends_with(end)) && is_source(file));
        let mut found: Vec<&str> = found.collect();
        found.sort_by_key(|file| (file.matches('/').count(), !file.contains("main.")));
        found.into_iter().take(MAX_SOURCES).map(|file| join(folder, file)).collect()
    }
}

fn is_source(file: &str) -> bool {
    let mut folders = file.split('/').rev().skip(1);
    // A Java package may well be called `example`.
    file.contains("src/main/") || folders.all(|name| !name.starts_with('.') && !NOT_SOURCE.contains(&name))
}
