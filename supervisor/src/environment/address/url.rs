//! A server's URL, cut into parts that go back together as they were written.
//!
//! A general URL parser will not do: libpq allows several hosts, or a user and no host, and an app must get its own
//! scheme and parameters back untouched.

use ccam_state::{Address, Engine};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::words::engine_called;

const NAME_PARAMETERS: [&str; 3] = ["dbname", "database", "db"];
const SOCKET_PARAMETERS: [&str; 4] = ["host", "socket", "unix_socket", "socketpath"];

/// It has no `Debug` or `Display`, so that its password cannot be printed by accident.
#[derive(Clone)]
pub struct ServerUrl {
    pub engine: Engine,
    scheme: String,
    user: Option<String>,
    password: Option<String>,
    hosts: String,
    path: String,
    /// Each `key=value`.
    query: Vec<String>,
    fragment: Option<String>,
}

impl ServerUrl {
    /// `None` if this is no database's URL, or a malformed one.
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.trim().split_once("://")?;
        let (rest, fragment) = cut(rest, '#');
        let (rest, query) = cut(rest, '?');
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (login, hosts) =
            authority.rsplit_once('@').map_or((None, authority), |(login, hosts)| (Some(login), hosts));
        let (user, password) = login.map(|login| cut(login, ':')).unzip();
        let url = Self {
            engine: Self::engine_of(scheme)?,
            scheme: scheme.into(),
            user: user.map(Into::into),
            password: password.flatten().map(Into::into),
            hosts: hosts.into(),
            path: path.into(),
            query: query.unwrap_or_default().split('&').filter(|pair| !pair.is_empty()).map(Into::into).collect(),
            fragment: fragment.map(Into::into),
        };
        // These are what a password with a bare `/`, `?` or `#` looks like, and it must not be stored as a path.
        let has_stray_at = path.contains('@') && (login.is_some() || !hosts.is_empty())
            || fragment.is_some_and(|it| it.contains('@'))
            || url.query.iter().any(|pair| pair.contains('@') && key_of(pair) != "user" && !is_secret(pair));
        let has_bad_port =
            |(_, port): &(String, Option<String>)| port.as_ref().is_some_and(|it| it.parse::<u16>().is_err());
        (!has_stray_at && !url.hosts().iter().any(has_bad_port)).then_some(url)
    }

    /// A scheme may name a driver too, as `postgresql+asyncpg` and `db+mysql` do.
    pub fn engine_of(scheme: &str) -> Option<Engine> {
        scheme.split('+').find_map(engine_called).or((scheme == "unix").then_some(Engine::Redis))
    }

    /// For a database that is spelled in another way.
    pub fn of(address: &Address, user: Option<&str>, password: Option<&str>) -> Self {
        let scheme = match address.engine {
            Engine::Postgres | Engine::Sql | Engine::Other => "postgresql",
            Engine::Mysql => "mysql",
            Engine::Redis => "redis",
            Engine::Mongo => "mongodb",
        };
        let password = password.filter(|password| !password.is_empty());
        let mut url = Self {
            engine: address.engine,
            scheme: scheme.into(),
            user: user.filter(|user| !user.is_empty()).or(password.map(|_| "")).map(encode),
            password: password.map(encode),
            hosts: String::new(),
            path: String::new(),
            query: Vec::new(),
            fragment: None,
        };
        url.set_server(address);
        url.with_database(&address.name)
    }

    /// For a URL whose keys did not say which kind of server it is.
    pub fn with_engine(&self, engine: Engine) -> Self {
        match self.engine {
            Engine::Sql => {
                Self::of(&Address { engine, ..self.database() }, self.user().as_deref(), self.password().as_deref())
            }
            _ => self.clone(),
        }
    }

    /// Without a driver's name, as in `postgresql+asyncpg`.
    pub fn base_scheme(&self) -> String {
        cut(&self.scheme, '+').0.to_ascii_lowercase()
    }

    /// Each with its port, if it has one.
    pub fn hosts(&self) -> Vec<(String, Option<String>)> {
        let split = |host: &str| {
            let (name, port) = host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""));
            (decode(name.trim_matches(['[', ']'])), (!port.is_empty()).then(|| port.into()))
        };
        self.hosts.split(',').filter(|host| !host.is_empty()).map(split).collect()
    }

    pub fn parameter(&self, key: &str) -> Option<String> {
        self.query.iter().rfind(|pair| key_of(pair) == key).map(|pair| decode(cut(pair, '=').1.unwrap_or_default()))
    }

    pub fn user(&self) -> Option<String> {
        self.parameter("user").or(self.user.as_deref().map(decode)).filter(|user| !user.is_empty())
    }

    pub fn password(&self) -> Option<String> {
        let written = self.parameter("password").or(self.parameter("pass")).or(self.password.as_deref().map(decode));
        written.filter(|password| !password.is_empty())
    }

    pub fn path(&self) -> String {
        decode(&self.path)
    }

    pub fn fragment(&self) -> Option<&str> {
        self.fragment.as_deref()
    }

    /// Whether the path is that of a Redis socket, not the name of a database.
    pub fn is_socket_path(&self) -> bool {
        matches!(self.scheme.to_ascii_lowercase().rsplit('+').next(), Some("unix" | "socket"))
    }

    /// The database that the URL names.
    pub fn database(&self) -> Address {
        let in_path = (!self.is_socket_path()).then(|| self.path().trim_matches('/').into());
        let written = NAME_PARAMETERS.iter().find_map(|key| self.parameter(key)).or(in_path);
        let name = written.filter(|name| !name.is_empty()).unwrap_or_else(|| match self.engine {
            Engine::Redis => "0".into(),
            Engine::Postgres => self.user().unwrap_or_default(),
            _ => String::new(),
        });
        let (host, port) = match &self.hosts()[..] {
            _ if self.is_socket_path() => (self.path(), None),
            [] => (String::new(), None),
            [only] => only.clone(),
            _ => (self.hosts.clone(), None),
        };
        Address {
            engine: self.engine,
            host: SOCKET_PARAMETERS.iter().find_map(|key| self.parameter(key)).unwrap_or(host),
            port: self.parameter("port").or(port).and_then(|port| port.parse().ok()),
            name,
        }
    }

    /// Where the server is, as it was written.
    pub fn address(&self) -> String {
        if self.is_socket_path() {
            return self.path();
        }
        let host = SOCKET_PARAMETERS.iter().find_map(|key| self.parameter(key)).unwrap_or_else(|| decode(&self.hosts));
        let host = if host.is_empty() { "the default address".into() } else { host };
        host + &self.parameter("port").map(|port| format!(":{port}")).unwrap_or_default()
    }

    pub fn has_same_login(&self, other: &Self) -> bool {
        self.database().is_on_server_of(&other.database()) && self.user() == other.user()
    }

    /// Parameters that would name another database are left out.
    pub fn with_database(&self, name: &str) -> Self {
        let mut url = self.clone();
        // MongoDB looks for the user in the database that the URL names.
        let former = self.database().name;
        if self.engine == Engine::Mongo && self.user().is_some() && self.parameter("authsource").is_none() {
            let former = super::blocked::unblock(&self.database()).name;
            url.query.push(format!("authSource={}", if former.is_empty() { "admin".into() } else { encode(&former) }));
        }
        url.query.retain(|pair| !NAME_PARAMETERS.contains(&key_of(pair).as_str()));
        if url.is_socket_path() {
            url.query.push(format!("db={name}"));
        } else if !name.is_empty() || !former.is_empty() {
            url.path = format!("/{}", encode(name));
        }
        url
    }

    /// Only what differs from the target is changed.
    pub fn moved_to(&self, target: &Target) -> Self {
        let mut url = self.clone();
        if let Some(login) = &target.login {
            // The driver and its options are the app's; the rest belongs to the server.
            let is_the_apps = |pair: &&String| {
                let key = key_of(pair);
                let is_about_server =
                    SOCKET_PARAMETERS.contains(&key.as_str()) || ["port", "user"].contains(&key.as_str());
                !is_about_server && !is_secret(pair) && !key.starts_with("ssl") && login.parameter(&key).is_none()
            };
            url = login.clone();
            url.query.extend(self.query.iter().filter(is_the_apps).cloned());
            if self.engine != Engine::Redis {
                url.scheme.clone_from(&self.scheme);
            }
        }
        let now = url.database();
        if (&now.host, now.port) != (&target.address.host, target.address.port) {
            url.set_server(&target.address);
        }
        if url.database().name == target.address.name { url } else { url.with_database(&target.address.name) }
    }

    fn set_server(&mut self, Address { host, port, .. }: &Address) {
        let name = self.database().name;
        let was_socket_path = self.is_socket_path();
        self.query.retain(|pair| key_of(pair) != "port" && !SOCKET_PARAMETERS.contains(&key_of(pair).as_str()));
        let (is_socket, after_host) = (host.starts_with('/'), port.map(|port| format!(":{port}")).unwrap_or_default());
        let socket = host.split('/').map(encode).collect::<Vec<_>>().join("/");
        match self.engine {
            Engine::Redis if is_socket => {
                (self.scheme, self.hosts, self.path) = ("unix".into(), String::new(), socket);
                *self = self.with_database(&name);
            }
            Engine::Mysql if is_socket => {
                self.hosts = format!("localhost{after_host}");
                self.query.push(format!("socket={socket}"));
            }
            Engine::Postgres | Engine::Sql if is_socket || host.is_empty() => {
                self.hosts = String::new();
                self.query.extend(is_socket.then(|| format!("host={socket}")));
                self.query.extend(port.map(|port| format!("port={port}")));
            }
            _ if is_socket => self.hosts = encode(host),
            _ if host.parse::<std::net::Ipv6Addr>().is_ok() => self.hosts = format!("[{host}]{after_host}"),
            _ => self.hosts = format!("{host}{after_host}"),
        }
        if was_socket_path && !is_socket {
            self.scheme = "redis".into();
            *self = self.with_database(&name);
        }
    }

    pub fn without_password(&self) -> Self {
        let query = self.query.iter().filter(|pair| !is_secret(pair)).cloned().collect();
        Self { password: None, query, ..self.clone() }
    }

    /// The whole text, password and all.
    pub fn reveal(&self) -> String {
        let after = |mark: char, part: Option<&str>| part.map(|part| format!("{mark}{part}")).unwrap_or_default();
        let login = self.user.as_ref().map(|user| format!("{user}{}@", after(':', self.password.as_deref())));
        let query = after('?', Some(self.query.join("&")).filter(|query| !query.is_empty()).as_deref());
        let Self { scheme, hosts, path, .. } = self;
        format!("{scheme}://{}{hosts}{path}{query}{}", login.unwrap_or_default(), after('#', self.fragment()))
    }
}

