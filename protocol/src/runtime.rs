//! A lane's stack as it is observed at one moment.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use crate::{Code, LaneId, Slug, Timestamp};

/// The only scripts of a profile that are ever run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, EnumIter)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Hook {
    Install,
    Bootstrap,
    Migrate,
    Seed,
    Build,
    Boot,
    Health,
    Stop,
    Teardown,
    Test,
    /// Connects as `migrate` would, and changes nothing.
    #[serde(rename = "db-status")]
    #[strum(serialize = "db-status")]
    DbStatus,
}

impl Hook {
    /// Those that set a lane up, in the order that they run.
    pub const SETUP: [Self; 4] = [Self::Install, Self::Bootstrap, Self::Migrate, Self::Seed];

    /// Whether it is a step of the set-up that makes files, as opposed to data.
    pub fn prepares_files(self) -> bool {
        matches!(self, Self::Install | Self::Bootstrap)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Runtime {
    pub lane: LaneId,
    pub slug: Slug,
    /// Whether the lane has a profile.
    pub available: bool,
    /// Every service is alive, and every port has the lane's own listener.
    pub healthy: bool,
    pub services: Vec<ServiceReport>,
    /// In the order that the profile declares them.
    pub ports: Vec<PortReport>,
    /// Where the lane listens beside those. Two lanes cannot both have such a port.
    pub undeclared_ports: Vec<UndeclaredPort>,
    pub last_error: Option<LastError>,
    /// From the set-up that `up` did.
    pub notices: Vec<crate::Notice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UndeclaredPort {
    pub port: u16,
    pub pid: i32,
    pub process: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServiceReport {
    pub name: String,
    pub pid: i32,
    pub alive: bool,
    /// As a shell gives it: 128 plus the number, for a signal.
    pub exit_status: Option<i32>,
    pub restarts: u32,
    pub log: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Owner {
    Lane,
    Stranger,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PortReport {
    pub name: String,
    pub port: u16,
    pub url: String,
    pub listening: bool,
    pub owner: Option<Owner>,
    /// The listener, where it can be seen.
    pub pid: Option<i32>,
    pub process: Option<String>,
}

/// The content of `last-error.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastError {
    pub code: Code,
    pub hook: Option<Hook>,
    pub message: String,
    pub log: Option<PathBuf>,
    pub at: Timestamp,
}
