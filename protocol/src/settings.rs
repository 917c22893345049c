//! Settings: from the environment, else from `config.toml` in the root, else the default.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

pub use crate::root::{ROOT, variable};
use crate::{Code, Environment, Error, Root};

const BASE_BRANCH: &str = "LANE_BASE_BRANCH";
const BRANCH_PREFIX: &str = "LANE_BRANCH_PREFIX";
const MAX_SLOTS: &str = "LANE_MAX_SLOTS";
const UNDO_DAYS: &str = "LANE_UNDO_DAYS";
const SPARES: &str = "LANE_SPARES";
const JOBS: &str = "LANE_JOBS";
const SOCKET: &str = "CCAM_SOCKET";
const NAMES: [&str; 7] = [BASE_BRANCH, BRANCH_PREFIX, MAX_SLOTS, UNDO_DAYS, SPARES, JOBS, SOCKET];

/// Set in every process that a hook starts, as a backstop for proving whose it is.
pub const MARK: &str = "CCAM_MARK";
/// Names the file in which `ccamctl` tells the shell's function where to go.
pub const CD_FILE: &str = "CCAM_CD_FILE";
/// Makes the daemon log each git command and its time.
pub const DEBUG: &str = "CCAM_DEBUG";
/// Lists a lane's other variables, so that a request made from inside one lane does not carry them into another.
pub const LANE_VARIABLES: &str = "CCAM_LANE_VARS";
/// Makes the daemon stop itself at a named step, for tests of recovery.
pub const FAULT: &str = "CCAM_FAULT";
/// In a request's environment: the caller's umask, in octal, which git and hooks get too.
pub const UMASK: &str = "CCAM_UMASK";
/// In a request's environment: the caller's limit on open files, which hooks and services get too.
pub const OPEN_FILES: &str = "CCAM_OPEN_FILES";

pub fn umask(value: &OsStr) -> Option<u32> {
    u32::from_str_radix(value.to_str()?, 8).ok()
}

/// All that a daemon keeps of the environment of whoever started it.
pub fn daemon_environment(env: &Environment, root: &Root) -> Environment {
    let is_kept = |name: &str| {
        ["PATH", "HOME", "LANG", "LANGUAGE", DEBUG, FAULT].contains(&name)
            || name.starts_with("LC_")
            || NAMES.contains(&name)
    };
    let kept = env.iter().filter(|(name, _)| name.to_str().is_some_and(is_kept));
    kept.map(|(name, value)| (name.clone(), value.clone())).chain([(ROOT.into(), root.path().into())]).collect()
}

#[derive(Clone, Debug)]
struct Value {
    text: String,
    origin: String,
}

