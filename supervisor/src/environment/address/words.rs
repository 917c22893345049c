//! The words in keys and values.

use std::ops::Range;

use ccam_state::Engine;

/// A key and its value.
pub type Setting = (String, String);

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

/// Replaces spans that do not overlap.
pub fn splice(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut result, mut copied) = (String::new(), 0);
    for (span, replacement) in edits {
        result.extend([&text[copied..span.start], &replacement]);
        copied = span.end;
    }
    result + &text[copied..]
}
