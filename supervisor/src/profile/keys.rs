//! The meaning of the keys in `profile.env`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::dotenv::{Assignment, is_key};
use super::inputs::Inputs;
use super::text::bad_line;
use crate::failure::Result;
use crate::files;

const KNOWN: [&str; 14] = [
    "PORTS",
    "LANE_DIRS",
    "HOOK_TIMEOUT",
    "HEALTH_TIMEOUT",
    "RESTART",
    "ENV_FILES",
    "LOAD_ENV_FILES",
    "DATABASE",
    "DB_TEMPLATE",
    "REDIS",
    "AUTO_MIGRATE",
    "SHARED",
    "INSTALL_INPUTS",
    "MIGRATE_INPUTS",
];
const PORT_BASE: &str = "PORT_BASE_";
const MAX_PORTS: usize = 32;
const MAX_SECONDS: f64 = 7.0 * 24.0 * 3600.0;

#[derive(Clone, Debug, PartialEq)]
pub struct PortSpec {
    pub name: String,
    pub base: u16,
}

pub fn port_variable(name: &str) -> String {
    format!("{}_PORT", stem(name))
}

fn stem(name: &str) -> String {
    name.to_ascii_uppercase().replace('-', "_")
}

/// It has no `Debug` of its own making, since a URL may hold a password.
#[derive(Clone, PartialEq)]
pub enum Server {
    Url(String),
    /// The caller's variable that holds the URL.
    Variable(String),
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Url(_) => f.write_str("a URL"),
            Self::Variable(name) => write!(f, "${name}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Keys {
    pub ports: Vec<PortSpec>,
    pub lane_dirs: Vec<PathBuf>,
    pub hook_timeout: Duration,
    pub health_timeout: Duration,
    pub restart_on_failure: bool,
    pub env_files: Vec<PathBuf>,
    /// For programs that do not read their env file themselves.
    pub load_env_files: Vec<PathBuf>,
    pub database: Option<Server>,
    pub db_template: Option<String>,
    pub redis: Option<Server>,
    pub auto_migrate: bool,
    /// The keys, databases and files whose addresses lanes share on purpose.
    pub shared: Vec<String>,
    pub install_inputs: Inputs,
    pub migrate_inputs: Inputs,
    /// Keys that mean nothing to us, which hooks get as variables.
    pub others: BTreeMap<String, String>,
}

impl Default for Keys {
    fn default() -> Self {
        Self {
            ports: Vec::new(),
            lane_dirs: Vec::new(),
            hook_timeout: Duration::from_secs(1800),
            health_timeout: Duration::from_secs(60),
            restart_on_failure: false,
            env_files: Vec::new(),
            load_env_files: Vec::new(),
            database: None,
            db_template: None,
            redis: None,
            auto_migrate: false,
            shared: Vec::new(),
            install_inputs: Inputs::default(),
            migrate_inputs: Inputs::default(),
            others: BTreeMap::new(),
        }
    }
}

impl Keys {
    pub fn from_assignments(file: &Path, assignments: Vec<Assignment>) -> Result<Self> {
        let (keys, mistakes) = Self::despite_mistakes(assignments);
        mistakes.first().map_or(Ok(keys), |(line, mistake)| Err(bad_line(file, *line, mistake)))
    }

    /// Keys may be in either case and in any order, and the last of a repeated key wins. Each mistake has its line.
    pub fn despite_mistakes(mut assignments: Vec<Assignment>) -> (Self, Vec<(usize, String)>) {
        assignments.sort_by_key(|found| found.key.to_ascii_uppercase().starts_with(PORT_BASE));
        let (mut keys, mut mistakes) = (Self::default(), Vec::new());
        for Assignment { key, value, line, .. } in assignments {
            mistakes.extend(keys.set(&key, value).err().map(|problem| (line, format!("{key}: {problem}"))));
        }
        (keys, mistakes)
    }

