//! Each lane's own PostgreSQL database, on a real server.

use std::net::TcpListener;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Outcome, PASSWORD, Postgres, SERVE, World, assert_mentions, eventually, read, write};

/// The name that a lane has for a database that is not ready.
const NONE: &str = "ccam_none";

fn world_on(url: &str, keys: &str) -> World {
    let world = World::new();
    world.profile(&format!("DATABASE='{url}'\n{keys}"), &[("boot", SERVE)]);
    world
}

fn database(world: &World, lane: &str) -> String {
    world.variable(lane, "DB_NAME")
}

fn record(reply: &Value) -> &str {
    reply["undo"].as_str().or(reply["saved"].as_str()).unwrap()
}

#[test]
fn lanes_of_any_root_get_their_own_copy_of_the_template() {
    let Some(server) = Postgres::start() else { return };
    server.sql("app", "CREATE TABLE seeded (); ALTER DATABASE app SET search_path = shop, public");
    let url = server.password_url().replace("postgresql:", "postgresql+asyncpg:") + "?schema=public";
    let (world, other) = (world_on(&url, "DB_TEMPLATE=app"), world_on(&server.socket_url(), ""));
    let long = "x".repeat(40);
    for adding in [world.background(&["add", &long]), world.background(&["add", "b"])] {
        adding.finish().data();
    }
    other.add(&long);
    let (a, b) = (database(&world, &long), database(&world, "b"));
    assert_eq!(world.data(&["show", "b"])["database"], b);
    server.sql(&a, "CREATE TABLE mine ()");
    assert_eq!([&a, &b, "app"].map(|name| server.tables(name).contains("mine")), [true, false, false]);
    assert_eq!([server.tables(&b), server.tables(&database(&other, &long))], ["seeded", ""]);
    assert_eq!(world.variable("b", "DATABASE_URL"), url.replace("/app", &format!("/{b}")));
    assert_eq!(server.sql(&b, "SHOW search_path"), "shop, public");
    assert_eq!(server.databases().len(), 3);
    world.assert_no_password_is_stored();
}

#[test]
fn reset_remove_and_undo_pass_databases_along_and_gc_drops_only_ours() {
    let Some(server) = Postgres::start() else { return };
    let world = world_on(&server.password_url(), "ENV_FILES=.env");
    write(world.repo.join(".env"), "DATABASE_URL=shared\n");
    let (lane, old) = (world.add("a"), database(&world, "a"));
    let lookalike = format!("{}z", &old[..old.len() - 1]);
    server.sql("postgres", &format!("CREATE DATABASE {lookalike} OWNER dev"));
    server.sql(&old, "CREATE TABLE old ()");
    assert_eq!(world.data(&["preflight", "reset", "a"])["database"], old);

    let mut session = server.psql(&old).args(["-U", "dev"]).stdin(Stdio::piped()).spawn().unwrap();
    eventually("psql is in", || {
        server.sql("app", &format!("SELECT 1 FROM pg_stat_activity WHERE datname = '{old}'")) == "1"
    });
    let reset = world.data(&["reset", "a", "--yes"]);
    session.wait().unwrap();
    // A URL that a program still holds leads to the fresh database.
    assert_eq!((database(&world, "a"), server.tables(&old)), (old.clone(), String::new()));
    assert!(read(lane.join(".env")).contains(&old));
    server.sql(&old, "CREATE TABLE new ()");

    // Nothing but the data is newer.
    let undone = world.data(&["undo", record(&reset)]);
    assert_eq!(server.tables(&database(&world, "a")), "old");
    assert!(read(lane.join(".env")).contains(&old));
    world.data(&["undo", record(&undone)]);
    assert_eq!(server.tables(&database(&world, "a")), "new");

    let removed = world.data(&["remove", "a", "--yes"]);
    assert!(!server.databases().contains(&old));
    world.data(&["gc"]);
    world.data(&["undo", record(&removed)]);
    assert_eq!(server.tables(&database(&world, "a")), "new");

    world.data(&["remove", "a", "--yes"]);
    assert_eq!(server.databases().len(), 3);
    write(world.root.join("config.toml"), "LANE_UNDO_DAYS = 0\n");
    world.data(&["gc"]);
    assert_eq!(server.databases(), [lookalike]);
}

