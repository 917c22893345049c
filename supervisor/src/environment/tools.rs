//! direnv and mise trust a config by its path, so each new lane would ask again for what the user has agreed to.

use std::path::Path;

use ccam_protocol::Environment;

use crate::process;

const MISE_FILES: [&str; 5] = ["mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml", ".config/mise.toml"];

/// Trusts each config in the lane that the tool trusts in the source. `is_faithful` says whether the lane's file of that
/// name is the source's, but for the addresses that we moved.
pub fn share_trust(source: &Path, lane: &Path, env: &Environment, is_faithful: &dyn Fn(&str) -> bool) {
    let run =
        |program: &str, folder: &Path, args: &[&str]| process::ask(&process::find(program, env)?, args, folder, env);
    let is_copied = |name: &str| source.join(name).is_file() && is_faithful(name);
    // Newer versions say 0 for "allowed".
    let is_allowed =
        |status: String| status.lines().any(|line| ["Found RC allowed true", "Found RC allowed 0"].contains(&line));
    if is_copied(".envrc") && run("direnv", source, &["status"]).is_some_and(is_allowed) {
        run("direnv", lane, &["allow", ".envrc"]);
    }
    // mise trusts a whole folder, so all of the lane's configs must be the source's.
    let present: Vec<_> = MISE_FILES.into_iter().filter(|name| lane.join(name).exists()).collect();
    let is_trusted = |shown: String| {
        let home = env.get(std::ffi::OsStr::new("HOME")).map_or(Path::new("/"), Path::new);
        let mut folders = shown.lines().filter_map(|line| line.strip_suffix(": trusted"));
        folders.any(|folder| folder.strip_prefix("~/").map_or(folder.into(), |rest| home.join(rest)) == source)
    };
    if let Some(first) = present.first()
        && present.iter().all(|name| is_copied(name))
        && run("mise", source, &["trust", "--show"]).is_some_and(is_trusted)
    {
        run("mise", lane, &["trust", first]);
    }
}
