//! Tells env files, config and code apart by their paths.

use std::ffi::OsStr;
use std::path::Path;

use super::address::has_word;
use crate::profile::read_text;

/// One that is meant for development comes first.
pub const COMPOSE_FILES: [&str; 8] = [
    "compose.dev.yaml",
    "compose.dev.yml",
    "docker-compose.dev.yaml",
    "docker-compose.dev.yml",
    "compose.yaml",
    "compose.yml",
    "docker-compose.yaml",
    "docker-compose.yml",
];
pub const RAILS_FILE: &str = "config/database.yml";

pub fn is_config(path: &Path) -> bool {
    path.ends_with(RAILS_FILE) || is_django_settings(path) || is_mix_config(path) || is_browser_test_config(path)
}

fn is_django_settings(path: &Path) -> bool {
    path.ends_with("settings.py")
        || path.extension() == Some(OsStr::new("py")) && path.parent().is_some_and(|it| it.ends_with("settings"))
}

pub fn is_mix_config(path: &Path) -> bool {
    path.extension() == Some(OsStr::new("exs"))
        && path.parent().is_some_and(|it| it.ends_with("config"))
        && path.file_name().is_some_and(|name| Mode::of(&name.to_string_lossy()) != Mode::Production)
}

pub fn is_browser_test_config(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem == "playwright.config" || stem == "cypress.config")
}

const OTHER_NAMES: [&str; 7] =
    [".envrc", ".flaskenv", ".dev.vars", "mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml"];

const SAMPLE_WORDS: [&str; 7] = ["EXAMPLE", "EXAMPLES", "SAMPLE", "SAMPLES", "TEMPLATE", "TEMPLATES", "DIST"];

const UNUSED_FOLDERS: [&str; 9] =
    ["ccam", "github", "devcontainer", "docs", "doc", "fixtures", "testdata", "vendor", "node_modules"];

/// When an app reads a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Development,
    Test,
    Production,
}

impl Mode {
    pub fn of(name: &str) -> Self {
        if has_word(name, &["PROD", "PRODUCTION", "STAGING", "PREVIEW", "DEPLOY", "BAK", "BACKUP", "OLD"]) {
            Self::Production
        } else if has_word(name, &["TEST", "TESTS", "TESTING", "E2E", "CI", "SPEC"]) {
            Self::Test
        } else {
            Self::Development
        }
    }
}

pub fn is_env_file(path: &Path) -> bool {
    let Some(name) = path.file_name().and_then(OsStr::to_str) else { return false };
    let is_code = [".ts", ".js", ".mjs", ".py", ".md", ".swp", ".gpg", "~"].iter().any(|ending| name.ends_with(ending));
    (name.starts_with(".env") || name.ends_with(".env") || OTHER_NAMES.contains(&name)) && !is_code && is_in_use(path)
}

/// Whether it is the project's own, and no sample or document.
pub fn is_in_use(path: &Path) -> bool {
    let is_unused = |part: &OsStr| UNUSED_FOLDERS.contains(&part.to_string_lossy().trim_start_matches('.'));
    let is_sample = |part: &OsStr| {
        part.to_string_lossy().split('.').any(|word| SAMPLE_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word)))
    };
    !path.iter().any(|part| is_unused(part) || is_sample(part))
}

pub fn text_of(file: &Path) -> String {
    read_text(file).ok().flatten().unwrap_or_default()
}

pub fn holds_settings(path: &Path) -> bool {
    is_env_file(path) || is_config(path) && is_in_use(path)
}

const NOT_CODE: [&str; 16] = [
    "log", "csv", "md", "mdx", "rst", "txt", "adoc", "html", "lock", "sum", "svg", "map", "snap", "sql", "po", "ipynb",
];

const NOT_THE_APP: [&str; 14] = [
    "COMPOSE",
    "DOCKERFILE",
    "README",
    "CHANGELOG",
    "CIRCLECI",
    "TRAVIS",
    "GITLAB",
    "JENKINSFILE",
    "BUILDKITE",
    "GITPOD",
    "HELM",
    "K8S",
    "TERRAFORM",
    "LOCK",
];

pub fn is_code(path: &Path) -> bool {
    let name = path.to_string_lossy();
    !path.extension().and_then(OsStr::to_str).is_some_and(|ending| NOT_CODE.contains(&ending))
        && !has_word(&name, &NOT_THE_APP)
        && Mode::of(&name) != Mode::Production
        && is_in_use(path)
        && !is_env_file(path)
}
