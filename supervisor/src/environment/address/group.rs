//! Databases that several keys spell together, as `DB_HOST` and `DB_DATABASE` do.

use std::collections::BTreeMap;

use ccam_state::{Address, Engine};

use super::mention::{Decide, Mention};
use super::url::Target;
use super::words::{Setting, engine_called, words};
use super::{Places, ServerUrl, blocked};

/// Words that mark a key as a database's, and do not tell one group from another.
const GENERAL_WORDS: [&str; 3] = ["DB", "DATABASE", "DATABASES"];
const OTHER_DATABASE_WORDS: [&str; 3] = ["SQL", "RDS", "TYPEORM"];
/// `DB_NAME_TEST` is a second name in the group of `DB_NAME`.
const VARIANTS: [&str; 5] = ["TEST", "TESTING", "SHADOW", "DEV", "DEVELOPMENT"];

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
enum Part {
    Host,
    Port,
    #[strum(to_string = "DB")]
    Name,
    User,
    Password,
    Driver,
}

/// One key of a group.
struct Member<'a> {
    key: &'a str,
    value: &'a str,
    part: Part,
    /// The words that the keys of its group have in common, and that other groups lack.
    family: Vec<String>,
    variant: Option<String>,
    /// As in `GEOIP_DB`, only its last word suggests a database.
    is_doubtful: bool,
    is_inherited: bool,
}

impl<'a> Member<'a> {
    fn of((key, value): &'a Setting, is_inherited: bool) -> Option<Self> {
        // In lower case they belong to a config file, whose sections we do not see.
        if value.is_empty() || key.contains(char::is_lowercase) {
            return None;
        }
        let mut family = match key.strip_prefix("PG").filter(|rest| !rest.contains('_')) {
            Some(rest) => vec!["PG".into(), rest.into()],
            None => words(key),
        };
        let variant = family.iter().position(|word| VARIANTS.contains(&word.as_str())).map(|at| family.remove(at));
        let last = family.pop()?;
        let part = match last.as_str() {
            "HOST" | "HOSTNAME" | "HOSTADDR" | "SERVER" | "ADDR" | "ADDRESS" => Part::Host,
            "PORT" => Part::Port,
            "NAME" | "DB" | "DATABASE" | "DBNAME" => Part::Name,
            "USER" | "USERNAME" => Part::User,
            "PASSWORD" | "PASS" | "PWD" => Part::Password,
            "CONNECTION" | "ENGINE" | "DIALECT" | "CLIENT" | "TYPE" | "ADAPTER" | "DRIVER" => Part::Driver,
            _ => return None,
        };
        let marks = |word: &String| {
            engine_called(word).is_some() || GENERAL_WORDS.iter().chain(&OTHER_DATABASE_WORDS).any(|it| it == word)
        };
        let is_doubtful = !family.iter().any(marks);
        if is_doubtful && (part != Part::Name || last == "NAME") {
            return None;
        }
        family.retain(|word| !GENERAL_WORDS.contains(&word.as_str()));
        Some(Self { key, value, part, family, variant, is_doubtful, is_inherited })
    }

    fn engine(&self) -> Option<Engine> {
        self.family.iter().find_map(|word| engine_called(word))
    }

    /// The name of a key that the group lacks.
    fn sibling_key(&self, part: Part) -> String {
        match self.key.rsplit_once('_') {
            Some((stem, _)) => format!("{stem}_{part}"),
            None if part == Part::Name => "PGDATABASE".into(),
            None => format!("PG{part}"),
        }
    }
}

/// The keys that belong with `anchor`, which is a name or a host.
struct Group<'a> {
    anchor: &'a Member<'a>,
    members: &'a [Member<'a>],
}

