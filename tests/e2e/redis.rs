//! Each lane's own logical Redis database, on a real server.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Outcome, Redis, SERVE, World, assert_mentions, read, write};

fn world_on(url: &str) -> World {
    let world = World::new();
    use_server(&world, url);
    world
}

fn use_server(world: &World, url: &str) {
    world.profile(&format!("REDIS='{url}'"), &[("boot", SERVE)]);
}

fn number(world: &World, lane: &str) -> u32 {
    world.variable(lane, "REDIS_DB").parse().unwrap()
}

fn add(world: &World, lane: &str) -> u32 {
    world.add(lane);
    number(world, lane)
}

#[test]
fn a_lane_gets_the_highest_empty_number_and_never_the_users_own() {
    let Some(server) = Redis::start("--databases 5") else { return };
    server.ask(4, "SET theirs 1");
    let world = world_on(&format!("{}/2", server.url()));
    assert_eq!([add(&world, "a"), add(&world, "b")], [3, 1]);
    assert_eq!(world.variable("a", "REDIS_URL"), format!("{}/3", server.url()));
    assert!(world.ctl(&["show", "a"]).succeeded().contains("database 3"));

    assert_mentions(&world.json(&["add", "c"]).error("EDATA", 1)["message"], "no free database");
    assert!(world.variable("c", "REDIS_URL").contains(".ccam.invalid"));
    world.data(&["remove", "a", "--yes"]);
    world.data(&["up", "c"]);
    assert_eq!(number(&world, "c"), 3);
    assert_eq!(server.ask(0, "INFO keyspace").matches("keys=").count(), 1);
    world.assert_no_password_is_stored();
}

#[test]
fn adds_at_once_from_two_roots_never_share_a_number() {
    let Some(server) = Redis::start("") else { return };
    let worlds = [world_on(&server.url()), world_on(&server.socket_url())];
    let lanes: Vec<_> = worlds.iter().flat_map(|world| ["a", "b", "c"].map(|lane| (world, lane))).collect();
    let adding: Vec<_> = lanes.iter().map(|(world, lane)| world.background(&["add", lane])).collect();
    adding.into_iter().for_each(|add| drop(add.finish().data()));
    let numbers: BTreeSet<_> = lanes.iter().map(|(world, lane)| number(world, lane)).collect();
    assert_eq!(numbers, (10..=15).collect());

    let freed = number(&worlds[0], "a");
    worlds[0].data(&["remove", "a", "--yes"]);
    assert_eq!(add(&worlds[1], "d"), freed);
}

#[test]
fn one_server_is_known_by_any_spelling_even_without_functions() {
    let Some(mut server) = Redis::start("--rename-command FUNCTION hidden") else { return };
    let (world, tls) = (world_on(&server.url()), server.offer_tls());
    assert_eq!(add(&world, "a"), 15);
    use_server(&world, &server.socket_url());
    assert_eq!(add(&world, "b"), 14);
    assert_eq!(world.variable("b", "REDIS_URL"), format!("{}?db=14", server.socket_url()));
    use_server(&world, &tls);
    assert_mentions(&world.json(&["add", "c"]).error("EDATA", 1)["message"], "certificate");
    use_server(&world, &format!("{tls}?ssl_ca_certs={}", server.file("ca.crt").display()));
    assert_eq!(add(&world, "d"), 13);
}

