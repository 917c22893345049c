//! The one finder of addresses: values that name a path, a port or a database of the user's.
//!
//! It goes by the value, whatever its key is called, and reads no file and asks no server. Finding and moving are one
//! pass, so nothing can be found that is not moved.

pub mod blocked;
mod group;
mod in_text;
mod places;
#[cfg(test)]
mod tests;
mod url;

use ccam_state::{Address, Engine};
pub use group::{goes_with_a_host, has_a_host};
pub use places::{Places, is_for_a_browser};
pub use url::ServerUrl;

/// A key and its value.
pub type Setting = (String, String);

/// One place at which the settings name a database.
#[derive(Clone)]
pub struct Mention {
    /// The key that names it, then the others of its group.
    pub keys: Vec<String>,
    /// If we blocked the value earlier, this is what it named before.
    pub address: Address,
    /// How to connect to it. A URL that does not parse has none.
    pub login: Option<ServerUrl>,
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

pub type Decide<'a> = &'a mut dyn FnMut(&Mention) -> Target;

/// The settings with each address moved, in their order, followed by any keys that a group needs and lacks.
///
/// `inherited` holds the settings that these are laid over, from which a group takes the keys that it leaves out.
pub fn rewrite(settings: &[Setting], inherited: &[Setting], places: &Places, decide: Decide) -> Vec<Setting> {
    let mut decide = |mention: &Mention| match places.database_of_the_stack(&mention.address) {
        Some(address) => address.into(),
        None => decide(mention),
    };
    let mut moved: Vec<Setting> =
        settings.iter().map(|(key, value)| (key.clone(), in_text::rewrite(key, value, &mut decide))).collect();
    group::rewrite(settings, inherited, places, &mut decide, &mut moved);
    for (key, value) in moved.iter_mut().filter(|(key, _)| !places.shared.contains(key)) {
        *value = places.moved(key, value, settings);
    }
    moved
}

pub fn mentions(settings: &[Setting], inherited: &[Setting], places: &Places) -> Vec<Mention> {
    let mut found = Vec::new();
    rewrite(settings, inherited, places, &mut |mention| {
        found.push(mention.clone());
        mention.address.clone().into()
    });
    found
}

/// The kind of server that a scheme, a driver or a word in a key stands for.
pub fn engine_called(word: &str) -> Option<Engine> {
    Some(match word.to_ascii_lowercase().as_str() {
        "postgres" | "postgresql" | "postgis" | "pgsql" | "psql" | "pg" => Engine::Postgres,
        "mysql" | "mysql2" | "mariadb" | "trilogy" => Engine::Mysql,
        "ecto" => Engine::Sql,
        "redis" | "rediss" | "valkey" | "valkeys" => Engine::Redis,
        "mongo" | "mongodb" => Engine::Mongo,
        "sqlserver" | "sqlsrv" | "mssql" | "oracle" | "clickhouse" | "cockroachdb" | "neo4j" | "libsql" | "prisma" => {
            Engine::Other
        }
        _ => return None,
    })
}

/// The words of a key or of a file's name, in upper case.
pub fn words(key: &str) -> Vec<String> {
    key.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_uppercase).collect()
}

pub fn has_word(key: &str, wanted: &[&str]) -> bool {
    key.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| wanted.iter().any(|it| it.eq_ignore_ascii_case(word)))
}
