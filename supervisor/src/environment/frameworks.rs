//! Addresses in the config of a framework, read as settings so that the one finder can judge them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ccam_state::Address;
use regex_lite::{Captures, Regex};
use serde_yaml_ng::Value;

use super::address::{ServerUrl, Setting, blocked, engine_called, words};
use super::catalog::Paths;
use super::ecto;
use super::file_kinds::{Mode, RAILS_FILE, is_browser_test_config, is_config, is_mix_config, text_of};
use super::site::{File, Site};
use crate::profile::pattern;

/// The module of the Django preset, which moves the databases that the project's settings name.
const DJANGO_WRAPPER: &str = "lane_settings.py";

static ERB: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)<%(=?)(.*?)-?%>"));
static RUBY_VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^\s*ENV(?:\.fetch\(|\[)\s*["'](\w+)["']\s*[\])]?\s*(?:(?:,|\{|\|\|)\s*["']?([^"'{}()\s]*))?"#)
});
static PYTHON_ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"["'](ENGINE|NAME|HOST|PORT|USER|PASSWORD)["']\s*:\s*(?:[\w.]+[(\[]\s*["'](\w+)["']\s*(?:,\s*(?:default\s*=\s*)?)?)?(?:["']([^"'\n]*)["']|(\d+))?"#,
    )
});
static SCRIPT_FALLBACK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"process\.env\.(\w+)\s*(?:\?\?|\|\|)\s*["'`](https?://[^"'`$]+)["'`]"#));

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Default)]
pub struct Config {
    /// For each file, a URL for each database that it names.
    pub databases: Vec<(PathBuf, Vec<Setting>)>,
    pub has_rails: bool,
    pub has_mix: bool,
    pub moves_django: bool,
    /// Variables that a browser test reads, with the URL that it falls back to.
    pub fallbacks: Vec<Setting>,
}

impl Config {
    pub fn read(site: &Site, tracked: &Paths, files: &[File]) -> Self {
        let lookup = |name: &str| {
            let mut settings =
                files.iter().filter(|it| it.mode == Mode::Development).flat_map(|it| &it.content.settings);
            let from_caller = site.env.get(OsStr::new(name)).map(|value| value.to_string_lossy().into());
            let value = settings.find(|(key, _)| key == name).map(|(_, value)| value.clone()).or(from_caller)?;
            // The config may build other names from this one, and those must not change once it has been moved.
            let original = site.originals.iter().find(|(own, _)| *own == value).map(|(_, name)| name.clone());
            Some(original.or_else(|| blocked::former_name(&value)).unwrap_or(value))
        };
        let moves_django =
            site.profile.is_some_and(|it| text_of(&it.dir.join(DJANGO_WRAPPER)).contains("LANE_DATABASES"));
        let mut config = Self { moves_django, ..Self::default() };
        let mut paths: Vec<&Path> = tracked.iter().chain(site.known).map(PathBuf::as_path).collect();
        paths.push(RAILS_FILE.as_ref());
        paths.sort_unstable();
        paths.dedup();
        for path in paths.into_iter().filter(|path| is_config(path)) {
            if is_browser_test_config(path) {
                let text = text_of(&site.top.join(path));
                config.fallbacks.extend(SCRIPT_FALLBACK.captures_iter(&text).map(|it| (it[1].into(), it[2].into())));
            } else if path.ends_with(RAILS_FILE)
                || is_mix_config(path)
                || Mode::of(&path.to_string_lossy()) != Mode::Production && moves_django
            {
                let databases = databases(&site.top.join(path), &lookup);
                config.has_rails |= path.ends_with(RAILS_FILE) && !databases.is_empty();
                config.has_mix |= is_mix_config(path);
                config.databases.extend((!databases.is_empty()).then(|| (path.into(), databases)));
            }
        }
        config
    }
}