#[test]
fn reset_and_remove_save_the_keys_and_flush_that_number_alone() {
    let Some(server) = Redis::start("--enable-debug-command yes") else { return };
    let world = world_on(&server.url());
    assert_eq!([add(&world, "a"), add(&world, "b")], [15, 14]);
    for (number, command) in [(0, "SET k own"), (14, "SET k b"), (15, "DEBUG POPULATE 1000"), (15, "RPUSH list é 2")] {
        server.ask(number, command);
    }
    server.ask(15, "SETEX brief 5000 x");
    let facts = world.data(&["preflight", "reset", "a"]);
    assert_eq!([&facts["redis_db"], &facts["redis_keys"]], [15, 1002]);

    let reset = world.data(&["reset", "a", "--yes"]);
    assert_eq!((number(&world, "a"), server.ask(15, "DBSIZE")), (15, "0".into()));
    let saved = world.root.join(".state/undo").join(reset["undo"].as_str().unwrap()).join("redis/1");
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o077, 0);
    server.ask(15, "SET newer 1");
    let undone = world.data(&["undo", reset["undo"].as_str().unwrap()]);
    assert_eq!(["DBSIZE", "LRANGE list 0 -1", "TTL list"].map(|it| server.ask(15, it)), ["1002", "é\n2", "-1"]);
    assert!((4000..=5000).contains(&server.ask(15, "TTL brief").parse().unwrap()));
    world.data(&["undo", undone["saved"].as_str().unwrap()]);
    assert_eq!(server.ask(15, "KEYS *"), "newer");

    let removed = world.data(&["remove", "a", "--yes"]);
    // A shell of the removed lane may still write to its number.
    assert_eq!(add(&world, "c"), 13);
    server.ask(15, "SET stray 1");
    world.data(&["undo", removed["undo"].as_str().unwrap()]);
    assert_eq!((number(&world, "a"), server.ask(12, "KEYS *")), (12, "newer".into()));
    assert_eq!([0, 14, 15].map(|number| server.ask(number, "GET k")), ["own", "b", ""]);
    world.assert_no_password_is_stored();
}

#[test]
fn nothing_is_discarded_if_the_keys_cannot_be_saved() {
    let Some(server) = Redis::start("--rename-command DUMP hidden") else { return };
    let world = world_on(&server.url());
    let lane = world.add("a");
    server.ask(15, "SET k v");
    for verb in ["reset", "remove"] {
        assert_mentions(&world.json(&[verb, "a", "--yes", "--force"]).error("EDATA", 1)["message"], "nothing was");
    }
    assert!(lane.is_dir());
    assert_eq!((server.ask(15, "GET k"), world.data(&["undo", "--list"])), ("v".into(), json!([])));
}

#[test]
fn a_server_that_is_gone_blocks_removal_until_that_is_forced_by_name() {
    let Some(mut server) = Redis::start("") else { return };
    let world = world_on(&server.url());
    world.add("a");
    server.ask(15, "SET k v");
    server.stop();
    let facts = world.data(&["preflight", "remove", "a"]);
    assert_eq!([&facts["redis_keys"], &facts["blocked"]], [&Value::Null, &json!(["redis-unreachable"])]);
    let refusal = world.json(&["remove", "a", "--yes", "--force"]).error("EBLOCKED", 3);
    assert_mentions(&refusal["hint"], "--force=redis-unreachable");
    world.data(&["remove", "a", "--yes", "--force=redis-unreachable"]);
    server.resume();
    world.data(&["gc", "--all", "--yes"]);
    assert_eq!(server.ask(15, "GET k"), "v");
}

#[test]
fn a_flush_waits_for_a_caller_with_the_password_and_saves_what_was_written_meanwhile() {
    let Some(server) = Redis::start("") else { return };
    let world = world_on("DEV_REDIS");
    let knowing = |args: &[&str]| Outcome::of(world.command(&["--json"]).args(args).env("DEV_REDIS", server.url()));
    world.data(&["trust"]);
    knowing(&["add", "a"]).data();
    server.ask(15, "SET early 1");
    world.restart_with_fault("kill@reset:journalled");
    knowing(&["reset", "a", "--yes"]).error("ENODAEMON", 4);
    server.ask(15, "SET late 1");
    world.data(&["down", "a"]);
    assert_eq!(server.ask(15, "DBSIZE"), "2");
    knowing(&["up", "a"]).data();
    assert_eq!(server.ask(15, "DBSIZE"), "0");
    knowing(&["undo", "a"]).data();
    assert_eq!(server.ask(15, "EXISTS early late"), "2");
    world.assert_no_password_is_stored();
}

