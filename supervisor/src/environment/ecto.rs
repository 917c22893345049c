//! The repositories in the config of a Mix project, such as `config :shop, Shop.Repo, database: "shop_dev"`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::profile::pattern;

/// The formatter indents each line of a statement after its first.
static REPOSITORY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^config[ (]:\w+,\s*([\w.:]+),(.*(?:\n[ \t].*|\n\r?$)*)"));
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"\b(\w+):\s+((?:"(?:#\{[^}]*\}|\\.|[^"\\])*"|\((?:[^()]|\([^()]*\))*\)|\|\|\s*|[^,\n#"(])+)"#)
});
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^System\.(?:get_env|fetch_env!)\("(\w+)"(?:,\s*("[^"]*"))?\)(?:\s*\|\|\s*(".*"|\d+))?$"#)
});
static INTERPOLATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"#\{([^}]*)\}"));

pub struct Repository {
    /// Such as `Shop.Repo`.
    pub module: String,
    /// Those whose value can be told without running the file.
    pub fields: BTreeMap<String, String>,
}

/// Any key of an app may be one. Of Elixir code, only literals and reads of the environment are understood.
pub fn repositories(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Vec<Repository> {
    let repository = |statement: Captures| {
        let lines = statement[2].lines().filter(|line| !line.trim_start().starts_with('#'));
        let body = lines.collect::<Vec<_>>().join("\n");
        let fields = FIELD.captures_iter(&body).filter_map(|it| Some((it[1].into(), evaluate(&it[2], lookup)?)));
        let fields = fields.filter(|(_, value): &(_, String)| !value.is_empty());
        Repository { module: statement[1].into(), fields: fields.collect() }
    };
    REPOSITORY.captures_iter(text).map(repository).collect()
}

fn evaluate(code: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let code = code.trim();
    if let Some(argument) = code.strip_prefix("String.to_integer(").and_then(|rest| rest.strip_suffix(')')) {
        return evaluate(argument, lookup);
    }
    if let Some(read) = VARIABLE.captures(code) {
        let fallback = read.get(2).or(read.get(3)).map_or("\"\"", |it| it.as_str());
        return lookup(&read[1]).or_else(|| evaluate(fallback, lookup));
    }
    let Some(text) = code.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return code.parse::<u16>().ok().map(|number| number.to_string());
    };
    let mut is_known = true;
    let filled = INTERPOLATION.replace_all(text, |part: &Captures| {
        let value = evaluate(&part[1], lookup);
        is_known &= value.is_some();
        value.unwrap_or_default()
    });
    is_known.then(|| filled.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_and_reads_of_the_environment_are_understood_and_other_code_is_not() {
        let text = r#"
config :shop, Shop.Repo,
  username: System.get_env("DB_USER") || "postgres",
  password: secret(:db, "password"),

  # database: "old",
  hostname: System.get_env("DB_HOST", "localhost"), # Or Docker's.
  port: String.to_integer(System.get_env("DB_PORT") || "5433"),
  database: "shop_test#{System.get_env("MIX_TEST_PARTITION")}",
  pool: Ecto.Adapters.SQL.Sandbox

config :shop, ShopWeb.Endpoint, server: false
config :shop, Shop.Repo.Replica, url: "ecto://localhost/#{name}", database: "copy"
"#;
        for text in [text.into(), text.replace('\n', "\r\n")] {
            let found = repositories(&text, &|name| (name == "DB_USER").then(|| "me".into()));
            assert_eq!(
                Vec::from_iter(found.iter().map(|it| format!("{} {:?}", it.module, it.fields))),
                [
                    r#"Shop.Repo {"database": "shop_test", "hostname": "localhost", "port": "5433", "username": "me"}"#,
                    "ShopWeb.Endpoint {}",
                    r#"Shop.Repo.Replica {"database": "copy"}"#,
                ]
            );
        }
    }
}