fn cut(text: &str, mark: char) -> (&str, Option<&str>) {
    text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn encode(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

fn key_of(pair: &str) -> String {
    decode(cut(pair, '=').0).to_ascii_lowercase()
}

fn is_secret(pair: &str) -> bool {
    ["pass", "pwd", "secret", "token"].iter().any(|word| key_of(pair).contains(word))
}

/// What a mention is to name instead.
#[derive(Clone)]
pub struct Target {
    pub address: Address,
    /// The login to use, if the mention's own is for another server.
    pub login: Option<ServerUrl>,
}

impl From<Address> for Target {
    fn from(address: Address) -> Self {
        Self { address, login: None }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_the_database_changes_in_a_lanes_url() {
        for (given, wanted) in [
            ("postgresql+asyncpg://u:p%40@h:1/app?schema=a", "postgresql+asyncpg://u:p%40@h:1/7?schema=a"),
            ("postgres://u@/app?host=/run/pg&dbname=app", "postgres://u@/7?host=/run/pg"),
            ("postgres://a:1,[::1]", "postgres://a:1,[::1]/7"),
            ("postgres://%2Frun%2Fpg?user=a@b", "postgres://%2Frun%2Fpg/7?user=a@b"),
            ("rediss://:p@h/0?db=0#insecure", "rediss://:p@h/7#insecure"),
            ("unix:///run/a@b.sock?db=2", "unix:///run/a@b.sock?db=7"),
        ] {
            assert_eq!(ServerUrl::parse(given).unwrap().with_database("7").reveal(), wanted);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_part_of_a_password_is_kept_or_shown(password in "[1@/?#:=&%Z]{0,6}Z[1@/?#:=&%Z]{0,6}") {
            let kept = ServerUrl::parse(&format!("postgres://u:{password}@h/app"))
                .map(|url| format!("{} {} {:?}", url.without_password().reveal(), url.address(), url.database()))
                .unwrap_or_default();
            prop_assert!(!kept.contains('Z'), "{kept}");
        }
    }
}
