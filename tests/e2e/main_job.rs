//! The README's story: lanes that run side by side and outlive the daemon.

use crate::support::*;

#[test]
fn two_lanes_serve_their_own_edits_and_outlive_the_daemon() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    let lists_before = world.git_lists();

    let printed = world.ctl(&["add", "Fix login", "--up"]).succeeded();
    world.ctl(&["add", "New header", "--up"]).succeeded();
    let (login, header) = (world.root.join("app__fix-login"), world.root.join("app__new-header"));
    let (login_port, header_port) = (world.port("fix-login", "web"), world.port("new-header", "web"));
    assert_eq!(printed, format!("{}\nhttp://fix-login.localhost:{login_port}", login.display()));
    assert_eq!([login_port, header_port], [world.port_base + 1, world.port_base + 2]);
    write(login.join("index.html"), "login");
    write(header.join("index.html"), "header");
    let before = world.data(&["runtime", "fix-login"]);
    assert_eq!(before["healthy"], true);

    world.kill_daemon();
    assert_eq!([http_get(login_port, "/"), http_get(header_port, "/")], ["login", "header"]);
    assert_eq!(world.data(&["runtime", "fix-login"]), before);

    world.ctl(&["down", "fix-login"]).succeeded();
    assert!(!is_listening(login_port) && is_listening(header_port));

    for lane in [&login, &header] {
        world.git(lane, &["checkout", "--quiet", "."]);
        world.ctl(&["remove", lane.to_str().unwrap(), "--yes"]).succeeded();
    }
    assert_eq!(world.git_lists(), lists_before);
    assert!(!is_listening(header_port) && !login.exists() && !header.exists());
    assert_eq!(read(world.repo.join("index.html")), "hello\n");
}

#[test]
fn an_adopted_lane_refuses_remove_and_reset_whatever_the_flags() {
    let world = World::new();
    world.ctl(&["adopt"]).succeeded();
    for verb in ["remove", "reset"] {
        world.json(&[verb, "--yes", "--force"]).error("ENOTMANAGED", 3);
    }
    assert_eq!(read(world.repo.join("index.html")), "hello\n");
}

#[test]
fn the_bundled_example_runs() {
    let world = World::new();
    let mut example = world.program(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/example/run.sh"));
    example.env("CCAM_BIN", std::path::Path::new(env!("CARGO_BIN_EXE_ccamctl")).parent().unwrap());
    let printed = Outcome::of(&mut example).succeeded();
    assert!(printed.contains("<h1>A new header</h1>") && printed.ends_with("<h1>Log in</h1>"), "{printed}");
}
