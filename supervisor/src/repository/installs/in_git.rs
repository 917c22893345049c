//! What an install did to the workshop's repository, as husky and lefthook do to set up git's hooks. Lanes share the real
//! repository, so once the hook has done the same there, they need not run it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::failure::Result;
use crate::git::{Config, Git};

#[derive(Serialize, Deserialize)]
pub struct InGit {
    settings: Vec<String>,
    hooks: Vec<String>,
}

impl InGit {
    pub fn since(before: &Config, git: &Git, git_dir: &Path) -> Result<Self> {
        let after = Config::read(git)?;
        let settings = after.entries().map(|(name, _)| name).filter(|name| before.get(name) != after.get(name));
        let hooks = git_dir.join("hooks").read_dir().into_iter().flatten().flatten();
        Ok(Self {
            settings: settings.map(Into::into).collect(),
            hooks: hooks.map(|hook| hook.file_name().to_string_lossy().into()).collect(),
        })
    }

    pub fn is_done_in(&self, git: &Git, git_dir: &Path) -> bool {
        let has_all = |config: Config| self.settings.iter().all(|name| config.get(name).is_some());
        (self.settings.is_empty() || Config::read(git).is_ok_and(has_all))
            && self.hooks.iter().all(|hook| git_dir.join("hooks").join(hook).exists())
    }
}
