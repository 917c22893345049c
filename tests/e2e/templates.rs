//! With `MIGRATE_INPUTS`, a lane's databases start as copies of what `migrate` and `seed` made for an earlier one.

use crate::support::*;

fn world_on(server: &Postgres, more_seed: &str) -> World {
    let world = World::new();
    let url = server.password_url();
    write(
        world.repo.join(".env"),
        format!("DATABASE_URL={url}\nADMIN=ann\nSITE=http://localhost:{}\n", world.port_base),
    );
    write(world.repo.join("db/1.sql"), "CREATE TABLE users (name text);");
    world.commit(&world.repo, "Schema");
    let psql = format!("'{}' \"$DATABASE_URL\" -q", server.psql_program().display());
    let migrate = format!("echo $LANE_SLUG >>~/migrated; cat db/*.sql | {psql}");
    let seed = format!(". ./.env; {psql} -c \"INSERT INTO users VALUES ('$ADMIN')\"\n{more_seed}");
    world.profile("ENV_FILES=.env\nMIGRATE_INPUTS=db", &[("migrate", &migrate), ("seed", &seed), ("boot", SERVE)]);
    world.data(&["trust"]);
    world
}

fn in_lane(world: &World, server: &Postgres, lane: &str, statement: &str) -> String {
    server.sql(world.data(&["show", lane])["databases"][0].as_str().unwrap(), statement)
}

const USERS: &str = "SELECT string_agg(name, ' ') FROM users";

#[test]
fn a_lane_starts_from_a_copy_until_an_input_or_a_setting_changes() {
    let Some(server) = Postgres::start() else { return };
    let (before, world) = (server.databases(), world_on(&server, ""));
    let sql = |lane, statement| in_lane(&world, &server, lane, statement);
    world.add("a");
    sql("a", "INSERT INTO users VALUES ('bob')");
    world.add("b");
    world.data(&["up", "b"]);
    assert_eq!([sql("a", USERS), sql("b", USERS)], ["ann bob", "ann"]);
    world.data(&["reset", "a", "--yes"]);
    assert_eq!([sql("a", USERS), read(world.home.join("migrated"))], ["ann", "a\n"]);
    world.data(&["undo", "a"]);
    assert_eq!(sql("a", USERS), "ann bob");

    write(world.repo.join("db/2.sql"), "CREATE TABLE orders ();");
    world.git(&world.repo, &["add", "db"]);
    world.git(&world.repo, &["commit", "--quiet", "--message", "Orders"]);
    world.add("c");
    write(world.repo.join(".env"), read(world.repo.join(".env")).replace("ann", "eve"));
    world.add("d");
    world.add("e");
    assert_eq!([sql("c", "SELECT count(*) FROM orders"), sql("e", USERS)], ["0", "eve"]);
    assert_eq!(read(world.home.join("migrated")), "a\nc\nd\n");

    let status = world.data(&["daemon", "status"]);
    assert!(status["templates"] == 3 && status["template_bytes"].as_u64() > Some(1 << 20), "{status}");
    ["a", "b", "c", "d", "e"].into_iter().for_each(|lane| drop(world.data(&["remove", lane, "--yes"])));
    assert_eq!(world.data(&["gc", "--all", "--yes"])["templates"], 3);
    assert_eq!(server.databases(), before);
    world.assert_no_password_is_stored();
}

#[test]
fn a_seed_that_also_writes_a_file_runs_in_each_lane() {
    let Some(server) = Postgres::start() else { return };
    let world = world_on(&server, "mkdir media log; touch log/seed.txt media/ann.png");
    assert_mentions(&world.data(&["add", "a"])["notices"], "wrote media/ann.png");
    assert!(world.add("b").join("media/ann.png").exists());
}

#[test]
fn a_template_that_was_dropped_by_hand_or_cut_short_is_made_again() {
    let Some(server) = Postgres::start() else { return };
    let world = world_on(&server, "");
    let shelves = || Vec::from_iter(server.databases().into_iter().filter(|name| name.starts_with("ccam_kept_")));
    assert!(world.killed_at("template:copied", &["add", "a"]).is_none());
    world.data(&["gc"]);
    assert_eq!(shelves(), [""; 0]);
    world.add("b");
    server.sql("postgres", &format!("DROP DATABASE {}", shelves()[0]));
    world.add("c");
    world.add("d");
    assert_eq!([in_lane(&world, &server, "d", USERS), read(world.home.join("migrated"))], ["ann", "a\nb\nc\n"]);
}

#[test]
fn a_kill_at_any_step_of_a_copy_seeds_no_lane_twice() {
    let Some(server) = Postgres::start() else { return };
    let world = world_on(&server, "");
    world.add("first");
    for (number, step) in ["intended", "created", "unshelving", "unshelved"].into_iter().enumerate() {
        let lane = format!("lane{number}");
        assert!(world.killed_at(format!("database:{step}"), &["add", &lane]).is_none());
        world.data(&["up", &lane]);
        assert_eq!(in_lane(&world, &server, &lane, USERS), "ann", "{step}");
    }
}

#[test]
fn neither_a_lanes_address_nor_its_edited_packages_nor_the_callers_variable_reach_the_next_lane() {
    let Some(server) = Postgres::start() else { return };
    let psql = server.psql_program();
    let insert = |value| format!("'{}' \"$DATABASE_URL\" -c \"UPDATE users SET name = '{value}'\"", psql.display());
    let world = world_on(&server, &insert("$SITE"));
    assert_mentions(&world.data(&["add", "a"])["notices"], "the table users holds the lane's own address");

    let world = world_on(&server, &insert("$GREETING$(cat node_modules/edit)"));
    let add = |lane, greeting| {
        Outcome::of(world.command(&["add", lane]).env("GREETING", greeting)).succeeded();
        in_lane(&world, &server, lane, USERS)
    };
    assert_eq!([add("a", "hi"), add("b", "hello")], ["hi", "hello"]);
    write(world.root.join("app__a/node_modules/edit"), "edited");
    Outcome::of(world.command(&["reset", "a", "--yes"]).env("GREETING", "hey")).succeeded();
    assert_eq!([in_lane(&world, &server, "a", USERS), add("c", "hey")], ["heyedited", "hey"]);
}
