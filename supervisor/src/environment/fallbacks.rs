//! Names that an env file leaves to the code, as `env("REDIS_CACHE_DB", "1")` does beside a file with `REDIS_HOST`.
//! Such a name is read as if the file set it, so that it moves with the rest of its group.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::address::{self, Setting};
use super::catalog::{self};
use super::file_kinds::{self, Mode, text_of};
use super::site::Site;
use crate::failure::Result;
use crate::profile::{Variables, pattern};

const MAX_FILES: usize = 200;

static FALLBACK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:[eE]nv|ENV|environ|config)(?:\.\w+)?[.(\[]\s*["']?([A-Z][A-Z0-9_]+)["']?(?:\s*,\s*(?:default\s*=\s*)?|[\])]*\s*(?:\|\||\?\?|\{|or )\s*)(?:["']([\w-]+)["']|(\d+))"#,
    )
});

/// The names that go with a host in `settings`, and that `is_set` does not know.
pub fn left_to_code(site: &Site, settings: &[Setting], is_set: &dyn Fn(&str) -> bool) -> Result<Variables> {
    let mut names = Variables::new();
    let Some(git) = site.git.filter(|_| address::has_a_host(settings)) else { return Ok(names) };
    for path in catalog::fallbacks(git, site.source)?.iter().take(MAX_FILES) {
        // Rails may read one variable with another fallback in each environment, and those are moved one by one.
        if Mode::of(&path.to_string_lossy()) == Mode::Development && !path.ends_with(file_kinds::RAILS_FILE) {
            for name in read(&text_of(&site.top.join(path))) {
                if !is_set(&name.0) && address::goes_with_a_host(&name, settings) {
                    names.entry(name.0).or_insert(name.1);
                }
            }
        }
    }
    Ok(names)
}

fn read(text: &str) -> Vec<Setting> {
    let setting = |found: regex_lite::Captures| Some((found[1].into(), found.get(2).or(found.get(3))?.as_str().into()));
    FALLBACK.captures_iter(text).filter_map(setting).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fallback_is_read_in_each_language() {
        for text in [
            "process.env.APP_DB || 'shop'",
            "process.env['APP_DB'] ?? 'shop'",
            "env('APP_DB', 'shop')",
            "os.getenv('APP_DB', 'shop')",
            "os.environ.get('APP_DB') or 'shop'",
            "env.str('APP_DB', default='shop')",
            "ENV.fetch('APP_DB') { 'shop' }",
        ] {
            assert_eq!(read(text), [("APP_DB".into(), "shop".into())], "{text}");
            assert!(pattern(&catalog::FALLBACK_SIGN.replace("[])]", r"[\])]")).is_match(text), "{text}");
        }
    }
}
