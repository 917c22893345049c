//! Where the caller's daemon is, and what it takes to start one.

use std::ffi::OsStr;
use std::path::PathBuf;

use ccam_protocol::settings::{self, Settings};
use ccam_protocol::{Environment, Root};

use crate::result::Result;
use crate::service::{Manager, Service};

pub struct Site {
    pub root: Root,
    pub socket: PathBuf,
    pub daemon_env: Environment,
    pub service: Service,
    /// A daemon born of a lane's hook or service would count as that lane's process, and end with its stack.
    pub inside_stack: bool,
}

impl Site {
    pub fn locate(env: &Environment) -> Result<Self> {
        let root = Root::locate(env)?;
        let socket = root.socket(&Settings::load_for_socket(&root, env)?)?;
        let mark = env.get(OsStr::new(settings::MARK));
        let inside_stack = mark.is_some_and(|mark| mark.to_string_lossy().starts_with(&root.mark_prefix()));
        let service = Service::of(Manager::NATIVE, &root, env);
        Ok(Self { daemon_env: settings::daemon_environment(env, &root), service, root, socket, inside_stack })
    }

    pub fn see_log(&self) -> String {
        format!("see {}", self.root.daemon_log().display())
    }
}
