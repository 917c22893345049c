//! Tells a front end and its back end of each other's lane ports.
//!
//! The variables go in `boot.sh`: an adopted lane has no `lane.env`, and some apps refuse a `.env` with foreign keys.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::draft::{Draft, port_word, quote};
use super::project::{Project, join};
use super::service::Service;
use crate::environment::address::is_for_a_browser;
use crate::files::named;
use crate::profile::{pattern, port_variable};

/// A variable that code reads, and the URL that is its default, if it has one.
static DEFAULTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:env\.|env(?:iron)?(?:\.get)?[(\[]["'])([A-Z_][A-Z0-9_]*)(?:["'\])]*(?: as \w+\)?)?\s*(?:\|\||\?\?|or|,)\s*(?:default\s*=\s*)?["'`](\w+://[^"'`]*)["'`])?"#,
    )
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
    move_proxy(project, front, &back.name, draft);
    front.env.extend(addresses(project, front, &FOR_BACK_END, &usual, &back.name, draft));
    back.env.extend(addresses(project, back, &FOR_FRONT_END, "FRONTEND_URL", &front.name, draft));
}

/// Whatever a front end's code sends to a fixed port goes to a server of the user's, from every lane.
pub fn warn_of_fixed_ports(project: &Project, front: &Service, draft: &mut Draft) {
    let settings = ["package.json", "proxy.conf.json", "src/proxy.conf.json"].map(|name| join(&front.folder, name));
    let (moved, mut places) = (front.env.concat(), Vec::new());
    for file in project.sources(&front.folder, &SOURCES).into_iter().chain(settings) {
        let is_moved_proxy = file.contains("vite.config.") && moved.contains("PROXY_FROM");
        if is_moved_proxy || [".test.", ".spec.", "playwright", "cypress"].iter().any(|it| file.contains(it)) {
            continue;
        }
        let text = project.text(&file);
        let is_fixed = |line: &&str| {
            let is_overridden = DEFAULTED.captures(line).is_some_and(|read| moved.contains(&format!("{}=", &read[1])));
            let is_code = if file.ends_with("package.json") {
                line.contains("\"proxy\"")
            } else {
                !line.trim_start().starts_with(['/', '*', '#'])
            };
            is_code && !is_overridden
        };
        let port = text.lines().filter(|line| has_local_address(line)).filter(is_fixed).find_map(fixed_port);
        places.extend(port.map(|port| format!("{file} names port {port}")));
    }
    if !places.is_empty() {
        let places = named(places.iter());
        draft.warn(format!(
            "{places}, which is no lane's: have the app read that address from a variable, and set it in boot.sh"
        ));
    }
}

/// An app's own address, where its code has that as a variable's default.
pub fn tell_own_address(project: &Project, app: &mut Service, draft: &mut Draft) {
    let mut words = BTreeMap::new();
    for (name, value, file) in defaults_in_code(project, &app.folder) {
        if fixed_port(&value) == app.port
            && !value.contains(['@', '?'])
            && !app.env.concat().contains(&format!("{name}="))
        {
            draft.infer(format!("{name} points at the lane's {}", app.name), &file);
            words.insert(name, moved(&value, &format!("//$LANE_HOST:${}", port_variable(&app.name))));
        }
    }
    // What the user has set is moved where it stands.
    project.settings(&app.folder).iter().for_each(|(_, set)| drop(words.remove(&set.key)));
    app.env.extend(words.into_iter().map(|(name, word)| format!("{name}={word}")));
}

/// Far quicker than the patterns.
fn has_local_address(text: &str) -> bool {
    text.contains("//localhost:") || text.contains("//127.0.0.1:")
}

/// Each variable that has a URL as its default, with that URL and its file.
fn defaults_in_code(project: &Project, folder: &str) -> Vec<(String, String, String)> {
    let mut found = Vec::new();
    for file in project.sources(folder, &SOURCES) {
        let text = project.text(&file);
        for line in text.lines().filter(|line| has_local_address(line)) {
            let read = DEFAULTED
                .captures(line)
                .or_else(|| SETTINGS_FIELD.captures(line).filter(|_| text.contains("BaseSettings")));
            found.extend(read.and_then(|read| Some((read[1].into(), read.get(2)?.as_str().into(), file.clone()))));
        }
    }
    found
}

/// The name that the app's code has for the other's address, where it gives no default.
fn name_in_code(project: &Project, app: &Service, marks: &[&str]) -> Option<String> {
    let prefix = app.stack?.public_prefix.as_deref().filter(|prefix| !prefix.is_empty())?;
    let name = pattern(&format!(r"\b{prefix}\w*(?:{})\w*(?:URL|URI|BASE|ORIGIN|ENDPOINT)\b", marks.join("|")));
    let files = project.sources(&app.folder, &SOURCES);
    let in_file = |file: &String| {
        project
            .text(file)
            .lines()
            .filter(|it| it.contains(prefix))
            .find_map(|it| Some(name.find(it)?.as_str().to_owned()))
    };
    files.iter().find_map(in_file)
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
    found.extend(defaults_in_code(project, &app.folder));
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
    let usual = &name_in_code(project, app, marks).unwrap_or(usual.into());
    let is_set = project.settings(&app.folder).iter().any(|(_, set)| set.key == *usual);
    if words.is_empty() && !is_set && !app.env.concat().contains("PROXY_FROM") {
        let guess =
            format!("./{} gets the address of {to} as {usual}, which is a guess: check it in boot.sh", app.folder);
        if app.is_front_end() {
            draft.warn(guess)
        } else {
            draft.note(guess)
        }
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
