//! The daemon as a user service: one unit for each root, under which stacks outlive the daemon.

mod launchd;
mod manager;
mod systemd;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Environment, Error, Root, settings};

use crate::result::Result;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Manager {
    Systemd,
    Launchd,
}

impl Manager {
    pub const NATIVE: Self = if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd };
}

pub struct Service {
    manager: Manager,
    pub name: String,
    pub file: PathBuf,
}

impl Service {
    pub fn of(manager: Manager, root: &Root, env: &Environment) -> Self {
        let variable = |name: &str| env.get(OsStr::new(name)).map(Path::new).filter(|path| path.is_absolute());
        let home = variable("HOME").unwrap_or(Path::new("/"));
        let (name, file) = match manager {
            Manager::Systemd => {
                let name = format!("ccamd-{}.service", root.tag());
                let file = variable("XDG_CONFIG_HOME")
                    .map_or(home.join(".config"), Into::into)
                    .join("systemd/user")
                    .join(&name);
                (name, file)
            }
            Manager::Launchd => {
                let name = format!("dev.ccam.ccamd-{}", root.tag());
                let file = home.join("Library/LaunchAgents").join(format!("{name}.plist"));
                (name, file)
            }
        };
        Self { manager, name, file }
    }

    pub fn is_installed(&self) -> bool {
        self.file.exists()
    }

    /// The content of the unit file.
    pub fn definition(&self, program: &Path, daemon_env: &Environment) -> Result<String> {
        let text = |value: &OsStr| {
            value.to_str().filter(|text| !text.contains(char::is_control)).map(String::from).ok_or_else(|| {
                Error::new(Code::Config, format!("{value:?} cannot go in a service's definition"))
                    .hint("use paths and settings of plain UTF-8 text")
            })
        };
        let kept = daemon_env.iter().filter(|(name, _)| *name != settings::FAULT);
        let env = kept.map(|(name, value)| Ok((text(name)?, text(value)?))).collect::<Result<Vec<_>>>()?;
        let program = text(program.as_os_str())?;
        Ok(match self.manager {
            Manager::Systemd => systemd::unit(&program, &env),
            Manager::Launchd => {
                // The daemon's own log is in a folder that it may have failed to make.
                let library = self.file.ancestors().nth(2).unwrap_or(&self.file);
                let errors = library.join("Logs").join(format!("{}.log", self.name));
                launchd::plist(&self.name, &program, &text(errors.as_os_str())?, &env)
            }
        })
    }

    /// Makes the manager read the file, and start the daemon at each login.
    pub fn enable(&self) -> Result {
        match self.manager {
            Manager::Systemd => systemd::enable(&self.name),
            Manager::Launchd => launchd::load(&self.name, &self.file),
        }
    }

    /// Stops the daemon too.
    pub fn disable(&self) -> Result {
        match self.manager {
            Manager::Systemd => systemd::systemctl(&["disable", "--now", &self.name]),
            Manager::Launchd => launchd::unload(&self.name),
        }
    }

    /// After the file has been deleted.
    pub fn forget(&self) -> Result {
        match self.manager {
            Manager::Systemd => systemd::systemctl(&["daemon-reload"]),
            Manager::Launchd => Ok(()),
        }
    }

    pub fn check_running(&self) -> Result {
        match self.manager {
            Manager::Systemd => systemd::systemctl(&["is-active", &self.name]),
            Manager::Launchd => launchd::find(&self.name),
        }
    }

    pub fn start(&self) -> Result {
        match self.manager {
            Manager::Systemd => systemd::systemctl(&["start", &self.name]),
            Manager::Launchd => launchd::kickstart(&self.name),
        }
    }

    pub fn stop(&self) -> Result {
        match self.manager {
            Manager::Systemd => systemd::systemctl(&["stop", &self.name]),
            // The job is restarted only after a failure, so the daemon's clean exit on SIGTERM stops it.
            Manager::Launchd => launchd::terminate(&self.name),
        }
    }
}