#[test]
fn each_failure_names_its_cause_and_up_makes_up_for_it() {
    let Some(mut server) = Postgres::start() else { return };
    let world = world_on(&server.password_url(), "DB_TEMPLATE=base\nENV_FILES=.env");
    write(world.repo.join(".env"), "DATABASE_URL=shared\n");
    let fails = |verb: &str, cause: &str, way_out: &str| {
        let error = world.json(&[verb, "a"]).error("EDATA", 1);
        assert_mentions(&error["message"], cause);
        assert_mentions(&error["hint"], way_out);
        assert_eq!(world.data(&["show", "a"])["status"], "idle");
        assert_eq!(world.data(&["runtime", "a"])["last_error"]["code"], "EDATA");
        assert!(world.variable("a", "DATABASE_URL").contains(".ccam.invalid"));
        assert!(!read(world.root.join("app__a/.env")).contains("shared"));
    };
    server.stop();
    fails("add", "refused", "start the server");
    server.resume();
    fails("up", "does not exist", "DB_TEMPLATE");
    server.sql("postgres", "CREATE DATABASE base OWNER dev");
    server.sql("postgres", "ALTER ROLE dev NOCREATEDB");
    fails("up", "permission denied", "CREATEDB");
    server.sql("postgres", "ALTER ROLE dev CREATEDB");
    let mut session = server.psql("base").stdin(Stdio::piped()).spawn().unwrap();
    eventually("psql is in", || server.sql("app", "SELECT 1 FROM pg_stat_activity WHERE datname = 'base'") == "1");
    fails("up", "other users", "close what is connected");
    session.wait().unwrap();

    world.data(&["up", "a"]);
    assert_eq!(server.databases(), ["base".into(), database(&world, "a")]);
    assert_eq!(world.data(&["runtime", "a"])["last_error"], Value::Null);
    world.assert_no_password_is_stored();
}

#[test]
fn a_server_that_never_answers_is_given_up_on() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let world = world_on(&format!("postgres://dev@{}/app", silent.local_addr().unwrap()), "");
    assert_mentions(&world.json(&["add", "a"]).error("EDATA", 1)["message"], "did not answer");
}

#[test]
fn a_variable_needs_trust_and_a_drop_waits_for_a_caller_with_the_password() {
    let Some(server) = Postgres::start() else { return };
    let world = world_on("DEV_PG", "");
    let knowing =
        |args: &[&str]| Outcome::of(world.command(&["--json"]).args(args).env("DEV_PG", server.password_url()));
    knowing(&["add", "a"]).data();
    assert!(server.databases().is_empty());
    assert_mentions(&world.json(&["up", "a"]).error("EDATA", 1)["message"], "DEV_PG, which is not set");
    knowing(&["up", "a"]).data();
    assert_mentions(&knowing(&["env", "a"]).data()["DATABASE_URL"], "hunter2");

    world.data(&["remove", "a", "--yes"]);
    assert_mentions(&world.data(&["gc", "--all", "--yes"])["notices"][0]["message"], "password");
    assert_eq!(server.databases().len(), 1);
    knowing(&["gc"]).data();
    assert!(server.databases().is_empty());
    world.assert_no_password_is_stored();
}

#[test]
fn pgpassword_is_sent_only_to_a_trusted_server() {
    let Some(server) = Postgres::start() else { return };
    let world = world_on(&format!("postgres://dev@127.0.0.1:{}/app", server.port), "");
    let run = |verb| Outcome::of(world.command(&["--json", verb, "a"]).env("PGPASSWORD", PASSWORD));
    assert_mentions(&run("add").error("EDATA", 1)["hint"], "trusted");
    run("up").data();
    assert_eq!(server.databases(), [database(&world, "a")]);
    world.assert_no_password_is_stored();
}