    fn set(&mut self, key: &str, value: String) -> Result<(), String> {
        let upper = key.to_ascii_uppercase();
        match upper.as_str() {
            "PORTS" => self.ports = ports(&value)?,
            "LANE_DIRS" => self.lane_dirs = paths_inside(&value)?,
            "HOOK_TIMEOUT" => self.hook_timeout = seconds(&value)?,
            "HEALTH_TIMEOUT" => self.health_timeout = seconds(&value)?,
            "RESTART" => self.restart_on_failure = choice(&value, "on-failure", &["", "no", "off", "never"])?,
            "ENV_FILES" => self.env_files = paths_inside(&value)?,
            "LOAD_ENV_FILES" => self.load_env_files = paths_inside(&value)?,
            "DATABASE" => self.database = server(&value)?,
            "DB_TEMPLATE" => self.db_template = Some(value).filter(|name| !name.is_empty()),
            "REDIS" => self.redis = server(&value)?,
            "AUTO_MIGRATE" => self.auto_migrate = choice(&value, "true", &["", "false"])?,
            "INSTALL_INPUTS" => self.install_inputs = Inputs::parse(&value)?,
            "MIGRATE_INPUTS" => self.migrate_inputs = Inputs::parse(&value)?,
            "SHARED" => {
                self.shared = value.split([' ', '\t', '\n', ',']).filter(|it| !it.is_empty()).map(Into::into).collect()
            }
            _ if let Some(name) = upper.strip_prefix(PORT_BASE) => {
                let port = self.ports.iter_mut().find(|port| stem(&port.name) == name);
                let base = value.trim().parse().ok().filter(|base| (1..=64000).contains(base));
                port.ok_or("PORTS declares no port of that name")?.base =
                    base.ok_or(format!("'{value}' is not a number from 1 to 64000"))?;
            }
            _ if let Some(meant) = KNOWN.iter().find(|known| strsim::damerau_levenshtein(known, &upper) == 1) => {
                return Err(format!("no such key; did you mean {meant}?"));
            }
            _ => drop(self.others.insert(key.into(), value)),
        }
        Ok(())
    }
}

fn ports(value: &str) -> Result<Vec<PortSpec>, String> {
    let mut ports: Vec<PortSpec> = Vec::new();
    for name in value.split(|c: char| c.is_whitespace() || c == ',').filter(|name| !name.is_empty()) {
        if !is_key(&stem(name)) {
            return Err(format!("'{name}' is not a name such as web or api; a number belongs in {PORT_BASE}<name>"));
        } else if ports.iter().any(|port| stem(&port.name) == stem(name)) {
            return Err(format!("'{name}' is declared twice"));
        } else if ports.len() == MAX_PORTS {
            return Err(format!("a lane can have at most {MAX_PORTS} ports"));
        }
        ports.push(PortSpec { name: name.into(), base: 3000 + 1000 * ports.len() as u16 });
    }
    Ok(ports)
}

fn paths_inside(value: &str) -> Result<Vec<PathBuf>, String> {
    let inside = |word: &str| {
        let path = Path::new(word);
        let is_ours = files::stays_inside(path) && !path.iter().any(|part| part.eq_ignore_ascii_case(".git"));
        if is_ours {
            Ok(path.iter().filter(|part| *part != ".").collect())
        } else {
            Err(format!("'{word}' is not inside the lane"))
        }
    };
    value.split_whitespace().map(inside).collect()
}

/// The error does not repeat the value, which may hold a password.
fn server(value: &str) -> Result<Option<Server>, String> {
    let name =
        value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).or(value.strip_prefix('$')).unwrap_or(value);
    match value {
        "" => Ok(None),
        _ if is_key(name) => Ok(Some(Server::Variable(name.into()))),
        _ if value.contains("://") => Ok(Some(Server::Url(value.into()))),
        _ => Err("expected a server's URL, or the name of a variable that holds one".into()),
    }
}

fn seconds(value: &str) -> Result<Duration, String> {
    let number = value.trim().parse().ok().filter(|number| *number > 0.0 && *number <= MAX_SECONDS);
    number.map(Duration::from_secs_f64).ok_or(format!("'{value}' is not a number of seconds, above 0 and up to a week"))
}

fn choice(value: &str, on: &str, off: &[&str]) -> Result<bool, String> {
    match value.trim().to_ascii_lowercase().as_str() {
        word if word == on => Ok(true),
        word if off.contains(&word) => Ok(false),
        _ => Err(format!("'{value}' is neither {on} nor {}", off[1])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::dotenv;

    fn read(text: &str) -> Result<Keys> {
        Keys::from_assignments("profile.env".as_ref(), dotenv::parse(text).into_iter().flatten().collect())
    }

    #[test]
    fn bases_default_by_position_and_match_in_either_case() {
        let keys = read("PORT_BASE_API=8000\nports=\"api my-fe db\"\nPORT_BASE_my_fe=5170").unwrap();
        let ports: Vec<_> = keys.ports.iter().map(|port| (port_variable(&port.name), port.base)).collect();
        assert_eq!(ports, [("API_PORT".into(), 8000), ("MY_FE_PORT".into(), 5170), ("DB_PORT".into(), 5000)]);
    }

    #[test]
    fn a_mistake_names_its_file_line_and_key() {
        for (line, complaint) in [
            ("PORTS=3000", "is not a name"),
            ("PORTS='web WEB'", "twice"),
            ("PORT=web", "did you mean PORTS?"),
            ("PORT_BASE_api=80", "no port of that name"),
            ("PORT_BASE_web=$(id)", "'$(id)' is not a number"),
            ("LANE_DIRS=../up", "not inside the lane"),
            ("LANE_DIRS=/tmp/x", "not inside the lane"),
            ("INSTALL_INPUTS=../up", "not inside the lane"),
            ("MIGRATE_INPUTS=!db", "is no glob"),
            ("HOOK_TIMEOUT=nan", "not a number of seconds"),
            ("RESTART=always", "neither on-failure"),
        ] {
            let message = read(&format!("PORTS=web\n{line}")).unwrap_err().message;
            assert!(message.starts_with("profile.env:2: ") && message.contains(complaint), "{message}");
        }
    }
}
