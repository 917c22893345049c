//! Asks a lane for a page, as a browser would. It connects only to the lane's own ports, on loopback.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::time::Duration;

use ccam_state::StoredLane;
use ureq::http::Uri;

const MAX_REDIRECTS: usize = 8;

pub enum Answer {
    Page {
        status: u16,
        path: String,
    },
    /// It sends the browser to a port of this machine that is not the lane's.
    Elsewhere(u16),
    NoHttp(String),
}

pub fn get(lane: &StoredLane, mut port: u16, path: &str, patience: Duration) -> Answer {
    let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
    let agent: ureq::Agent = config.timeout_global(Some(patience)).build().into();
    let mut path = String::from(path);
    let mut redirects = 0..MAX_REDIRECTS;
    loop {
        let request = agent.get(format!("http://{}{path}", loopback(port)));
        let response =
            match request.header("Host", format!("{}:{port}", lane.host)).header("Accept", "text/html,*/*").call() {
                Ok(response) => response,
                Err(cause) => return Answer::NoHttp(cause.to_string()),
            };
        let status = response.status();
        let target = response.headers().get("Location").and_then(|it| it.to_str().ok()?.parse::<Uri>().ok());
        let is_on_this_machine = |target: &Uri| match target.host() {
            Some(host) => target.scheme_str() == Some("http") && (host == "127.0.0.1" || host.ends_with("localhost")),
            None => true,
        };
        let Some(target) =
            target.filter(|it| status.is_redirection() && is_on_this_machine(it) && redirects.next().is_some())
        else {
            return Answer::Page { status: status.as_u16(), path };
        };
        port = target.authority().map_or(port, |authority| authority.port_u16().unwrap_or(80));
        if !lane.ports.values().any(|own| *own == port) {
            return Answer::Elsewhere(port);
        }
        path = target.path_and_query().map_or("/".into(), ToString::to_string);
    }
}

/// A server that was told `localhost` may have chosen IPv6.
fn loopback(port: u16) -> SocketAddr {
    let usual = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    if TcpStream::connect(usual).is_ok() { usual } else { (Ipv6Addr::LOCALHOST, port).into() }
}