#[test]
fn sslmode_means_what_it_does_to_libpq() {
    let Some(mut server) = Postgres::start() else { return };
    let world = World::new();
    let mut lanes = 0..;
    let mut connects = |server: &Postgres, host: &str, query: &str| {
        let query = query.replace("ROOT=", &format!("sslrootcert={}", server.file("").display()));
        world.profile(&format!("DATABASE='{}?{query}'", server.password_url().replace("127.0.0.1", host)), &[]);
        world.json(&["add", &format!("l{}", lanes.next().unwrap())]).status == 0
    };
    assert!(!connects(&server, "127.0.0.1", "sslmode=require"));
    server.require_tls();
    for (host, query, is_accepted) in [
        ("127.0.0.1", "", true),
        ("127.0.0.1", "sslmode=disable", false),
        ("127.0.0.1", "sslmode=allow", true),
        ("127.0.0.1", "sslmode=require", true),
        ("127.0.0.1", "sslmode=require&ROOT=other.crt", false),
        ("127.0.0.1", "sslmode=verify-ca", false),
        ("127.0.0.1", "sslmode=verify-ca&ROOT=ca.crt", true),
        ("127.0.0.1", "sslmode=verify-full&ROOT=ca.crt", false),
        ("localhost", "sslmode=verify-full&ROOT=ca.crt", true),
        ("localhost", "sslmode=verify-full&ROOT=other.crt", false),
        ("localhost", "sslrootcert=system", false),
    ] {
        assert_eq!(connects(&server, host, query), is_accepted, "{host} {query}");
    }
}

#[test]
fn a_lane_whose_server_is_gone_can_be_removed_and_a_forgotten_one_keeps_its_database() {
    let Some(mut server) = Postgres::start() else { return };
    let world = world_on(&server.socket_url(), "");
    let (_, lost) = (world.add("a"), world.add("b"));
    let kept = database(&world, "b");
    std::fs::remove_file(lost.join(".git")).unwrap();
    world.data(&["forget", "b"]);
    server.stop();
    world.data(&["remove", "a", "--yes"]);
    assert_mentions(&world.data(&["gc", "--all", "--yes"])["notices"][0]["message"], "waits for a later");
    server.resume();
    world.data(&["gc"]);
    assert_eq!(server.databases(), [kept]);
}

#[test]
fn a_kill_at_any_step_loses_no_database_and_strands_none() {
    let Some(server) = Postgres::start() else { return };
    let world = world_on(&server.socket_url(), "");
    for verb in ["add", "reset", "undo", "remove", "gc"] {
        for step in 1.. {
            if verb != "add" {
                world.add("a");
                server.sql(&database(&world, "a"), "CREATE TABLE precious ()");
            }
            let reset = matches!(verb, "undo" | "gc").then(|| world.data(&["reset", "a", "--yes"]));
            let answer = match verb {
                "add" => world.killed_at(step, &["add", "a"]),
                "undo" => world.killed_at(step, &["undo", record(reset.as_ref().unwrap())]),
                "gc" => world.killed_at(step, &["gc", "--all", "--yes"]),
                _ => world.killed_at(step, &[verb, "a", "--yes"]),
            };
            // It answers once the lane has been recovered.
            world.json(&["down", "a"]);
            if verb == "reset" {
                let name = database(&world, "a");
                // Between the end of the reset and the making of its database, only `up` is left to do it.
                let records = world.data(&["undo", "--list"]);
                assert!(name == NONE || server.tables(&name).is_empty() == records[0].is_object(), "step {step}");
            }
            let is_usable = || world.json(&["env", "a"]).status == 0;
            let is_back =
                || is_usable() && database(&world, "a") != NONE && server.tables(&database(&world, "a")) == "precious";
            if !matches!(verb, "add" | "gc") && !is_back() {
                let records = world.data(&["undo", "--list"]);
                world.data(&["undo", records.as_array().unwrap().last().unwrap()["id"].as_str().unwrap()]);
                assert!(is_back(), "{verb} at step {step}");
            }
            world.json(&["remove", "a", "--yes"]);
            world.data(&["gc", "--all", "--yes"]);
            assert_eq!(server.databases(), [""; 0], "{verb} at step {step}");
            if answer.is_some() {
                assert!(step > 1, "{verb} was never killed");
                break;
            }
        }
    }
}