impl<'a> Group<'a> {
    /// The closest key for that part. `REDIS_CACHE_DB` takes `REDIS_HOST` unless there is a `REDIS_CACHE_HOST`.
    fn get(&self, part: Part) -> Option<&'a Member<'a>> {
        let anchor = self.anchor;
        if anchor.part == part {
            return Some(anchor);
        }
        let is_sql = anchor.engine().is_none_or(Engine::is_sql);
        let fits = |member: &&Member| {
            let is_parent = part != Part::Name
                && member.family.iter().all(|word| anchor.family.contains(word))
                && (is_sql || member.engine().is_some());
            member.part == part
                && (member.family == anchor.family || is_parent && !anchor.is_doubtful)
                && (member.variant.is_none() || member.variant == anchor.variant)
        };
        self.members.iter().filter(fits).max_by_key(|it| (it.family.len(), it.variant.is_some(), !it.is_inherited))
    }

    fn value(&self, part: Part) -> Option<&'a str> {
        self.get(part).map(|member| member.value)
    }

    /// What the keys say, and how to connect. `urls` are those of the same settings.
    fn read(&self, urls: &[ServerUrl], places: &Places) -> Option<(Address, ServerUrl)> {
        let driver = self.value(Part::Driver).unwrap_or_default();
        let port = self.value(Part::Port).and_then(|port| port.parse().ok());
        let by_port = [Engine::Postgres, Engine::Mysql, Engine::Mongo].into_iter().find(|it| it.usual_port() == port);
        let by_driver = words(driver).iter().find_map(|word| engine_called(word));
        let engine = self.anchor.engine().or(by_driver).or(by_port);
        let name = self.value(Part::Name).unwrap_or(if engine == Some(Engine::Redis) { "0" } else { "" });
        let is_a_file = driver.to_lowercase().contains("sqlite") && self.anchor.engine().is_none();
        if is_a_file || !is_a_name(name, engine) || name == blocked::NAME {
            return None;
        }
        let mut address =
            Address { engine: engine.unwrap_or(Engine::Sql), host: String::new(), port, name: name.into() };
        match self.value(Part::Host) {
            Some(host) if host.contains(['/', '$', ' ']) && !host.starts_with('/') => return None,
            Some(host) => match host.split_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?))) {
                Some((host, port)) => (address.host, address.port) = (host.into(), Some(port)),
                None => address.host = host.into(),
            },
            None if self.anchor.is_doubtful => return None,
            None => {
                let plain = blocked::unblock(&address).name;
                let fitting = || urls.iter().filter(|url| engine.is_none_or(|engine| engine.fits(url.engine)));
                let named = |name: &str| fitting().find(|url| blocked::unblock(&url.database()).name == name);
                if let Some(url) = named(&plain).or_else(|| named("")) {
                    let login = url.moved_to(&Address { name: plain, ..blocked::unblock(&url.database()) }.into());
                    return Some((Address { name: name.into(), ..login.database() }, login));
                } else if places.runs_compose {
                    // It is the name that the lane's own container gives its database.
                    return None;
                }
            }
        }
        let mut plain = blocked::unblock(&address);
        if plain.name.is_empty() && plain.is_local() || blocked::is_bare_host(&address.host) {
            return None;
        }
        if let Some(url) = urls.iter().find(|url| blocked::unblock(&url.database()).is_same_as(&plain)) {
            (address.engine, plain.engine) = (url.engine, url.engine);
        }
        Some((address, ServerUrl::of(&plain, self.value(Part::User), self.value(Part::Password))))
    }

    /// The values that make the group name `target`, each with its key.
    fn changes(&self, written: &Address, target: &Target) -> Vec<(Part, String, String)> {
        let Target { address, login } = target;
        let is_blocked = blocked::is_blocked(&address.host);
        let host = self.get(Part::Host);
        let mut parts = Vec::new();
        if address.name != written.name {
            parts.push((Part::Name, address.name.clone()));
        }
        let holds_port = host.is_some_and(|host| host.value.contains(':') && !host.value.contains("::"));
        // Where this file has no host to block, a blocked name is enough. A Redis number cannot be blocked.
        let needs_host = address.host != written.host && (!is_blocked || address.engine == Engine::Redis);
        if needs_host || host.is_some_and(|host| !host.is_inherited) {
            let port = address.port.filter(|_| holds_port).map(|port| format!(":{port}"));
            parts.push((Part::Host, format!("{}{}", address.host, port.unwrap_or_default())));
        }
        if address.port != written.port && !holds_port {
            parts.extend(address.effective_port().map(|port| (Part::Port, port.to_string())));
        }
        if let Some(login) = login {
            for (part, value) in [(Part::User, login.user()), (Part::Password, login.password())] {
                parts.extend(value.or(self.get(part).map(|_| String::new())).map(|value| (part, value)));
            }
        }
        let key = |part| self.get(part).map_or_else(|| self.anchor.sibling_key(part), |member| member.key.into());
        parts.into_iter().map(|(part, value)| (part, key(part), value)).collect()
    }
}

