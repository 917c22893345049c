//! The versions of the programs that an install depends on.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ccam_protocol::Environment;
use parking_lot::Mutex;

use crate::files::Version;
use crate::{parallel, process};

/// Each program, and the words in the hook or among its inputs' names that show it to be used beside its own name.
const PROGRAMS: [(&str, &[&str]); 18] = [
    ("node", &["npm", "npx", "pnpm", "yarn", "bun", "nub", "package.json"]),
    ("npm", &["npx"]),
    ("pnpm", &[]),
    ("yarn", &[]),
    ("bun", &[]),
    ("nub", &[]),
    ("python3", &["uv", "pip", "pip3", "poetry", "pipenv", "pyproject.toml", "requirements.txt"]),
    ("python", &[]),
    ("uv", &[]),
    ("poetry", &[]),
    ("pipenv", &[]),
    ("ruby", &["bundle", "Gemfile"]),
    ("php", &["composer", "composer.json"]),
    ("composer", &[]),
    ("go", &["go.mod"]),
    ("cargo", &["Cargo.toml"]),
    ("elixir", &["mix", "mix.exs"]),
    ("java", &["mvn", "mvnw", "gradle", "gradlew"]),
];

/// Starting a package manager takes longer than all the rest of an `add`.
static KNOWN: LazyLock<Mutex<Answers>> = LazyLock::new(Mutex::default);

/// What each program said of its version, and the state of its file then.
type Answers = HashMap<PathBuf, (Version, Option<String>)>;

/// `text` is the hook and the names of its inputs. A version manager chooses by the files in `top`.
pub fn versions(text: &str, top: &Path, env: &Environment) -> Vec<(&'static str, Option<String>)> {
    let words: BTreeSet<_> = text.split(|c: char| !c.is_alphanumeric() && c != '.').collect();
    let is_used = |(name, signs): &&(&str, &[&str])| words.contains(name) || signs.iter().any(|it| words.contains(it));
    let used: Vec<_> = PROGRAMS.iter().filter(is_used).map(|(name, _)| *name).collect();
    let mut env = env.clone();
    env.entry("PATH".into()).and_modify(|path| *path = without_installed(path));
    parallel::map(&used, |name| (*name, version(name, top, &env)))
}

/// An active venv is the result of an install, and no part of the toolchain.
fn without_installed(path: &OsStr) -> OsString {
    let is_installed = |folder: &PathBuf| folder.iter().any(|part| part == ".venv" || part == "node_modules");
    std::env::join_paths(std::env::split_paths(path).filter(|folder| !is_installed(folder))).unwrap_or_default()
}

fn version(name: &str, top: &Path, env: &Environment) -> Option<String> {
    let program = process::find(name, env)?;
    let ask =
        |folder: &Path| process::ask(&program, &[if name == "go" { "version" } else { "--version" }], folder, env);
    let real = program.canonicalize().ok()?;
    let is_shim = program.parent().is_some_and(|folder| folder.ends_with("shims"))
        || ["volta-shim", "rustup"].iter().any(|manager| real.ends_with(manager));
    if is_shim {
        return ask(top);
    }
    let file = Version::at(&real)?;
    if let Some((_, known)) = KNOWN.lock().get(&real).filter(|(then, _)| *then == file) {
        return known.clone();
    }
    // Outside any project, since Corepack answers with the version in a `package.json`, which is an input itself.
    let answer = ask(Path::new("/"));
    KNOWN.lock().insert(real, (file, answer.clone()));
    answer
}
