//! Everything but the commit that decides what a checkout writes.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ccam_protocol::Environment;
use ccam_state::{Content, Ready};
use sha2::{Digest, Sha256};

use crate::failure::Result;
use crate::git::{Config, Git};

/// These change all the time, and have no say in a checkout.
const IRRELEVANT: [&str; 5] = ["branch.", "remote.", "submodule.", "user.", "alias."];

#[derive(Clone)]
pub struct Recipe {
    /// The worktree, or bare directory, whose configuration a lane takes after.
    pub git: Git,
    pub git_dir: PathBuf,
    /// A spare is handed out only for the digest that it was made with.
    pub digest: String,
    has_filters: bool,
}

impl Recipe {
    /// `None` where a checkout depends on its place or its branch, or where the caller has another umask.
    pub fn of(git: &Git, git_dir: &Path, config: &Config, env: &Environment, root: &Path) -> Option<Self> {
        let depends_on_place = config.is_on("core.sparsecheckout")
            || config.is_on("core.splitindex")
            || config.entries().any(|(name, _)| name.starts_with("includeif.onbranch:") || name == "attr.tree");
        let outer_attributes: Vec<u8> =
            [git_dir.join("info/attributes"), config.user_file("attributes", env), "/etc/gitattributes".into()]
                .iter()
                .flat_map(|file| [std::fs::read(file).unwrap_or_default(), vec![0]].concat())
                .collect();
        let has_filters = config.entries().any(|(name, _)| name.starts_with("filter."));
        if depends_on_place
            || crate::process::other_umask(env).is_some()
            || has_filters && String::from_utf8_lossy(&outer_attributes).contains("filter")
        {
            return None;
        }
        let mut hasher = Sha256::new_with_prefix(outer_attributes);
        let settings: Vec<_> =
            config.entries().filter(|(name, _)| !IRRELEVANT.iter().any(|start| name.starts_with(start))).collect();
        let variables =
            ["GIT_INDEX_VERSION", "GIT_ATTR_NOSYSTEM", "GIT_ATTR_SOURCE"].map(|name| env.get(OsStr::new(name)));
        let folder = root.metadata().ok().map(|root| (root.mode(), root.gid()));
        hasher.update(format!("{:?}", (settings, variables, git.program(), crate::process::umask(), folder)));
        Some(Self { git: git.clone(), git_dir: git_dir.into(), digest: hex::encode(hasher.finalize()), has_filters })
    }

    pub(super) fn made(&self, spare: &Ready) -> bool {
        spare.content == Content::Checkout && spare.git_dir == self.git_dir && spare.recipe == self.digest
    }

    /// A filter is somebody's program, which may write something else tomorrow, or for another caller.
    pub(super) fn runs_a_filter(&self, commit: &str) -> Result<bool> {
        let search = self.git.on(&self.git_dir);
        let search =
            search.run(["grep", "--quiet", "--fixed-strings", "filter", commit, "--", ":(glob)**/.gitattributes"]);
        Ok(self.has_filters && search.bytes_if_any()?.is_some())
    }
}
