//! The user's paths and ports, and the lane's that take their place.

use std::sync::LazyLock;

use ccam_state::Address;
use regex_lite::Regex;

use super::words::{Setting, has_word, splice};
use crate::profile::pattern;

static LOCAL_PORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^|[^\w.-])((?:[\w-]+\.)*localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):(\d{1,5})\b"));

/// A bundler hands the variables that start with these to the browser.
const PUBLIC_PREFIXES: [&str; 8] =
    ["VITE_", "NEXT_PUBLIC_", "NUXT_PUBLIC_", "EXPO_PUBLIC_", "PUBLIC_", "REACT_APP_", "VUE_APP_", "GATSBY_"];
/// Words of a key whose value a browser is sent to, or is compared with.
const ORIGIN_WORDS: [&str; 5] = ["CORS", "ORIGIN", "ORIGINS", "REDIRECT", "CALLBACK"];
const SITE_WORDS: [&str; 14] = [
    "APP",
    "AUTH",
    "BASE",
    "BASEURL",
    "CLIENT",
    "CYPRESS",
    "DOMAIN",
    "FRONT",
    "FRONTEND",
    "NEXTAUTH",
    "PLAYWRIGHT",
    "PUBLIC",
    "SITE",
    "WEB",
];
const SERVER_WORDS: [&str; 7] = ["API", "BACKEND", "INTERNAL", "PROXY", "SERVER", "SERVICE", "UPSTREAM"];

#[derive(Clone, Default)]
pub struct Places {
    /// The source checkout, and its other lanes.
    pub checkouts: Vec<String>,
    pub lane: String,
    /// It may lie inside the source checkout, and is no part of it.
    pub lanes_root: String,
    /// A port's base, or a number that the lane had earlier, with the lane's number for that port.
    pub ports: Vec<(u16, u16)>,
    pub host: String,
    /// Host names that we wrote earlier.
    pub former_hosts: Vec<String>,
    /// The services of the project's Compose file, whose names resolve only among its containers.
    pub containers: Vec<String>,
    pub runs_compose: bool,
    /// The keys and databases that `SHARED` lists.
    pub shared: Vec<String>,
}

impl Places {
    /// A database that the lane's own stack serves needs no more than the lane's port.
    pub fn database_of_the_stack(&self, address: &Address) -> Option<Address> {
        if self.containers.contains(&address.host) {
            return Some(address.clone());
        }
        let port = address.effective_port().filter(|_| address.is_local())?;
        let own = self.lane_port(port).or(self.is_lane_port(port).then_some(port))?;
        Some(Address { port: Some(own), ..address.clone() })
    }

    fn is_lane_port(&self, port: u16) -> bool {
        self.ports.iter().any(|(_, own)| *own == port)
    }

    fn lane_port(&self, port: u16) -> Option<u16> {
        self.ports.iter().find(|(from, _)| *from == port && !self.is_lane_port(port)).map(|(_, own)| *own)
    }

    /// The value with its paths and ports moved.
    pub(super) fn moved(&self, key: &str, value: &str, settings: &[Setting]) -> String {
        self.port_beside_host(key, value, settings).unwrap_or_else(|| self.with_ports(key, &self.with_paths(value)))
    }

    /// `API_PORT=8000` is an address when `API_HOST` is this machine. `PORT` alone is where the app listens.
    fn port_beside_host(&self, key: &str, value: &str, settings: &[Setting]) -> Option<String> {
        let (stem, own) = (key.strip_suffix("PORT")?, self.lane_port(value.parse().ok()?)?);
        let is_local_host = |(key, value): &Setting| {
            key.strip_suffix("HOST") == Some(stem) && ["localhost", "127.0.0.1", "0.0.0.0", "::1"].contains(&&**value)
        };
        (stem.is_empty() || settings.iter().any(is_local_host)).then(|| own.to_string())
    }

    fn with_ports(&self, key: &str, value: &str) -> String {
        if self.ports.is_empty()
            || !["localhost:", "127.0.0.1:", "0.0.0.0:", "::1]:"].iter().any(|it| value.contains(it))
        {
            return value.into();
        }
        let mut edits = Vec::new();
        for found in LOCAL_PORT.captures_iter(value) {
            let (Some(host), Some(port)) = (found.get(1), found.get(2)) else { continue };
            let Ok(number) = port.as_str().parse() else { continue };
            let is_ours = self.former_hosts.iter().any(|former| former == host.as_str());
            let Some(own) = self.lane_port(number).or((is_ours && self.is_lane_port(number)).then_some(number)) else {
                continue;
            };
            let new_host = match host.as_str() {
                _ if is_ours => &self.host,
                // An address to listen on, or a subdomain that means something to the app.
                kept if kept == "0.0.0.0" || kept.ends_with(".localhost") => kept,
                _ if is_for_a_browser(key) => &self.host,
                _ => "127.0.0.1",
            };
            edits.push((host.start()..port.end(), format!("{new_host}:{own}")));
        }
        splice(value, edits)
    }

    pub fn with_paths(&self, value: &str) -> String {
        let is_in_a_name = |c: char| c.is_alphanumeric() || "._-~+@".contains(c);
        let lies_in =
            |text: &str, folder: &str| text.strip_prefix(folder).is_some_and(|rest| !rest.starts_with(is_in_a_name));
        let (mut edits, mut free_from) = (Vec::new(), 0);
        for (at, _) in value.match_indices('/') {
            let rest = &value[at..];
            if at < free_from || value[..at].ends_with(is_in_a_name) {
                continue;
            }
            let Some(checkout) = self.checkouts.iter().filter(|it| lies_in(rest, it)).max_by_key(|it| it.len()) else {
                continue;
            };
            let is_ours = lies_in(rest, &self.lanes_root) && self.lanes_root.len() > checkout.len();
            if !is_ours && !lies_in(&rest[checkout.len()..], "/.git") {
                free_from = at + checkout.len();
                edits.push((at..free_from, self.lane.clone()));
            }
        }
        splice(value, edits)
    }
}

/// Browsers resolve the lane's host name themselves, and need it for their cookies. A server may not resolve it.
pub fn is_for_a_browser(key: &str) -> bool {
    PUBLIC_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
        || has_word(key, &ORIGIN_WORDS)
        || has_word(key, &SITE_WORDS) && !has_word(key, &SERVER_WORDS)
}
