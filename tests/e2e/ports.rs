//! Slots, and ports that step aside.

use std::collections::HashSet;
use std::net::TcpListener;

use serde_json::json;

use crate::support::*;

#[test]
fn a_busy_port_steps_aside_and_then_stays() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    let stranger = world.stranger(world.port_base + 1, &world.home);
    assert_eq!(world.data(&["up", "a"])["ports"][0]["port"], world.port_base + 101);
    assert!(is_alive(stranger.pid()));
    drop(stranger);
    assert_eq!(world.data(&["up", "a"])["ports"][0]["port"], world.port_base + 101);
}

#[test]
fn a_client_connected_to_the_lanes_port_is_left_alone() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    world.data(&["up", "a"]);
    let script = format!("exec 3<>/dev/tcp/127.0.0.1/{}; echo connected; exec sleep 300", world.port_base + 1);
    let browser = Background::start(world.program("bash").args(["-c", &script]));
    browser.await_output("connected");
    assert_eq!(world.data(&["up", "a"])["ports"][0]["port"], world.port_base + 1);
    world.data(&["down", "a"]);
    assert!(is_alive(browser.pid()));
}

#[test]
fn ten_busy_ports_are_an_error_that_names_an_occupant() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    let stranger = world.stranger(world.port_base + 1, &world.home);
    let _held: Vec<_> = (1..10).map(|n| TcpListener::bind(("127.0.0.1", world.port_base + 1 + 100 * n))).collect();
    assert_mentions(&world.json(&["up", "a"]).error("EPORTBUSY", 1), format!("(pid {})", stranger.pid()));
}

#[test]
fn lanes_whose_bases_overlap_share_no_port_even_when_down() {
    let world = World::new();
    let base = world.port_base;
    world.profile(&format!("PORTS='web api db'\nPORT_BASE_api={}\nPORT_BASE_db={}", base + 1, base + 100), &[]);
    let lanes = ["a", "b", "c", "d"];
    lanes.iter().for_each(|lane| drop(world.add(lane)));
    lanes.map(|lane| world.background(&["env", lane])).into_iter().for_each(|env| drop(env.finish().data()));
    let ports = lanes.into_iter().flat_map(|lane| ["web", "api", "db"].map(|name| world.port(lane, name)));
    assert_eq!(ports.collect::<HashSet<_>>().len(), 12);
}

#[test]
fn a_freed_slot_goes_to_the_next_lane_with_nothing_of_the_last() {
    let world = World::with_lane("", &[("boot", "harness_spawn old false")]);
    write(world.root.join("config.toml"), "LANE_MAX_SLOTS = 1");
    world.json(&["up", "a"]).error("EUNHEALTHY", 1);
    world.add("b");
    assert_mentions(&world.json(&["up", "b"]).error("ESLOTS", 1), "LANE_MAX_SLOTS");
    world.data(&["remove", "a", "--yes"]);
    assert_eq!(world.data(&["env", "b"])["LANE"], "1");
    let runtime = world.data(&["runtime", "b"]);
    assert_eq!([&runtime["services"], &runtime["last_error"]], [&json!([]), &json!(null)]);
    world.json(&["logs", "b"]).error("ENOLOG", 1);
}

#[test]
fn ports_are_listed_in_the_order_that_the_profile_declares_them() {
    let world = World::new();
    let declare = |names: &str| {
        let bases = format!("PORT_BASE_api={}\nPORT_BASE_ws={}", world.port_base + 2, world.port_base + 4);
        world.profile(&format!("PORTS='{names}'\n{bases}"), &[("boot", "true"), ("health", "true")]);
    };
    let assert_order = |names: [&str; 3]| {
        let shown = world.data(&["show", "a"]);
        assert_eq!(Vec::from_iter(shown["ports"].as_object().unwrap().keys()), names);
        let urls = names.map(|name| format!("http://a.localhost:{}", shown["ports"][name]));
        assert!(world.ctl(&["list"]).succeeded().contains(&urls.join(" ")));
        assert_eq!(world.data(&["runtime", "a"])["ports"][0]["name"], names[0]);
    };
    declare("ws web api");
    world.data(&["add", "a", "--up"]);
    assert_order(["ws", "web", "api"]);
    world.data(&["remove", "a", "--yes"]);
    world.data(&["undo"]);
    assert_order(["ws", "web", "api"]);
    declare("api ws web");
    world.data(&["up", "a"]);
    assert_order(["api", "ws", "web"]);
}
