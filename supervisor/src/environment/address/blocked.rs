//! Addresses that cannot connect. An empty value would not do, since clients fall back to the user's own database.
//!
//! A blocked host is `<reason>.<former host, in hex>.ccam.invalid`. It keeps what it replaced, so that a file can be
//! given a database of its own once the reason is gone.

use ccam_state::{Address, Engine};

const DOMAIN: &str = ".ccam.invalid";
/// Some groups of keys have no host to block, so the name is blocked too.
pub const NAME: &str = "ccam_none";
/// The longest part of a host's name has 63 letters.
const BYTES_IN_A_LABEL: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    Untrusted,
    Remote,
    Unsupported,
    /// Only the caller's environment, or a file for production, names it.
    NotInProject,
    /// The lane is to have one of its own, which has not been made.
    NotReady,
    Malformed,
}

/// A host that keeps nothing of what it replaced.
pub fn bare_host(reason: Reason) -> String {
    format!("{reason}{DOMAIN}")
}

pub fn is_bare_host(host: &str) -> bool {
    host.strip_suffix(DOMAIN).is_some_and(|labels| !labels.contains('.'))
}

pub fn is_blocked(host: &str) -> bool {
    host.ends_with(DOMAIN)
}

pub fn block(address: &Address, reason: Reason) -> Address {
    let labels: Vec<_> = address.host.as_bytes().chunks(BYTES_IN_A_LABEL).map(hex::encode).collect();
    let former = if labels.is_empty() { "x".into() } else { labels.join(".") };
    let name = match address.engine {
        // Clients read any other word as number 0.
        Engine::Redis => address.name.clone(),
        _ if address.name.is_empty() => String::new(),
        _ => format!("{NAME}_{}", hex::encode(&address.name)),
    };
    Address { host: format!("{reason}.{former}{DOMAIN}"), name, ..address.clone() }
}

/// What the address was before [`block`].
pub fn unblock(address: &Address) -> Address {
    let host = address.host.strip_suffix(DOMAIN).and_then(|labels| decode(labels.split_once('.')?.1));
    Address {
        host: host.unwrap_or(address.host.clone()),
        name: former_name(&address.name).unwrap_or(address.name.clone()),
        ..address.clone()
    }
}

pub fn former_name(name: &str) -> Option<String> {
    decode(name.strip_prefix(NAME)?.strip_prefix('_')?)
}

fn decode(digits: &str) -> Option<String> {
    String::from_utf8(hex::decode(digits.replace(['.', 'x'], "")).ok()?).ok()
}