#[test]
fn a_kill_at_any_step_loses_no_key_and_strands_no_number() {
    let Some(server) = Redis::start("--databases 2") else { return };
    let world = world_on(&server.url());
    for verb in ["add", "reset", "undo", "remove"] {
        for step in 1.. {
            if verb != "add" {
                assert_eq!(add(&world, "a"), 1, "before {verb} at step {step}");
                server.ask(1, "SET precious 1");
            }
            let answer = match verb {
                "add" => world.killed_at(step, &["add", "a"]),
                "undo" => {
                    world.data(&["reset", "a", "--yes"]);
                    server.ask(1, "SET newer 1");
                    world.killed_at(step, &["undo", "a"])
                }
                _ => world.killed_at(step, &[verb, "a", "--yes"]),
            };
            // It answers once the lane has been recovered.
            world.json(&["down", "a"]);
            // Every key is in the lane, or one undo away.
            let mut seen = BTreeSet::from([server.ask(1, "KEYS *")]);
            if let Some(record) = world.data(&["undo", "--list"])[0]["id"].as_str() {
                world.data(&["undo", record]);
                seen.insert(server.ask(number(&world, "a"), "KEYS *"));
            }
            seen.remove("");
            let wanted = match verb {
                "add" => vec![],
                "undo" => vec!["newer", "precious"],
                _ => vec!["precious"],
            };
            assert_eq!(Vec::from_iter(seen), wanted, "{verb} at step {step}");
            world.json(&["remove", "a", "--yes"]);
            world.data(&["gc", "--all", "--yes"]);
            assert_eq!([server.ask(0, "INFO keyspace").trim(), &server.ask(0, "FUNCTION LIST")], ["# Keyspace", ""]);
            if answer.is_some() {
                assert!(step > 1, "{verb} was never killed");
                break;
            }
        }
    }
}

#[test]
fn a_user_without_dangerous_commands_has_two_numbers_saved_and_restored() {
    let Some(server) = Redis::start("") else { return };
    server.ask(0, "ACL SETUSER app on >hunter2 ~* &* +@all -@dangerous");
    let world = World::new();
    let url = format!("redis://app:hunter2@127.0.0.1:{}", server.port);
    write(world.repo.join(".env"), format!("CACHE={url}/0\nQUEUE={url}/15\n"));
    world.profile("ENV_FILES=.env", &[]);
    world.data(&["trust"]);
    assert_eq!(read(world.add("a").join(".env")), format!("CACHE={url}/14\nQUEUE={url}/13\n"));
    assert_eq!(world.variable("a", "RQ_REDIS_URL"), format!("{url}/14"));
    let values = [
        ("SETEX s 5000 é", "GET s"),
        ("RPUSH l 1 2", "LRANGE l 0 -1"),
        ("SADD set 1 2", "SMEMBERS set"),
        ("HSET h a 1", "HGETALL h"),
        ("ZADD z 1.5 a 2 b", "ZRANGE z 0 -1 WITHSCORES"),
        ("XADD x 1-1 a b", "XRANGE x - +"),
        ("XGROUP CREATE x g 1-1", "XINFO GROUPS x"),
    ];
    values.iter().for_each(|(make, _)| drop(server.ask(13, make)));
    server.ask(14, "SET cached 1");
    let before = values.map(|(_, show)| server.ask(13, show));

    world.data(&["reset", "a", "--yes"]);
    assert_eq!([14, 13].map(|number| server.ask(number, "DBSIZE")), ["0", "0"]);
    world.data(&["undo", "a"]);
    world.data(&["remove", "a", "--yes"]);
    server.ask(13, "SET taken 1");
    world.data(&["undo", "a"]);
    assert_eq!(read(world.root.join("app__a/.env")), format!("CACHE={url}/14\nQUEUE={url}/12\n"));
    assert_eq!((values.map(|(_, show)| server.ask(12, show)), server.ask(14, "KEYS *")), (before, "cached".into()));
    assert_ne!(server.ask(12, "TTL s"), "-1");
}
