//! The socket: who may use it, what a script can do on it, and what a bad client cannot.

use std::io::Read;
use std::net::Shutdown;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use ccam_protocol::Code;
use ccam_protocol::wire::{self, Frame, Hello};
use serde_json::json;

use crate::support::*;

fn binary_refusal(world: &World, bytes: &[u8]) -> Code {
    let mut client = Script::connect(world);
    client.send([&Hello::ours().to_bytes(), bytes].concat());
    client.0.get_ref().shutdown(Shutdown::Write).unwrap();
    let mut answer = Vec::new();
    client.0.read_to_end(&mut answer).unwrap();
    match wire::decode_frame(&answer[Hello::LEN + 4..]).unwrap() {
        Frame::Reply(Err(error)) => error.code,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_reply_is_the_line_that_json_would_print() {
    let world = World::new();
    world.add("One");
    let mut script = Script::connect(&world);
    for (request, args) in [(r#"{"op":"list"}"#, &["list"][..]), (r#"{"op":"show","lane":"two"}"#, &["show", "two"])] {
        assert_eq!(script.ask(request).to_string(), world.json(args).stdout.trim_end());
    }
}

#[test]
fn the_python_example_adds_runs_follows_and_removes_a_lane() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/protocol/examples/client.py");
    let expected = format!(
        "lane 1 is provisioning\nweb is at http://from-python.localhost:{}\nits stack was starting\nits stack was up\n",
        world.port_base + 1
    );
    let printed = Outcome::of(world.program("python3").arg(example)).succeeded();
    assert!(printed.starts_with(&expected) && printed.ends_with("`ccamctl undo u1` brings it back"), "{printed}");
    assert_eq!(world.data(&["list"]), json!([]));
}

#[test]
fn a_destructive_request_needs_confirm_on_the_socket_too() {
    let world = World::new();
    let lane = world.add("One");
    assert_eq!(Script::connect(&world).ask(r#"{"op":"remove","lane":1,"force":true}"#)["error"]["code"], "ECONFIRM");
    assert!(lane.exists());
}

#[test]
fn a_bad_line_is_refused_and_the_connection_goes_on() {
    let world = World::new();
    let mut script = Script::connect(&world);
    let deep = format!(r#"{{"op":"list","x":{}"#, "[".repeat(100_000));
    for (line, code) in [
        ("hello", "EPROTOCOL"),
        (&deep, "EPROTOCOL"),
        (r#"{"op":"dance"}"#, "EUSAGE"),
        (r#"{"op":"up","lane":[]}"#, "EUSAGE"),
    ] {
        assert_eq!(script.ask(line)["error"]["code"], code);
    }
    assert_eq!(script.ask("\r\n{\"op\":\"list\"}\r"), json!({ "ok": true, "data": [] }));
}

#[test]
fn oversized_truncated_and_malformed_requests_are_refused() {
    let world = World::new();
    let endless_title = [0, 0, 0, 11, 0, 1, 253, 255, 255, 255, 255, 255, 255, 255, 127];
    for frame in [&u32::MAX.to_be_bytes()[..], &[0, 0, 0, 9, 1], &[0, 0], &[0, 0, 0, 1, 250], &endless_title] {
        assert_eq!(binary_refusal(&world, frame), Code::Protocol);
    }
    let mut script = Script::connect(&world);
    script.send(vec![b'{'; 4 * wire::MAX_REQUEST]);
    assert!(script.line()["error"]["message"].as_str().unwrap().contains("limit of 1 MiB"));
    assert_eq!(world.data(&["list"]), json!([]));
}

#[test]
fn stalled_clients_are_dropped_and_delay_nobody() {
    let world = World::new();
    let status = world.data(&["daemon", "start"]);
    let stall = |_| {
        let mut client = Script::to(status["socket"].as_str().unwrap());
        client.send(r#"{"op":"li"#);
        client
    };
    let mut stalled: Vec<_> = (0..200).map(stall).collect();
    world.add("One");
    for client in &mut stalled {
        assert_eq!((&client.line()["error"]["code"], client.line()), (&json!("EPROTOCOL"), json!(null)));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn replies_that_nobody_reads_are_held_under_a_cap_and_a_reader_still_gets_its_own() {
    let world = World::with_lane("", &[("test", "seq -f %010000.0f 100")]);
    world.data(&["hook", "test", "a"]);
    let status = world.data(&["daemon", "status"]);
    let (socket, request) = (status["socket"].as_str().unwrap(), "{\"op\":\"logs\",\"lane\":1}\n");
    let stall = |_| {
        let mut client = Script::to(socket);
        client.send(request);
        client.0.read_exact(&mut [0]).unwrap();
        client
    };
    let _stalled: Vec<_> = (0..100).map(stall).collect();
    assert_eq!(Script::to(socket).ask(request)["data"]["lines"].as_array().unwrap().len(), 100);
    let peak = proc_status(status["pid"].as_i64().unwrap(), "VmHWM");
    assert!(peak < 80 << 10, "{peak} KiB");
}

#[test]
fn a_subscriber_that_does_not_read_is_told_that_it_lagged() {
    let world = World::new();
    world.profile("", &[("test", "seq 30000")]);
    world.add("One");
    let mut slow = Script::connect(&world);
    slow.ask(r#"{"op":"events"}"#);
    // As `socat` does when its input ends.
    slow.0.get_ref().shutdown(Shutdown::Write).unwrap();
    assert_eq!(world.ctl(&["hook", "test", "one"]).succeeded().lines().count(), 30000);
    let mut events = std::iter::repeat_with(|| slow.line()).take_while(|event| !event.is_null());
    assert!(events.any(|event| event["event"] == "lagged" && event["missed"].as_u64() > Some(0)));
}

#[cfg(target_os = "linux")]
#[test]
fn a_subscriber_that_leaves_is_let_go_without_waiting_for_an_event() {
    let world = World::new();
    let pid = world.data(&["daemon", "start"])["pid"].clone();
    let descriptors = || std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    let before = descriptors();
    for _ in 0..20 {
        assert_eq!(Script::connect(&world).ask(r#"{"op":"events"}"#)["ok"], true);
    }
    eventually("the connections are closed", || descriptors() <= before);
}

#[test]
fn a_client_of_another_version_learns_ours_and_nothing_is_done() {
    let world = World::new();
    let (pid, mut client) = (world.data(&["daemon", "start"])["pid"].as_u64().unwrap() as u32, Script::connect(&world));
    client.send([Hello { version: wire::VERSION + 1, pid: 1 }.to_bytes(), vec![0, 0, 0, 1, 0]].concat());
    client.0.get_ref().shutdown(Shutdown::Write).unwrap();
    let mut answer = Vec::new();
    client.0.read_to_end(&mut answer).unwrap();
    assert_eq!(answer, Hello { version: wire::VERSION, pid }.to_bytes());
}

#[test]
fn another_user_can_neither_connect_nor_read_state_or_logs() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    world.ctl(&["add", "One", "--up"]).succeeded();
    let (state, socket) = (world.root.join(".state"), world.root.join(".state/ccamd.sock"));
    assert_eq!([&state, &socket].map(|path| path.metadata().unwrap().mode() & 0o777), [0o700, 0o600]);
    if !is_root_or_left_out("trying it as another user") {
        return;
    }
    let as_nobody = |code: &str| {
        Outcome::of(world.program("/usr/bin/python3").args(["-c", code]).current_dir("/").uid(65534).gid(65534))
    };
    set_mode(&world.home, 0o777);
    for file in ["lanes.db", "ccamd.log", "lane1/logs/web.log"] {
        assert!(as_nobody(&format!("open({:?})", state.join(file))).stderr.contains("PermissionError"));
    }
    let ask = format!(
        "import socket; s = socket.socket(socket.AF_UNIX); s.connect({socket:?})\n\
         try: s.send(b'{{\"op\":\"list\"}}\\n'); print(s.recv(99))\nexcept ConnectionError: print(b'')"
    );
    assert!(as_nobody(&ask).stderr.contains("PermissionError"));
    // Even with the modes undone, the daemon checks who is at the other end.
    [&state, &socket].into_iter().for_each(|path| set_mode(path, 0o777));
    assert_eq!(as_nobody(&ask).succeeded(), "b''");
}
