//! The service of every stack: this program, run again to listen on a port.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use serde_json::Value;

use crate::sandbox::{Sandbox, write};

const VERB: &str = "serve";
const GREETING: &str = "hello from the benchmark";
/// Printed once the port is open.
pub const READY: &str = "listening";

/// The first call in `main`: given `serve DELAY_MS PORT`, serves until it is killed.
pub fn serve_if_asked() {
    let args: Vec<_> = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    let [verb, delay, port] = &args[..] else { return };
    if verb != VERB {
        return;
    }
    std::thread::sleep(Duration::from_millis(delay.parse().unwrap()));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.parse().unwrap())).unwrap();
    println!("{READY}");
    loop {
        // A readiness probe may hang up without reading.
        let _ = listener.accept().and_then(|(mut client, _)| client.write_all(GREETING.as_bytes()));
    }
}

/// For a shell, which also expands `port`.
pub fn command_line(delay_ms: u64, port: &str) -> String {
    let program = std::env::current_exe().unwrap();
    format!("{} {VERB} {delay_ms} {port}", shlex::try_quote(program.to_str().unwrap()).unwrap())
}

pub fn write_profile(sandbox: &Sandbox, delay_ms: u64) {
    let dir = sandbox.repo.join(".ccam/profile");
    write(dir.join("profile.env"), "PORTS=web\nPORT_BASE_web=31100\n");
    write(dir.join("boot.sh"), format!("harness_spawn web {}\n", command_line(delay_ms, "\"$WEB_PORT\"")));
}

/// The port in the reply to `up` or `runtime`, which must be healthy.
#[track_caller]
pub fn healthy_port(runtime: &Value) -> u16 {
    assert_eq!(runtime["healthy"], true, "{runtime}");
    runtime["ports"][0]["port"].as_u64().unwrap().try_into().unwrap()
}

/// Below the ports that the system lends to clients, and below those of the profile.
pub fn free_ports() -> impl Iterator<Item = u16> {
    (31_000..31_100).filter(|&port| is_free(port))
}

pub fn is_free(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()
}

#[track_caller]
pub fn assert_answers(port: u16) {
    let mut answer = String::new();
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).expect("the service listens");
    stream.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    assert_eq!(answer, GREETING);
}