/// What the config of Rails, Mix or Django names.
pub fn databases(file: &Path, lookup: Lookup) -> Vec<Setting> {
    let text = text_of(file);
    if file.ends_with(RAILS_FILE) {
        return rails(&text, lookup);
    }
    if is_mix_config(file) {
        return mix(file, &text, lookup);
    }
    let names_redis = |line: &str| line.contains("redis://") && !line.trim_start().starts_with('#');
    let redis =
        (1..).zip(text.lines()).filter(|(_, line)| names_redis(line)).map(|(number, line)| (number, line.into()));
    django(&text, lookup)
        .into_iter()
        .chain(redis)
        .map(|(line, url)| (format!("the database on line {line}"), url))
        .collect()
}

/// `field` is asked for `adapter`, `database`, `host`, `port`, `username` and `password`.
fn url_from(field: Lookup) -> Option<String> {
    let engine = words(&field("adapter")?).iter().find_map(|word| engine_called(word))?;
    let name = field("database").filter(|name| !name.is_empty() && !name.contains('$'))?;
    let host = field("host").or(field("socket")).unwrap_or_default();
    let address = Address { engine, host, port: field("port").and_then(|port| port.parse().ok()), name };
    // MySQL's clients take no host to mean this machine, and its URLs must have one.
    let address = match address.host.is_empty() && engine == ccam_state::Engine::Mysql {
        true => Address { host: "localhost".into(), ..address },
        false => address,
    };
    engine
        .is_sql()
        .then(|| ServerUrl::of(&address, field("username").as_deref(), field("password").as_deref()).reveal())
}

/// The databases of the development and test environments. Of Ruby code, only a read of the environment is understood.
fn rails(text: &str, lookup: Lookup) -> Vec<Setting> {
    if text.is_empty() {
        return Vec::new();
    }
    let evaluate = |tag: &Captures| match RUBY_VARIABLE.captures(&tag[2]) {
        _ if tag[1].is_empty() => String::new(),
        Some(read) => {
            let fallback = read.get(2).map(|it| it.as_str()).filter(|it| *it != "nil").unwrap_or_default();
            lookup(&read[1]).unwrap_or(fallback.into())
        }
        None => "$unknown".into(),
    };
    let Ok(mut document) = serde_yaml_ng::from_str::<Value>(&ERB.replace_all(text, evaluate)) else {
        return Vec::new();
    };
    // Each pass undoes one level of `<<`, and Rails' own template has two.
    for _ in 0..3 {
        let _ = document.apply_merge();
    }
    let mut databases = Vec::new();
    for environment in ["development", "test"] {
        let config = &document[environment];
        let nested = config.as_mapping().into_iter().flatten().filter(|(_, entry)| entry.is_mapping());
        let nested =
            nested.map(|(name, entry)| (format!("{environment}.{}", name.as_str().unwrap_or_default()), entry));
        for (key, entry) in std::iter::once((environment.to_owned(), config)).chain(nested) {
            let field = |name: &str| {
                let text = entry[name].as_str().map(String::from).or(entry[name].as_u64().map(|it| it.to_string()));
                text.filter(|text| !text.is_empty() && !text.contains("$unknown"))
            };
            databases.extend(field("url").or_else(|| url_from(&field)).map(|url| (format!("the {key} database"), url)));
        }
    }
    databases
}

