//! The files that `INSTALL_INPUTS` or `MIGRATE_INPUTS` names, and a digest of what they hold.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error};
use globset::{Glob, GlobBuilder, GlobSet};
use ignore::WalkBuilder;
use sha2::{Digest, Sha256};

use crate::failure::{Context, Result, internal};
use crate::files;

const MAX_FILES: usize = 50_000;
const MAX_BYTES: u64 = 256 << 20;

/// Globs from the top of the checkout. One that matches a folder names all that is in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inputs(Vec<String>);

fn glob(text: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(text).literal_separator(true).build()
}

fn is_literal(text: &str) -> bool {
    !text.contains(['*', '?', '[', '{', '\\'])
}

impl Inputs {
    pub fn parse(value: &str) -> Result<Self, String> {
        let checked = |word: &str| {
            if !files::stays_inside(word.as_ref()) {
                return Err(format!("'{word}' is not inside the lane"));
            }
            let parts: Vec<_> = word.split('/').filter(|part| !["", "."].contains(part)).collect();
            match parts.iter().find_map(|part| glob(part).err()) {
                Some(cause) => Err(format!("'{word}' is no glob: {}", cause.kind())),
                None if parts.is_empty() => Ok("**".into()),
                None => Ok(parts.join("/")),
            }
        };
        value.split_whitespace().map(checked).collect::<Result<_, _>>().map(Self)
    }

    pub fn globs(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A file that git ignores counts only if it is named without a wildcard, as a private `.npmrc` would be.
    pub fn files(&self, top: &Path) -> Result<BTreeSet<PathBuf>> {
        let (named, searched): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|it| is_literal(it) && !top.join(it).is_dir());
        let mut found: BTreeSet<PathBuf> = named.into_iter().map(Into::into).collect();
        if !searched.is_empty() {
            found.extend(search(top, &searched)?);
        }
        found.retain(|path| top.join(path).is_file());
        Ok(found)
    }

    pub fn digest(&self, top: &Path) -> Result<String> {
        let (mut hasher, mut bytes) = (Sha256::new(), 0);
        for (number, path) in self.files(top)?.iter().enumerate() {
            let file = top.join(path);
            let length = file.metadata().at("read", &file)?.len();
            bytes += length;
            if number >= MAX_FILES || bytes > MAX_BYTES {
                let fact = format!("{} names more than {MAX_FILES} files or 256 MiB", self.0.join(" "));
                return Err(Error::new(Code::BadProfile, fact).hint("name only the files that the hook reads"));
            }
            hasher.update([path.as_os_str().as_bytes(), b"\0", &length.to_le_bytes()].concat());
            hasher.update(std::fs::read(&file).at("read", &file)?);
        }
        Ok(hex::encode(hasher.finalize()))
    }
}

/// Enters only the folders in which something could match.
fn search(top: &Path, globs: &[&String]) -> Result<Vec<PathBuf>> {
    let set = |texts: Vec<String>| -> Result<GlobSet> {
        let globs: Result<Vec<_>, _> = texts.iter().map(|text| glob(text)).collect();
        globs.and_then(GlobSet::new).map_err(internal)
    };
    let wanted = set(globs.iter().flat_map(|it| [it.to_string(), format!("{it}/**")]).collect())?;
    let on_the_way = set(globs.iter().flat_map(|it| it.match_indices('/').map(|(end, _)| it[..end].into())).collect())?;
    let base = top.to_owned();
    let is_worth_a_look = move |entry: &ignore::DirEntry| {
        let path = entry.path().strip_prefix(&base).unwrap_or(entry.path());
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            (wanted.is_match(path) || on_the_way.is_match(path))
                && !path.ends_with(".git")
                && !files::is_cache(entry.path())
        } else {
            wanted.is_match(path) && !path.ends_with(".git")
        }
    };
    let mut walk = WalkBuilder::new(top);
    walk.standard_filters(false).git_ignore(true).require_git(false).filter_entry(is_worth_a_look);
    Ok(walk.build().flatten().filter_map(|entry| Some(entry.path().strip_prefix(top).ok()?.into())).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn globs_name_files_and_whole_folders_but_no_cache() {
        let top = tempfile::tempdir().unwrap();
        for file in [".gitignore", ".npmrc", "a/p.json", "a/b/p.json", "a/node_modules/p.json", "db/1/up", "db/x.log"] {
            std::fs::create_dir_all(top.path().join(file).parent().unwrap()).unwrap();
            std::fs::write(top.path().join(file), ".npmrc\n*.log\n").unwrap();
        }
        let files = |globs| Vec::from_iter(Inputs::parse(globs).unwrap().files(top.path()).unwrap());
        assert_eq!(files(".npmrc absent */p.json"), [".npmrc", "a/p.json"].map(PathBuf::from));
        assert_eq!(files("**/p.json"), ["a/b/p.json", "a/p.json"].map(PathBuf::from));
        assert_eq!(files("./db/"), [PathBuf::from("db/1/up")]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, ..Default::default() })]

        #[test]
        fn any_text_is_refused_or_can_be_searched_for(text in r"[a*?/.{},\[\]\\ ]{0,10}") {
            let top = tempfile::tempdir().unwrap();
            if let Ok(inputs) = Inputs::parse(&text) {
                prop_assert_eq!(inputs.files(top.path()), Ok(BTreeSet::new()));
            }
        }
    }
}
