//! Code that loads a tracked env file over the lane's variables, and so reaches the database that the file names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::file_kinds::{is_code, text_of};
use super::plan::Plan;
use crate::failure::Result;
use crate::git::{Git, fields, to_path};
use crate::profile::pattern;

const SIGNS: [&str; 6] = [".env", "dotenv", "read_env", "env-cmd", "direnv exec", "mise "];
/// The options with which a dotenv library prefers its file.
const BY_OPTION: &str =
    r"(?i:(?:dotenv|read_env|\.config\().*(?:over(?:ride|write)\W{1,4}true|overload|\s-o\s|-override)|\benv-cmd\s)";
/// What comes before the file's name where make or a shell loads it.
const BY_NAME: &str = r#"(?:^\s*-?include\s|(?:^|[\s;&("'])(?:source|\.)\s|\b(?:export|env|eval)\s+"?\$\()[^;&]*"#;

impl Plan {
    /// Each file and line, in the tracked code and in `scripts`.
    pub fn overrides(&self, git: &Git, scripts: impl Iterator<Item = PathBuf>) -> Result<Vec<String>> {
        let names: BTreeSet<_> = self.in_tracked_files().filter_map(|it| Path::new(&it.file).file_name()).collect();
        let loads = |name: &&std::ffi::OsStr| match &*name.to_string_lossy() {
            ".envrc" => r"\bdirenv exec\b".into(),
            name if name.ends_with(".toml") => r"\bmise (?:run|exec|x|r)\b".into(),
            name => format!(r"{BY_OPTION}|{BY_NAME}{}(?:$|[^\w.])", regex_lite::escape(name)),
        };
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let loads = pattern(&names.iter().map(loads).collect::<Vec<String>>().join("|"));
        let search = git.run(["grep", "-z", "-l", "-I", "-i", "-F"]).args(SIGNS.iter().flat_map(|sign| ["-e", sign]));
        let found = search.bytes_if_any()?.unwrap_or_default();
        let code = fields(&found).map(to_path).filter(|path| is_code(path)).map(PathBuf::from);
        let mut places = Vec::new();
        for path in code.chain(scripts) {
            let is_comment = |line: &str| line.trim_start().starts_with(['#', '*']) || line.trim().starts_with("//");
            let text = text_of(&git.dir().join(&path));
            let line = text.lines().position(|line| !is_comment(line) && loads.is_match(line));
            places.extend(line.map(|index| format!("{}:{}", path.display(), index + 1)));
        }
        Ok(places)
    }
}
