//! Where one of the user's databases is, and which of them a lane's database stands in for.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    Postgres,
    /// MariaDB too.
    Mysql,
    /// PostgreSQL or MySQL. Keys such as `DB_HOST` do not say which.
    Sql,
    Redis,
    Mongo,
    /// A kind of server on which we cannot make a database.
    Other,
}

impl Engine {
    pub fn is_sql(self) -> bool {
        matches!(self, Self::Postgres | Self::Mysql | Self::Sql)
    }

    /// Whether the two may be the same kind of server.
    pub fn fits(self, other: Self) -> bool {
        self == other || self.is_sql() && other.is_sql() && [self, other].contains(&Self::Sql)
    }

    pub fn usual_port(self) -> Option<u16> {
        match self {
            Self::Postgres => Some(5432),
            Self::Mysql => Some(3306),
            Self::Redis => Some(6379),
            Self::Mongo => Some(27017),
            Self::Sql | Self::Other => None,
        }
    }
}

impl std::fmt::Display for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Postgres => "PostgreSQL",
            Self::Mysql => "MySQL",
            Self::Sql => "SQL",
            Self::Redis => "Redis",
            Self::Mongo => "MongoDB",
            Self::Other => "unsupported",
        })
    }
}

/// It is spelled as the user wrote it, and holds no login.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub engine: Engine,
    /// A name, a socket's path, a list with commas, or empty for the client's default.
    pub host: String,
    pub port: Option<u16>,
    /// For Redis, the number.
    pub name: String,
}

impl Address {
    pub fn is_local(&self) -> bool {
        let host = self.host.to_ascii_lowercase();
        ["", "localhost", "host.docker.internal"].contains(&host.as_str())
            || host.starts_with('/')
            || host.ends_with(".localhost")
            || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
    }

    pub fn effective_port(&self) -> Option<u16> {
        self.port.or(self.engine.usual_port())
    }

    /// One spelling for each machine. A PostgreSQL socket is told apart by its port, and any other by its path.
    fn machine(&self) -> String {
        let is_told_by_path = self.host.starts_with('/') && self.engine != Engine::Postgres;
        if self.is_local() && !is_told_by_path { "localhost".into() } else { self.host.to_ascii_lowercase() }
    }

    pub fn is_on_server_of(&self, other: &Self) -> bool {
        let same_port = match (self.port, other.port) {
            (None, None) => true,
            _ => {
                self.port.or(self.engine.usual_port()).or(other.engine.usual_port())
                    == other.port.or(other.engine.usual_port()).or(self.engine.usual_port())
            }
        };
        self.engine.fits(other.engine) && self.machine() == other.machine() && same_port
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.name == other.name && self.is_on_server_of(other)
    }

    /// Such as `localhost:5432`.
    pub fn server(&self) -> String {
        match self.effective_port().filter(|_| !self.machine().starts_with('/')) {
            Some(port) => format!("{}:{port}", self.machine()),
            None => self.machine(),
        }
    }
}

/// Which of the user's databases one of a lane's stands in for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A lane has one main SQL database and one main Redis database. Either may exist only because the profile names a
    /// server.
    Main(Option<Address>),
    Extra(Address),
}

impl Role {
    pub fn is_main(&self) -> bool {
        matches!(self, Self::Main(_))
    }

    pub fn original(&self) -> Option<&Address> {
        match self {
            Self::Main(address) => address.as_ref(),
            Self::Extra(address) => Some(address),
        }
    }

    /// The folder for a Redis database's keys, within those of an undo record.
    pub fn part(&self) -> String {
        match self {
            Self::Main(_) => String::new(),
            Self::Extra(address) => format!("db{}@{}", address.name, address.server()).replace('/', "%2F"),
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Extra(one), Self::Extra(other)) => one.is_same_as(other),
            _ => self.is_main() && other.is_main(),
        }
    }
}
