//! A server's URL, cut into parts that go back together as they were written.
//!
//! A general URL parser will not do: libpq allows several hosts, or a user and no host, and an app must get its own
//! scheme and parameters back untouched.

use percent_encoding::percent_decode_str;
use strum::Display;

use crate::failure::Result;

#[derive(Clone, Copy, Debug, PartialEq, Display)]
pub enum Engine {
    #[strum(to_string = "PostgreSQL")]
    Postgres,
    Redis,
}

impl Engine {
    pub fn profile_key(self) -> &'static str {
        match self {
            Self::Postgres => "DATABASE",
            Self::Redis => "REDIS",
        }
    }

    fn schemes(self) -> &'static [&'static str] {
        match self {
            Self::Postgres => &["postgresql", "postgres", "postgis"],
            Self::Redis => &["redis", "rediss", "valkey", "valkeys", "unix"],
        }
    }
}

/// It has no `Debug` or `Display`, so that its password cannot be printed by accident.
#[derive(Clone)]
pub struct ServerUrl {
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
    pub fn parse(engine: Engine, text: &str) -> Result<Self> {
        let bad = |fault: &str| {
            super::error(
                format!("the server that {} names {fault}", engine.profile_key()),
                format!(
                    "write it as {}://user:password@host:port, with any of @ / ? # in the password percent-encoded",
                    engine.schemes()[0]
                ),
            )
        };
        let (scheme, rest) = text.trim().split_once("://").ok_or_else(|| bad("is not a URL"))?;
        let (rest, fragment) = cut(rest, '#');
        let (rest, query) = cut(rest, '?');
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (login, hosts) =
            authority.rsplit_once('@').map_or((None, authority), |(login, hosts)| (Some(login), hosts));
        let (user, password) = login.map(|login| cut(login, ':')).unzip();
        let url = Self {
            scheme: scheme.into(),
            user: user.map(Into::into),
            password: password.flatten().map(Into::into),
            hosts: hosts.into(),
            path: path.into(),
            query: query.unwrap_or_default().split('&').filter(|pair| !pair.is_empty()).map(Into::into).collect(),
            fragment: fragment.map(Into::into),
        };
        if !engine.schemes().contains(&url.base_scheme().as_str()) {
            return Err(bad(&format!("is not a {engine} URL")));
        }
        // These are what a password with a bare `/`, `?` or `#` looks like, and it must not be stored as a path.
        let has_stray_at = path.contains('@') && (login.is_some() || !hosts.is_empty())
            || fragment.is_some_and(|it| it.contains('@'))
            || url.query.iter().any(|pair| pair.contains('@') && key_of(pair) != "user" && !is_secret(pair));
        if has_stray_at
            || url.hosts().iter().any(|(_, port)| port.as_ref().is_some_and(|it| it.parse::<u16>().is_err()))
        {
            return Err(bad("has a malformed host, port or password"));
        }
        Ok(url)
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

    /// The database that the URL itself names: the user's own.
    pub fn database(&self) -> Option<String> {
        let in_path = (!self.is_socket_path()).then(|| self.path().trim_matches('/').into());
        self.parameter("dbname").or(self.parameter("db")).or(in_path).filter(|name| !name.is_empty())
    }

    /// Where the server is, for messages and for telling servers apart.
    pub fn address(&self) -> String {
        if self.is_socket_path() {
            return self.path();
        }
        let host = self.parameter("host").unwrap_or_else(|| decode(&self.hosts));
        let host = if host.is_empty() { "the default address".into() } else { host };
        host + &self.parameter("port").map(|port| format!(":{port}")).unwrap_or_default()
    }

    pub fn has_same_login(&self, other: &Self) -> bool {
        (self.address(), self.user()) == (other.address(), other.user())
    }

    /// Parameters that would name another database are left out.
    pub fn with_database(&self, name: &str) -> Self {
        let mut url = self.clone();
        url.query.retain(|pair| !matches!(key_of(pair).as_str(), "db" | "dbname" | "database"));
        if url.is_socket_path() {
            url.query.push(format!("db={name}"));
        } else {
            url.path = format!("/{name}");
        }
        url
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

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

fn key_of(pair: &str) -> String {
    decode(cut(pair, '=').0).to_ascii_lowercase()
}

fn is_secret(pair: &str) -> bool {
    ["pass", "pwd", "secret", "token"].iter().any(|word| key_of(pair).contains(word))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Engine::{Postgres, Redis};
    use super::*;

    #[test]
    fn only_the_database_changes_in_a_lanes_url() {
        for (engine, given, wanted) in [
            (Postgres, "postgresql+asyncpg://u:p%40@h:1/app?schema=a", "postgresql+asyncpg://u:p%40@h:1/7?schema=a"),
            (Postgres, "postgres://u@/app?host=/run/pg&dbname=app", "postgres://u@/7?host=/run/pg"),
            (Postgres, "postgres://a:1,[::1]", "postgres://a:1,[::1]/7"),
            (Postgres, "postgres://%2Frun%2Fpg?user=a@b", "postgres://%2Frun%2Fpg/7?user=a@b"),
            (Redis, "rediss://:p@h/0?db=0#insecure", "rediss://:p@h/7#insecure"),
            (Redis, "unix:///run/a@b.sock?db=2", "unix:///run/a@b.sock?db=7"),
        ] {
            assert_eq!(ServerUrl::parse(engine, given).unwrap().with_database("7").reveal(), wanted);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_part_of_a_password_is_kept_or_shown(password in "[1@/?#:=&%Z]{0,6}Z[1@/?#:=&%Z]{0,6}") {
            let kept = match ServerUrl::parse(Postgres, &format!("postgres://u:{password}@h/app")) {
                Ok(url) => url.without_password().reveal() + &url.address(),
                Err(error) => format!("{error:?}"),
            };
            prop_assert!(!kept.contains('Z'), "{kept}");
        }
    }
}