fn is_a_name(name: &str, engine: Option<Engine>) -> bool {
    if engine == Some(Engine::Redis) {
        return name.parse::<u32>().is_ok();
    }
    let is_a_word = name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    is_a_word && !["true", "false", "0", "1", "null"].contains(&name.to_lowercase().as_str())
}

pub fn has_a_host(settings: &[Setting]) -> bool {
    settings.iter().filter_map(|setting| Member::of(setting, false)).any(|member| member.part == Part::Host)
}

/// Whether `name` would name a database on a host that the settings have.
pub fn goes_with_a_host(name: &Setting, settings: &[Setting]) -> bool {
    let members: Vec<_> = settings.iter().filter_map(|setting| Member::of(setting, false)).collect();
    Member::of(name, false).filter(|anchor| anchor.part == Part::Name).is_some_and(|anchor| {
        let group = Group { anchor: &anchor, members: &members };
        group.get(Part::Host).is_some() && group.read(&[], &Places::default()).is_some()
    })
}

/// Sets the groups' keys in `moved`, which starts with the keys of `settings`.
pub fn rewrite(settings: &[Setting], inherited: &[Setting], places: &Places, decide: Decide, moved: &mut Vec<Setting>) {
    let own = settings.iter().filter_map(|setting| Member::of(setting, false));
    let members: Vec<_> = inherited.iter().filter_map(|setting| Member::of(setting, true)).chain(own).collect();
    if members.is_empty() {
        return;
    }
    let urls: Vec<_> = settings.iter().chain(inherited).filter_map(|(_, value)| ServerUrl::parse(value)).collect();
    let group_of = |anchor| Group { anchor, members: &members };
    let names = || members.iter().filter(|it| it.part == Part::Name && !it.is_inherited);
    // A host stands for a database by itself unless a name in this file goes with it.
    let stands_alone = |host: &&Member| {
        let is_default_name = |name: &&Member| name.family == host.family || host.engine() != Some(Engine::Redis);
        let mut groups = names().filter(is_default_name).map(group_of);
        host.part == Part::Host
            && !host.is_inherited
            && !groups.any(|group| group.get(Part::Host).is_some_and(|it| it.key == host.key))
    };
    let mut changes: BTreeMap<String, String> = BTreeMap::new();
    for group in names().chain(members.iter().filter(stands_alone)).map(group_of) {
        let Some((written, login)) = group.read(&urls, places) else { continue };
        let others = [Part::Host, Part::Name].into_iter().filter_map(|part| group.get(part));
        let keys = std::iter::once(group.anchor).chain(others).map(|member| member.key.into()).collect();
        let target = decide(&Mention { keys, address: blocked::unblock(&written), login: Some(login) });
        for (part, key, value) in group.changes(&written, &target) {
            // Several names may share a host. It stays open for any that works, unless only the host can be blocked.
            let is_blocked = |host: &str| blocked::is_blocked(host.split(':').next().unwrap_or_default());
            let is_outweighed = |earlier: &String| is_blocked(earlier) == (written.engine == Engine::Redis);
            if part != Part::Host || !changes.get(&key).is_some_and(is_outweighed) {
                changes.insert(key, value);
            }
        }
    }
    for (key, value) in changes {
        if !moved.iter().any(|(known, _)| *known == key) {
            moved.push((key, value));
            continue;
        }
        for setting in moved.iter_mut().filter(|(known, _)| *known == key) {
            setting.1.clone_from(&value);
        }
    }
}
