//! Small files of ours that the lane's programs load, for the addresses that no variable can move.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::plan::Plan;
use crate::failure::{Context, Result};
use crate::files;
use crate::host::Host;
use crate::profile::Variables;

const RUBY_OPTION: &str = "-rccam_lane";

/// `moved` holds the caller's variables that change in the lane, and gets those that load the shims.
pub fn add(host: &Host, plan: &Plan, moved: &mut Variables) -> Result<()> {
    let folder = host.root.state_dir().join("shims");
    let callers = |name: &str| plan.env.get(OsStr::new(name)).and_then(|value| value.to_str()).unwrap_or_default();

    // The source's venv was active. While the lane lacks its own, the next `pip` on PATH would install somewhere else.
    let is_moved_venv = |entry: &str| {
        plan.sources.places.with_paths(entry) != entry && Path::new(entry).with_file_name("pyvenv.cfg").exists()
    };
    if let Some(venv) = callers("PATH").split(':').find(|entry| is_moved_venv(entry)) {
        let (own, pip) = (plan.sources.places.with_paths(venv), folder.join("pip"));
        for name in ["pip", "pip3"] {
            install(&pip.join(name), include_str!("shims/pip.sh"))?;
        }
        let path = moved.get("PATH").map_or(callers("PATH"), String::as_str);
        let pip = pip.to_string_lossy();
        let entries = path.split(':').filter(|entry| *entry != pip);
        let entries: Vec<_> =
            entries.flat_map(|entry| [Some(entry), (entry == own).then_some(&*pip)]).flatten().collect();
        moved.insert("PATH".into(), entries.join(":"));
        moved.insert("PIP_REQUIRE_VIRTUALENV".into(), "true".into());
    }

    if plan.sources.config.has_rails && !callers("RUBYOPT").contains(RUBY_OPTION) {
        let ruby = folder.join("ruby");
        install(&ruby.join("ccam_lane.rb"), include_str!("shims/ccam_lane.rb"))?;
        for (name, separator, ours) in [("RUBYLIB", ":", &*ruby.to_string_lossy()), ("RUBYOPT", " ", RUBY_OPTION)] {
            let theirs = moved.get(name).map_or(callers(name), String::as_str);
            let value = if theirs.is_empty() { ours.into() } else { [theirs, ours].join(separator) };
            moved.insert(name.into(), value);
        }
    }

    if plan.sources.config.has_mix {
        let wrapper = folder.join("ccam_lane.exs");
        install(&wrapper, include_str!("shims/ccam_lane.exs"))?;
        moved.insert("MIX_EXS".into(), wrapper.to_string_lossy().into());
    }
    Ok(())
}

fn install(path: &Path, text: &str) -> Result<()> {
    let is_executable = path.metadata().is_ok_and(|found| found.permissions().mode() & 0o100 != 0);
    if is_executable && std::fs::read(path).is_ok_and(|found| found == text.as_bytes()) {
        return Ok(());
    }
    files::create_private_dir(path.parent().unwrap_or(path))?;
    files::write_private(path, text.as_bytes())?;
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o700)).at("write", path)
}
