//! Tells a front end and its back end of each other's lane ports.
//!
//! The variables go in `boot.sh`: an adopted lane has no `lane.env`, and some apps refuse a `.env` with foreign keys.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::draft::{Draft, port_word, quote};

use super::project::Project;
use super::service::Service;
use crate::environment::address::is_for_a_browser;
use crate::profile::{pattern, port_variable};

/// A variable that code reads, with a local URL as its default further along the line.
static DEFAULTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:env\.|env(?:iron)?(?:\.get)?[(\[]["'])([A-Z_][A-Z0-9_]*)(?:.*?["'`](\w+://[^"'`]*)["'`])?"#)
});

/// A field of pydantic's settings, which the variable of its name overrides.
static SETTINGS_FIELD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^\s+([A-Z_][A-Z0-9_]*):[^=\n]+=\s*["'](\w+://[^"']*)["']"#));

static LOCAL_ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"//(?:localhost|127\.0\.0\.1):(\d+)"));

const VITE_CONFIGS: [&str; 4] = ["vite.config.ts", "vite.config.js", "vite.config.mts", "vite.config.mjs"];
const FOR_BACK_END: [&str; 4] = ["API", "BACKEND", "SERVER", "GRAPHQL"];
const FOR_FRONT_END: [&str; 5] = ["FRONT", "CORS", "ORIGIN", "CLIENT_URL", "WEB_URL"];
const SOURCES: [&str; 8] = [".ts", ".tsx", ".js", ".jsx", ".mjs", ".vue", ".svelte", ".py"];

pub fn connect(project: &Project, front: &mut Service, back: &mut Service, draft: &mut Draft) {
    let usual = format!("{}API_URL", front.stack.and_then(|stack| stack.public_prefix.as_deref()).unwrap_or_default());
    front.env.extend(addresses(project, front, &FOR_BACK_END, &usual, &back.name, draft));
    back.env.extend(addresses(project, back, &FOR_FRONT_END, "FRONTEND_URL", &front.name, draft));
    move_proxy(project, front, &back.name, draft);

    for file in project.sources(&front.folder, &SOURCES) {
        let is_handled = file.contains("vite.config.") || file.contains(".test.") || file.contains("playwright");
        let is_fixed = |line: &&str| !line.contains("env") && !line.trim_start().starts_with(['/', '*', '#']);
        if !is_handled && let Some(port) = project.text(&file).lines().filter(is_fixed).find_map(fixed_port) {
            draft.warn(format!("{file} names port {port}, which is no lane's: have it read {usual}"));
        }
    }
}

/// The first port on this machine that the text names in a URL.
fn fixed_port(text: &str) -> Option<u16> {
    LOCAL_ADDRESS.captures(text)?[1].parse().ok()
}

/// A proxy to a fixed port would lead every lane to the user's own back end.
fn move_proxy(project: &Project, front: &mut Service, back_end: &str, draft: &mut Draft) -> Option<()> {
    let config = project.first_of(&front.folder, &VITE_CONFIGS).filter(|_| front.command.contains("--strictPort"))?;
    let fixed = fixed_port(project.text(&config).split_once("proxy")?.1)?;
    draft.file("vite.lane.mjs", include_str!("files/vite.lane.mjs"));
    draft.infer(format!("the proxy to port {fixed} goes to the lane's {back_end} instead"), &config);
    front.env.push(format!("PROXY_FROM={fixed} PROXY_TO={}", port_word(back_end)));
    front.command = front.command.replace("--strictPort", "--strictPort --config \"$RUN_DIR/vite.lane.mjs\"");
    Some(())
}

/// Words that point the app's variables with one of those marks at the lane's port `to`, keeping each one's path.
fn addresses(
    project: &Project,
    app: &Service,
    marks: &[&str],
    usual: &str,
    to: &str,
    draft: &mut Draft,
) -> Vec<String> {
    let mut found: Vec<(String, String, String)> =
        project.settings(&app.folder).into_iter().map(|(file, set)| (set.key, set.value, file)).collect();
    for file in project.sources(&app.folder, &SOURCES) {
        let text = project.text(&file);
        let fields = SETTINGS_FIELD.captures_iter(&text).filter(|_| text.contains("BaseSettings"));
        for read in DEFAULTED.captures_iter(&text).chain(fields) {
            found.extend(read.get(2).map(|default| (read[1].into(), default.as_str().into(), file.clone())));
        }
    }
    let port = port_variable(to);
    let mut words = BTreeMap::new();
    for (name, value, file) in found {
        // A value with credentials or a query may hold a secret.
        let is_address = LOCAL_ADDRESS.is_match(&value) && !value.contains(['@', '?']);
        if is_address && marks.iter().any(|mark| name.contains(mark)) && !words.contains_key(&name) {
            draft.infer(format!("{name} points at the lane's {to}"), &file);
            let host = if is_for_a_browser(&name) { "$LANE_HOST" } else { "127.0.0.1" };
            words.insert(name, moved(&value, &format!("//{host}:${port}")));
        }
    }
    // The user's own setting, such as a relative path, stays.
    let is_set = project.settings(&app.folder).iter().any(|(_, set)| set.key == usual);
    if words.is_empty() && !is_set {
        draft.note(format!("the app in ./{} gets the address of {to} as {usual}", app.folder));
        let host = if is_for_a_browser(usual) { "$LANE_HOST" } else { "127.0.0.1" };
        words.insert(usual.into(), format!("\"http://{host}:${port}\""));
    }
    words.into_iter().map(|(name, word)| format!("{name}={word}")).collect()
}

/// A shell word for `value` with each local address replaced.
fn moved(value: &str, address: &str) -> String {
    let literal = |part: &str| if part.is_empty() { String::new() } else { quote(part) };
    LOCAL_ADDRESS.split(value).map(literal).collect::<Vec<_>>().join(&format!("\"{address}\""))
}
