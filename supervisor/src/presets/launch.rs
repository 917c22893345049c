//! How an app is started.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::profile::pattern;

/// How an app is to be started.
pub struct Launch {
    /// The name of the service, and of its port.
    pub name: String,
    /// `NAME=value` words for `env`.
    pub variables: Vec<String>,
    /// For a front end: the name of its back end's port.
    pub back_end: Option<String>,
}

impl Launch {
    pub fn spawn(&self, variables: &[String], command: &str) -> String {
        let variables: String = variables.iter().chain(&self.variables).map(|word| format!("{word} \\\n  ")).collect();
        format!("harness_spawn {} {}{variables}{command}", self.name, if variables.is_empty() { "" } else { "env " })
    }
}

pub static LOCAL_ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"//(?:localhost|127\.0\.0\.1):(\d+)"));

/// The first port on this machine that the text names in a URL.
pub fn fixed_port(text: &str) -> Option<u16> {
    LOCAL_ADDRESS.captures(text)?[1].parse().ok()
}