#[derive(Clone, Debug)]
pub struct Settings(BTreeMap<&'static str, Value>);

impl Settings {
    pub fn load(root: &Root, env: &Environment) -> Result<Self, Error> {
        let file = root.config_file();
        let settings = match std::fs::read_to_string(&file) {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Self(BTreeMap::new())
            }
            read => {
                read.map_err(|cause| cause.to_string()).and_then(|text| Self::parse(&text, &file)).map_err(|cause| {
                    Error::new(Code::Config, format!("{}: {}", file.display(), cause.trim_end())).hint(format!(
                        "it holds UTF-8 lines such as {MAX_SLOTS} = 20; the settings are {}",
                        NAMES.join(", ")
                    ))
                })?
            }
        };
        Ok(settings.overridden_by(env))
    }

    /// Enough to find the daemon, so that a mistake elsewhere in the file keeps nobody from stopping a stack.
    pub fn load_for_socket(root: &Root, env: &Environment) -> Result<Self, Error> {
        Self::load(root, env).or_else(|mistake| {
            let of_env = Self(BTreeMap::new()).overridden_by(env);
            if of_env.names_socket() {
                return Ok(of_env);
            }
            // A socket's path is absolute, so a word of its line starts with a slash however its name is spelt.
            let may_name_socket = |line: &&str| {
                let start = line.trim_start_matches(['\u{feff}', ' ', '\t']).to_ascii_uppercase();
                line.split(['=', ':', '"', '\'', ' ', '\t']).any(|word| word.starts_with('/'))
                    && !NAMES.iter().any(|name| *name != SOCKET && start.starts_with(name))
            };
            let file = root.config_file();
            let bytes = std::fs::read(&file).map_err(|_| mistake.clone())?;
            let lines: String = String::from_utf8_lossy(&bytes).split_inclusive('\n').filter(may_name_socket).collect();
            Self::parse(&lines, &file).map_err(|_| mistake)
        })
    }

    fn overridden_by(mut self, env: &Environment) -> Self {
        for name in NAMES {
            // An empty prefix is a choice; any other empty variable is as good as unset.
            if let Some(text) = env.get(OsStr::new(name)).filter(|text| name == BRANCH_PREFIX || !text.is_empty()) {
                self.0.insert(name, Value { text: text.to_string_lossy().into(), origin: "the environment".into() });
            }
        }
        self
    }

    fn parse(text: &str, file: &std::path::Path) -> Result<Self, String> {
        let table: toml::Table = text.parse().map_err(|cause: toml::de::Error| cause.to_string())?;
        let values = table.into_iter().map(|(key, value)| {
            let name = NAMES.into_iter().find(|name| name.eq_ignore_ascii_case(&key));
            let text = match value {
                toml::Value::String(text) => text,
                toml::Value::Integer(number) => number.to_string(),
                other => return Err(format!("{key} is a {}, not text or a whole number", other.type_str())),
            };
            Ok((name.ok_or(format!("{key} is not a setting"))?, Value { text, origin: file.display().to_string() }))
        });
        values.collect::<Result<_, _>>().map(Self)
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.text.as_str())
    }

    fn number(&self, name: &str, default: u16, allowed: RangeInclusive<u16>) -> Result<u16, Error> {
        let Some(Value { text, origin }) = self.0.get(name) else { return Ok(default) };
        text.trim().parse().ok().filter(|number| allowed.contains(number)).ok_or_else(|| {
            Error::new(Code::Config, format!("{name} is '{text}' in {origin}")).hint(format!(
                "set it to a whole number from {} to {}",
                allowed.start(),
                allowed.end()
            ))
        })
    }

    pub fn base_branch(&self) -> Option<&str> {
        self.text(BASE_BRANCH).filter(|name| !name.is_empty())
    }

    pub fn branch_prefix(&self) -> &str {
        self.text(BRANCH_PREFIX).unwrap_or("feat/")
    }

    pub fn max_slots(&self) -> Result<u16, Error> {
        self.number(MAX_SLOTS, 99, 1..=999)
    }

    pub fn undo_days(&self) -> Result<u16, Error> {
        self.number(UNDO_DAYS, 7, 0..=3650)
    }

    pub fn spares(&self) -> Result<u16, Error> {
        self.number(SPARES, 1, 0..=16)
    }

    /// How many test runs there may be at once.
    pub fn jobs(&self) -> Result<u16, Error> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        self.number(JOBS, (cores / 2).clamp(1, 999) as u16, 1..=999)
    }

    /// Whether the socket's folder was chosen by the user, and so is not ours to make private.
    pub fn names_socket(&self) -> bool {
        self.socket().is_some()
    }

    pub(crate) fn socket(&self) -> Option<PathBuf> {
        self.text(SOCKET).map(PathBuf::from)
    }
}

impl Root {
    pub fn socket(&self, settings: &Settings) -> Result<PathBuf, Error> {
        let fits = |path: &Path| path.as_os_str().len() <= MAX_SOCKET_PATH;
        match settings.socket() {
            Some(path) if path.is_absolute() && fits(&path) => Ok(path),
            Some(path) => Err(Error::new(Code::Config, format!("{} cannot be a socket", path.display()))
                .hint(format!("set CCAM_SOCKET to an absolute path of at most {MAX_SOCKET_PATH} bytes, or unset it"))),
            None => Ok(Some(self.state_dir().join("ccamd.sock")).filter(|path| fits(path)).unwrap_or_else(|| {
                // Not TMPDIR or XDG_RUNTIME_DIR, on which two clients of one root may disagree.
                format!("/tmp/ccam-{}/{}.sock", nix::unistd::geteuid(), self.tag()).into()
            })),
        }
    }
}

/// The shorter of the limits that Linux and macOS put on a socket's path.
pub const MAX_SOCKET_PATH: usize = 103;

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &str, variables: &[(&str, &str)]) -> Result<Settings, Error> {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("config.toml"), file).unwrap();
        let mut env: Environment = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        env.insert(ROOT.into(), dir.path().into());
        Settings::load(&Root::locate(&env).unwrap(), &env)
    }

    #[test]
    fn the_environment_wins_over_the_file_and_the_file_over_the_default() {
        let file = "\u{feff}lane_max_slots = 5\r\n\r\nLANE_BRANCH_PREFIX = 'x/'\r\n";
        let settings = load(file, &[(BRANCH_PREFIX, "")]).unwrap();
        assert_eq!((settings.max_slots(), settings.branch_prefix(), settings.undo_days()), (Ok(5), "", Ok(7)));
    }

    #[test]
    fn a_mistake_is_named_with_its_place() {
        assert!(load("LANE_MAX_SLOT = 5", &[]).unwrap_err().message.contains("config.toml: LANE_MAX_SLOT is not"));
        let error = load("", &[(MAX_SLOTS, "many")]).unwrap().max_slots().unwrap_err();
        assert_eq!(error.message, "LANE_MAX_SLOTS is 'many' in the environment");
    }
}
