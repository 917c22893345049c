//! The files that `INSTALL_INPUTS` or `MIGRATE_INPUTS` names, and a digest of what they hold.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use ccam_protocol::{Code, Error};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::failure::{Context, Result};
use crate::files;
use crate::git::Git;

const MAX_FILES: usize = 50_000;
const MAX_BYTES: u64 = 256 << 20;

/// Git's globs, from the top of the checkout. One that matches a folder names all that is in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inputs(Vec<String>);

impl Inputs {
    pub fn parse(value: &str) -> Result<Self, String> {
        let checked = |word: &str| {
            let parts: Vec<_> = word.split('/').filter(|part| !["", "."].contains(part)).collect();
            if !files::stays_inside(word.as_ref()) || word.starts_with(['~', '$']) {
                Err(format!("'{word}' is not inside the lane"))
            } else if word.starts_with('!') || word.contains(['{', '}']) {
                Err(format!("'{word}' is no glob; only *, **, ? and [] have a meaning"))
            } else {
                Ok(if parts.is_empty() { "**".into() } else { parts.join("/") })
            }
        };
        let words = value.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty());
        words.map(checked).collect::<Result<_, _>>().map(Self)
    }

    pub fn globs(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What git ignores counts only if it is named without a wildcard, as a private `.npmrc` would be.
    pub fn files(&self, git: &Git) -> Result<BTreeSet<PathBuf>> {
        let top = git.dir();
        let is_literal = |glob: &&str| !glob.contains(['*', '?', '[', '\\']);
        let searched = self.globs().filter(|glob| !is_literal(glob) || top.join(glob).is_dir());
        let patterns: Vec<_> = searched.flat_map(|it| [format!(":(glob){it}"), format!(":(glob){it}/**")]).collect();
        let mut found = Vec::new();
        if !patterns.is_empty() {
            found = git
                .run(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"])
                .args(patterns)
                .paths()?;
        }
        let is_unknown_to_git = |name: &&str| !found.iter().any(|path| path.starts_with(name));
        found.extend(Vec::from_iter(self.globs().filter(is_literal).filter(is_unknown_to_git).map(PathBuf::from)));
        // A folder among them is ignored, or a submodule.
        let walk =
            |start: PathBuf| WalkDir::new(top.join(start)).into_iter().filter_entry(|it| it.file_name() != ".git");
        let files = found.into_iter().flat_map(walk).flatten().filter(|entry| entry.path().is_file());
        Ok(files.filter_map(|entry| Some(entry.path().strip_prefix(top).ok()?.into())).collect())
    }

    /// `None` if no file matches. That is likely a mistake, and nothing could then be seen to change.
    pub fn digest(&self, git: &Git) -> Result<Option<String>> {
        let (files, mut hasher, mut bytes) = (self.files(git)?, Sha256::new(), 0);
        for path in &files {
            let file = git.dir().join(path);
            let length = file.metadata().at("read", &file)?.len();
            bytes += length;
            if files.len() > MAX_FILES || bytes > MAX_BYTES {
                let fact = format!("{} names more than {MAX_FILES} files or 256 MiB", self.0.join(" "));
                return Err(Error::new(Code::BadProfile, fact).hint("name only the files that the hook reads"));
            }
            hasher.update([path.as_os_str().as_bytes(), b"\0", &length.to_le_bytes()].concat());
            hasher.update(std::fs::read(&file).at("read", &file)?);
        }
        Ok((!files.is_empty()).then(|| hex::encode(hasher.finalize())))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn repository(top: &std::path::Path) -> Git {
        let env = std::env::vars_os().filter(|(name, _)| name == "PATH").collect::<ccam_protocol::Environment>();
        let git = Git::find(&env.into()).unwrap().at(top);
        git.run(["init", "--quiet"]).done().unwrap();
        git
    }

    #[test]
    fn globs_name_files_and_whole_folders_but_nothing_that_git_ignores() {
        let top = tempfile::tempdir().unwrap();
        let git = repository(top.path());
        for file in [".gitignore", ".npmrc", "a/p.json", "a/b/p.json", "a/cache/p.json", "db/1/up.log", "db/x.log"] {
            std::fs::create_dir_all(top.path().join(file).parent().unwrap()).unwrap();
            std::fs::write(top.path().join(file), ".npmrc\n*.log\ncache\n").unwrap();
        }
        git.run(["add", "--force", "db/1"]).done().unwrap();
        let files = |globs| Vec::from_iter(Inputs::parse(globs).unwrap().files(&git).unwrap());
        assert_eq!(files(".npmrc,absent */p.json"), [".npmrc", "a/p.json"].map(PathBuf::from));
        assert_eq!(files("**/p.json"), ["a/b/p.json", "a/p.json"].map(PathBuf::from));
        assert_eq!([files("./db/"), files("d?/*")], [[PathBuf::from("db/1/up.log")], [PathBuf::from("db/1/up.log")]]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..Default::default() })]

        #[test]
        fn any_text_is_refused_or_can_be_searched_for(text in r"[a*?/.:,\[\]\\ -]{0,10}") {
            let top = tempfile::tempdir().unwrap();
            if let Ok(inputs) = Inputs::parse(&text) {
                prop_assert_eq!(inputs.digest(&repository(top.path())), Ok(None));
            }
        }
    }
}
