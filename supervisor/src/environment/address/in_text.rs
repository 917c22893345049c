//! Databases that one value spells out: as URLs, as a string of keywords, or in the form of Go's MySQL driver.

use std::ops::Range;
use std::sync::LazyLock;

use ccam_state::{Address, Engine};
use regex_lite::Regex;

use super::ServerUrl;
use super::blocked::{self, Reason};
use super::mention::{Decide, Mention};
use super::url::Target;
use super::words::{has_word, splice};
use crate::profile::pattern;

/// libpq's `host=a dbname=b`, PDO's `pgsql:host=a;dbname=b` and .NET's `Host=a;Database=b`.
static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)(?:^|[\s;:"'])(hostaddr|host|server|port|dbname|database|username|user id|user|uid|password|pwd)\s*=\s*(?:'([^']*)'|([^\s;"']*))"#,
    )
});
static GO_FORM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([^\s:@/"']*)(?::([^\s/][^\s]*|))?@tcp\(([^():]*)(?::(\d+))?\)/([\w-]+)"#));

pub fn rewrite(key: &str, value: &str, decide: Decide) -> String {
    let lower = value.to_ascii_lowercase();
    if lower.contains("@tcp(") {
        go_form(key, value, decide).unwrap_or_else(|| value.into())
    } else if value.contains("://") {
        urls(key, value, decide)
    } else if lower.contains('=') && (lower.contains("dbname") || lower.contains("database")) {
        keywords(key, value, decide).unwrap_or_else(|| value.into())
    } else {
        value.into()
    }
}

fn urls(key: &str, value: &str, decide: Decide) -> String {
    let mut edits = Vec::new();
    let mut from = 0;
    while let Some(mark) = value[from..].find("://").map(|at| from + at) {
        let start = from + value[from..mark].trim_end_matches(is_in_scheme).len();
        // The dash of `${NAME:-redis://…}` is no part of the scheme.
        let start = mark - value[start..mark].trim_start_matches(|c: char| !c.is_ascii_alphabetic()).len();
        let scheme = &value[start..mark];
        from = mark + "://".len();
        let Some(engine) = ServerUrl::engine_of(scheme) else { continue };
        let end = from + url_length(&value[from..], engine, start == 0);
        let text = &value[start..end];
        if scheme != "unix" || has_word(key, &["REDIS", "VALKEY"]) || text.contains("redis") {
            edits.extend(moved_url(key, text, engine, decide).map(|moved| (start..end, moved)));
            from = end;
        }
    }
    splice(value, edits)
}

fn is_in_scheme(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+-._".contains(c)
}

/// `rest` is what follows `://`. Where the URL `starts_the_value`, its password may hold any character.
fn url_length(rest: &str, engine: Engine, starts_the_value: bool) -> usize {
    let before_next_url = rest.match_indices("://").find_map(|(mark, _)| {
        rest[..mark].trim_end_matches(is_in_scheme).strip_suffix([',', ';', '|', ' ']).map(str::len)
    });
    let rest = &rest[..before_next_url.unwrap_or(rest.len())];
    let login = rest.find('@').filter(|at| starts_the_value && !rest[..*at].contains('/')).unwrap_or(0);
    let ends_it = |c: char| c.is_whitespace() || "\"'`<>\\".contains(c) || c == ';' && engine == Engine::Other;
    let length = rest[login..].find(ends_it).map_or(rest.len(), |at| login + at);
    let mut url = rest[..length].trim_end_matches([',', ';']);
    // A bracket that the URL did not open belongs to the text around it.
    for (open, close) in [('{', '}'), ('(', ')'), ('[', ']')] {
        while url.ends_with(close) && url.matches(close).count() > url.matches(open).count() {
            url = &url[..url.len() - 1];
        }
    }
    url.len()
}

/// `None` if it stays as it is.
fn moved_url(key: &str, text: &str, engine: Engine, decide: Decide) -> Option<String> {
    let Some(url) = ServerUrl::parse(text) else {
        let address = Address { engine, host: String::new(), port: None, name: String::new() };
        let target = decide(&Mention { keys: vec![key.into()], address, login: None });
        let scheme = text.split_once("://")?.0;
        let nowhere = format!("{scheme}://{}", blocked::bare_host(Reason::Malformed));
        return blocked::is_blocked(&target.address.host).then_some(nowhere);
    };
    let written = url.database();
    let login = url.moved_to(&blocked::unblock(&written).into());
    let target = ask(key, &written, login, decide)?;
    Some(url.moved_to(&target).reveal())
}

/// `None` if what is `written` is right, or is no database of the user's.
fn ask(key: &str, written: &Address, login: ServerUrl, decide: Decide) -> Option<Target> {
    let address = blocked::unblock(written);
    let follows_a_variable = address.name.contains(['$', '{', '%']);
    let is_only_a_server = address.name.is_empty() && address.is_local() && address.engine != Engine::Other;
    if blocked::is_bare_host(&written.host) || address.is_local() && follows_a_variable || is_only_a_server {
        return None;
    }
    let target = decide(&Mention { keys: vec![key.into()], address, login: Some(login) });
    (target.address != *written || target.login.is_some()).then_some(target)
}

fn keywords(key: &str, value: &str, decide: Decide) -> Option<String> {
    let pairs: Vec<(String, Range<usize>)> = KEYWORD
        .captures_iter(value)
        .filter_map(|found| Some((found[1].to_ascii_lowercase(), found.get(2).or(found.get(3))?.range())))
        .collect();
    let span = |names: &[&str]| pairs.iter().rfind(|(name, _)| names.contains(&name.as_str())).map(|it| it.1.clone());
    let text = |names: &[&str]| span(names).map(|span| &value[span]);
    let (hosts, users) = (["host", "hostaddr", "server"], ["user", "username", "user id", "uid"]);
    let name = span(&["dbname"]).or_else(|| span(&hosts).and(span(&["database"])))?;
    let engine = match span(&["dbname"]) {
        _ if value.starts_with("mysql:") => Engine::Mysql,
        Some(_) => Engine::Postgres,
        None => Engine::Sql,
    };
    let written = Address {
        engine,
        host: text(&hosts).unwrap_or_default().into(),
        port: text(&["port"]).and_then(|port| port.parse().ok()),
        name: value[name.clone()].into(),
    };
    let login = ServerUrl::of(&blocked::unblock(&written), text(&users), text(&["password", "pwd"]));
    let Target { address, login } = ask(key, &written, login, decide)?;

    let mut wanted: Vec<(&[&str], String)> = Vec::new();
    if address.host != written.host && (span(&hosts).is_some() || !blocked::is_blocked(&address.host)) {
        wanted.push((&hosts, address.host.clone()));
    }
    if address.port != written.port {
        wanted.extend(address.effective_port().map(|port| (&["port"][..], port.to_string())));
    }
    if let Some(login) = login {
        wanted.extend(login.user().map(|user| (&users[..], user)));
        wanted.extend(login.password().map(|password| (&["password", "pwd"][..], password)));
    }
    let mut edits = vec![(name, address.name)];
    let (end, separator) = (pairs.last()?.1.end, if value.contains(';') { ';' } else { ' ' });
    let end = end + usize::from(value[end..].starts_with('\''));
    for (names, text) in wanted {
        edits.push(span(names).map_or((end..end, format!("{separator}{}={text}", names[0])), |span| (span, text)));
    }
    Some(splice(value, edits))
}

fn go_form(key: &str, value: &str, decide: Decide) -> Option<String> {
    let found = GO_FORM.captures(value)?;
    let port = found.get(4).and_then(|port| port.as_str().parse().ok());
    let written = Address { engine: Engine::Mysql, host: found[3].into(), port, name: found[5].into() };
    let own = ServerUrl::of(&blocked::unblock(&written), Some(&found[1]), found.get(2).map(|it| it.as_str()));
    let Target { address, login } = ask(key, &written, own.clone(), decide)?;
    let login = login.unwrap_or(own);
    let after_colon = |part: Option<String>| part.map(|part| format!(":{part}")).unwrap_or_default();
    let (user, password) = (login.user().unwrap_or_default(), after_colon(login.password()));
    let port = after_colon(address.port.map(|port| port.to_string()));
    let moved = format!("{user}{password}@tcp({}{port})/{}", address.host, address.name);
    Some(splice(value, vec![(found.get(0)?.range(), moved)]))
}
