//! All that decides what the `install` hook makes.

use ccam_protocol::{Environment, Hook};
use sha2::{Digest, Sha256};

use super::toolchain;
use crate::failure::{Context, Result};
use crate::git::Git;
use crate::profile::{Profile, trust};

/// How the names of the variables start that change what an installer does.
const SETTINGS: [&str; 11] = [
    "NODE_ENV",
    "NPM_CONFIG_",
    "PNPM_CONFIG_",
    "YARN_",
    "BUN_",
    "UV_",
    "PIP_",
    "POETRY_",
    "BUNDLE_",
    "COMPOSER_",
    "MIX_",
];

#[derive(Clone)]
pub struct Key {
    /// Of the hook, its inputs and the toolchain. A lane installs again when this changes.
    pub digest: String,
    /// Of that, the rest of the profile and the caller's settings. Only with the same one is an install reused.
    pub exact: String,
}

impl Key {
    /// `None` without the hook or if `INSTALL_INPUTS` names no file.
    pub fn of(profile: &Profile, git: &Git, env: &Environment) -> Result<Option<Self>> {
        let inputs = &profile.keys.install_inputs;
        let Some(script) = profile.script(Hook::Install) else { return Ok(None) };
        let Some(of_inputs) = inputs.digest(git)? else { return Ok(None) };
        let text = String::from_utf8_lossy(&std::fs::read(&script).at("read", &script)?).into_owned();
        let commands = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let words = Vec::from_iter(commands.chain(inputs.globs())).join(" ");
        let digest = digest_of((&text, of_inputs, toolchain::versions(&words, git.dir(), env)));

        let is_setting = |name: &str| SETTINGS.iter().any(|start| name.to_ascii_uppercase().starts_with(start));
        let settings = Vec::from_iter(env.iter().filter(|(name, _)| name.to_str().is_some_and(is_setting)));
        let exact = digest_of((&digest, trust::digest(&profile.dir)?, settings, crate::process::other_umask(env)));
        Ok(Some(Self { digest, exact }))
    }
}

fn digest_of(facts: impl std::fmt::Debug) -> String {
    hex::encode(Sha256::digest(format!("{facts:?}")))
}
