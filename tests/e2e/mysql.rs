//! Each lane's own MySQL or MariaDB databases, on a real server.

use crate::support::*;

const SCHEMA: &str = "CREATE TABLE items (id SERIAL, price INT, twice INT AS (price * 2)); \
    CREATE TABLE notes (item BIGINT UNSIGNED, FOREIGN KEY (item) REFERENCES items (id)); \
    CREATE VIEW z_prices AS SELECT price FROM items; CREATE VIEW a_total AS SELECT sum(price) total FROM z_prices; \
    CREATE TRIGGER noted AFTER INSERT ON items FOR EACH ROW INSERT INTO notes VALUES (NEW.id); \
    CREATE FUNCTION seven() RETURNS INT DETERMINISTIC RETURN 7; INSERT INTO items (price) VALUES (5)";
/// It needs the tables, both views, the trigger and the function.
const FACTS: &str = "SELECT total, (SELECT count(*) FROM notes), seven() FROM a_total";

/// A project that names its databases as Laravel does, without saying what kind of server has them.
fn world_on(server: &Mysql, keys: &str) -> World {
    let world = World::new();
    let login = format!("DB_HOST=127.0.0.1\nDB_PORT={}\nDB_USERNAME=dev\nDB_PASSWORD={PASSWORD}", server.port);
    write(world.repo.join(".env"), format!("{login}\nDB_DATABASE=app\nDB_DATABASE_TEST=app_test\n"));
    world.profile(&format!("ENV_FILES=.env\n{keys}"), &[("boot", SERVE)]);
    world.data(&["trust"]);
    world
}

#[test]
fn a_lane_gets_both_databases_as_copies_of_what_an_earlier_one_migrated() {
    let Some(server) = Mysql::start() else { return };
    let world = world_on(&server, "MIGRATE_INPUTS=index.html");
    write(world.repo.join(".ccam/profile/migrate.sh"), format!("echo $LANE_SLUG >>~/migrated; {GATE}"));
    world.data(&["trust"]);
    let names = |lane| ["DB_DATABASE", "DB_DATABASE_TEST"].map(|key| world.variable(lane, key));
    let add = world.background(&["add", "a"]);
    world.await_pid("arrived");
    let [own, for_tests] = names("a");
    // Root stands in for the migration, so the lane's user needs this to read its function.
    server.sql("mysql", "GRANT SELECT ON *.* TO dev@'127.0.0.1'");
    server.sql(&own, SCHEMA);
    server.sql(&for_tests, "CREATE TABLE tested (a INT)");
    world.open_gate();
    add.finish().succeeded();

    world.add("b");
    let [own, for_tests] = names("b");
    assert_eq!([server.sql(&own, FACTS), server.sql(&for_tests, "SHOW TABLES")], ["5\t1\t7", "tested"]);
    assert_eq!(read(world.home.join("migrated")), "a\n");
}

#[test]
fn a_database_keeps_its_views_triggers_and_routines_through_a_copy_a_reset_and_a_removal() {
    let Some(server) = Mysql::start() else { return };
    server.sql("mysql", "CREATE DATABASE ccam_template");
    server.sql("ccam_template", SCHEMA);
    server.sql("mysql", "GRANT SELECT ON *.* TO dev@'127.0.0.1'");
    let world = world_on(&server, "DB_TEMPLATE=ccam_template");
    let lane = world.add("a");
    let [own, for_tests] = ["DB_DATABASE", "DB_DATABASE_TEST"].map(|key| world.variable("a", key));
    assert!(read(lane.join(".env")).ends_with(&format!("DB_DATABASE={own}\nDB_DATABASE_TEST={for_tests}\n")));
    assert_eq!(world.data(&["show", "a"])["databases"], serde_json::json!([own, for_tests]));
    server.sql(&own, "INSERT INTO items (price) VALUES (10); CREATE TABLE gone (a INT); CREATE VIEW broken AS SELECT a FROM gone; DROP TABLE gone");
    server.sql(&for_tests, "CREATE TABLE tested (a INT)");

    world.data(&["reset", "a", "--yes"]);
    assert_eq!([server.sql(&own, FACTS), server.sql(&for_tests, "SHOW TABLES")], ["5\t1\t7", ""]);
    world.data(&["undo", "a"]);
    let removed = world.data(&["remove", "a", "--yes"]);
    assert!(!server.databases().contains(&own));
    world.data(&["undo", removed["undo"].as_str().unwrap()]);
    server.sql(&own, "INSERT INTO items (price) VALUES (1)");
    assert_eq!([server.sql(&own, FACTS), server.sql(&for_tests, "SHOW TABLES")], ["16\t3\t7", "tested"]);
    assert_eq!(server.sql(&own, "SELECT name FROM ccam_unrestored"), "broken");

    world.data(&["remove", "a", "--yes"]);
    world.data(&["gc", "--all", "--yes"]);
    assert_eq!(
        (server.databases(), server.sql("ccam_template", FACTS)),
        (vec!["ccam_template".into()], "5\t1\t7".into())
    );
    world.assert_no_password_is_stored();
}

#[test]
fn a_user_who_may_not_create_databases_is_told_the_grant_and_never_gets_their_own() {
    let Some(server) = Mysql::start() else { return };
    server.sql("mysql", r"REVOKE ALL ON `ccam\_%`.* FROM dev@'127.0.0.1'");
    let world = World::new();
    write(world.repo.join(".env"), format!("SHOP={}\n", server.url()));
    world.profile("ENV_FILES=.env", &[("boot", SERVE)]);
    world.data(&["trust"]);
    let error = world.json(&["add", "a"]).error("EDATA", 1);
    assert_mentions(&error["message"], "SHOP in .env");
    assert_mentions(&error["hint"], "GRANT ALL");
    assert!(!error.to_string().contains("hunter2") && world.variable("a", "SHOP").contains(".ccam.invalid"));

    server.sql("mysql", r"GRANT ALL ON `ccam\_%`.* TO dev@'127.0.0.1'");
    let notices = world.data(&["up", "a"])["notices"].take();
    let own = server.databases().remove(0);
    assert_mentions(&notices, format!("SHOP in .env has database {own}"));
    assert_eq!(
        read(world.root.join("app__a/.env")),
        format!("SHOP={}\n", server.url().replace("/app", &format!("/{own}")))
    );
}

#[test]
fn a_kill_at_any_step_loses_none_of_several_databases_and_strands_none() {
    let Some(server) = Mysql::start() else { return };
    let world = world_on(&server, "");
    let names = || ["DB_DATABASE", "DB_DATABASE_TEST"].map(|key| world.variable("a", key));
    let is_back = || {
        let is_whole =
            |name: &String| name.starts_with("ccam_a") && server.sql(name, "SHOW TABLES") == "precious\nseen";
        world.json(&["env", "a"]).status == 0 && names().iter().all(is_whole)
    };
    for verb in ["add", "reset", "undo", "remove"] {
        for step in 1.. {
            if verb != "add" {
                world.add("a");
                let schema = "CREATE TABLE precious (a INT); CREATE VIEW seen AS SELECT a FROM precious";
                names().iter().for_each(|name| drop(server.sql(name, schema)));
            }
            if verb == "undo" {
                world.data(&["reset", "a", "--yes"]);
            }
            let answer = match verb {
                "add" | "undo" => world.killed_at(step, &[verb, "a"]),
                _ => world.killed_at(step, &[verb, "a", "--yes"]),
            };
            // It answers once the lane has been recovered.
            world.json(&["down", "a"]);
            if verb != "add" && !is_back() {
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