/// The adapter is named in the code and not in the config, so the project's lock file is asked for the driver.
fn mix(file: &Path, text: &str, lookup: Lookup) -> Vec<Setting> {
    let top = file.ancestors().nth(2).unwrap_or(file);
    let packages = text_of(&top.join("mix.lock")) + &text_of(&top.join("mix.exs"));
    let drivers = [(r#""postgrex":|\{:postgrex,"#, "postgresql"), (r#""myxql":|\{:myxql,"#, "mysql")];
    // A lock file also lists the drivers that a package could use, but only inside that package's own line.
    let is_listed = |driver: &str| pattern(&format!(r"(?m)^\s*(?:{driver})")).is_match(&packages);
    let adapter = drivers.into_iter().find(|(driver, _)| is_listed(driver)).map(|(_, adapter)| adapter);
    let common = ecto::repositories(&text_of(&file.with_file_name("config.exs")), lookup);
    let environment = if Mode::of(&file.file_name().unwrap_or_default().to_string_lossy()) == Mode::Test {
        "test"
    } else {
        "development"
    };
    let database = |ecto::Repository { module, fields }| {
        let inherited = common.iter().filter(|it| it.module == module).flat_map(|it| it.fields.clone());
        let all: BTreeMap<_, _> = inherited.chain(fields.clone()).collect();
        let field = |name: &str| match name {
            "adapter" => adapter.map(Into::into),
            // A path is a SQLite file, and a number is Redis's.
            "database" => {
                fields.get(name).filter(|it| !it.contains(['/', '.', ':']) && it.parse::<u16>().is_err()).cloned()
            }
            "host" => all.get("socket_dir").or(all.get("hostname")).cloned().or(Some("localhost".into())),
            _ => all.get(name).cloned(),
        };
        let url = fields.get("url").filter(|url| ServerUrl::parse(url).is_some_and(|url| url.engine.is_sql()));
        Some((format!("the {environment} database of {module}"), url.cloned().or_else(|| url_from(&field))?))
    };
    ecto::repositories(text, lookup).into_iter().filter_map(database).collect()
}

/// A URL for each entry of `DATABASES` that has a literal name, with the line of that name.
pub fn django(text: &str, lookup: Lookup) -> Vec<(usize, String)> {
    let mut databases = Vec::new();
    for (at, _) in text.match_indices("db.backends.") {
        let line_start = text[..at].rfind('\n').map_or(0, |end| end + 1);
        if text[line_start..at].contains('#') {
            continue;
        }
        let start = text[..at].rfind('{').unwrap_or(0);
        let entry = &text[start..text[at..].find('}').map_or(text.len(), |end| at + end)];
        let find = |wanted: &str| PYTHON_ENTRY.captures_iter(entry).find(|found| &found[1] == wanted);
        let field = |name: &str| {
            let found = match name {
                "adapter" => find("ENGINE"),
                "database" => find("NAME"),
                "username" => find("USER"),
                other => find(&other.to_uppercase()),
            }?;
            let literal = found.get(3).or(found.get(4)).map(|it| it.as_str().into());
            found.get(2).and_then(|variable| lookup(variable.as_str())).or(literal)
        };
        let place = find("NAME").and_then(|found| found.get(0)).map_or(at, |found| start + found.start());
        databases.extend(url_from(&field).map(|url| (text[..place].matches('\n').count() + 1, url)));
    }
    databases
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rails_names_a_database_for_each_environment_but_production() {
        let text = r#"
default: &default
  adapter: postgresql
  pool: <%= ENV.fetch("RAILS_MAX_THREADS") { 5 } %>
  host: <%= ENV["DB_HOST"] || "localhost" %>
  password: <%= Rails.application.credentials.password %>
development:
  primary: &primary
    <<: *default
    database: shop_development
  cache:
    <<: *primary
    database: shop_cache
test:
  <<: *default
  database: shop_test<%= ENV['NUMBER'] %>
production:
  <<: *default
  database: shop
"#;
        let urls = rails(text, &|_| None).into_iter().map(|(key, url)| format!("{key} {url}"));
        assert_eq!(
            Vec::from_iter(urls),
            [
                "the development.primary database postgresql://localhost/shop_development",
                "the development.cache database postgresql://localhost/shop_cache",
                "the test database postgresql://localhost/shop_test"
            ]
        );
    }

    #[test]
    fn django_names_its_literal_or_what_its_variable_holds() {
        let text = "DATABASES = {'default': {\n'ENGINE': 'django.db.backends.mysql',\n\
                    'NAME': os.environ.get('NAME', 'shop'), 'USER': 'me', 'PORT': 3307}}";
        assert_eq!(django(text, &|_| None), [(3, "mysql://me@localhost:3307/shop".into())]);
        assert_eq!(django(text, &|_| Some("other".into()))[0].1, "mysql://me@localhost:3307/other");
    }
}
