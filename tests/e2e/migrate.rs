//! `migrate` and `seed` run unasked only on evidence that they reach the lane's own database.

use crate::support::*;

fn world_with(keys: &str, hooks: &[(&str, &str)], files: &[(&str, &str)]) -> World {
    let world = World::new();
    files.iter().for_each(|(path, text)| write(world.repo.join(path), text));
    world.commit(&world.repo, "App");
    world.profile(keys, hooks);
    world.data(&["trust"]);
    world
}

#[test]
fn a_literal_in_the_code_is_named_and_stops_migrate_and_up_until_it_is_mended_or_shared() {
    let Some(server) = Postgres::start() else { return };
    let (url, keys) = (server.password_url(), format!("DATABASE='{}'\nAUTO_MIGRATE=true", server.password_url()));
    let harmless = format!("# {url}\nurl = getenv('DATABASE_URL', '{url}')\nother = '{url}_absent'\n");
    let files = [
        ("app/database.py", &*format!("import os\nDATABASE_URL = '{url}'\n")),
        ("app/harmless.py", &harmless),
        ("README.md", &url),
        (".github/workflows/ci.yml", &url),
    ];
    let hooks = [("migrate", "touch migrated"), ("boot", SERVE), ("test", "touch migrated")];
    let world = world_with(&keys, &hooks, &files);
    let notices = world.data(&["add", "a"])["notices"].take();
    let lane = world.root.join("app__a");
    assert_mentions(&notices, "spelled out in app/database.py:2, where");
    assert_mentions(&world.data(&["profile", "check"])["problems"], "app/database.py:2");
    let error = world.json(&["up", "a"]).error("ESHARED", 1);
    world.json(&["test", "a"]).error("ESHARED", 1);
    assert!(!lane.join("migrated").exists() && !error.to_string().contains("hunter2"));

    write(lane.join("app/database.py"), "");
    world.data(&["up", "a"]);
    assert!(lane.join("migrated").exists());
    write(lane.join("app/new.js"), "new Pool({ database: 'app' })");
    assert_mentions(&world.json(&["up", "a"]).error("ESHARED", 1)["message"], "app/new.js:1");
    world.profile(&format!("{keys}\nSHARED=app"), &hooks);
    world.data(&["up", "a"]);
}

#[test]
fn a_status_command_that_goes_elsewhere_stops_migrate_and_an_empty_result_is_reported() {
    let Some(server) = Postgres::start() else { return };
    let psql = format!("'{}' \"$(cat ~/url || echo \"$DATABASE_URL\")\" -c", server.psql_program().display());
    let hooks = [("db-status", &*format!("{psql} 'SELECT 1/0'")), ("migrate", &format!("{psql} \"$(cat ~/sql)\""))];
    let world = world_with(&format!("DATABASE='{}'", server.socket_url()), &hooks, &[]);
    write(world.home.join("sql"), "CREATE TABLE made ()");
    assert!(!world.data(&["add", "a"])["notices"].to_string().contains("migrate"));
    assert_eq!(server.tables(&world.variable("a", "DB_NAME")), "made");

    write(world.home.join("url"), server.socket_url());
    assert_mentions(&world.data(&["add", "b"])["notices"], "did not connect to the lane's database");
    assert_eq!(server.tables("app"), "");

    std::fs::remove_file(world.home.join("url")).unwrap();
    write(world.home.join("sql"), "SELECT 1");
    assert_mentions(&world.data(&["add", "c"])["notices"], "migrate left the lane's database");
}

#[test]
fn a_database_that_nothing_reads_is_no_evidence() {
    let Some(server) = Postgres::start() else { return };
    let world = world_with(
        &format!("DATABASE='{}'", server.socket_url()),
        &[("migrate", "sh tool")],
        &[("tool", "touch migrated")],
    );
    assert!(!world.add("a").join("migrated").exists());
    write(world.repo.join("tool"), "touch migrated; : \"$DATABASE_URL\"");
    world.commit(&world.repo, "Read the variable");
    assert!(world.add("b").join("migrated").exists());
}

#[test]
fn a_sqlite_file_counts_only_inside_the_lane() {
    for (url, is_migrated) in
        [("file:./dev.db", true), ("sqlite:////var/shop.db", false), ("file:../../shop.db", false)]
    {
        let world =
            world_with("", &[("migrate", "touch migrated")], &[(".env.development", &format!("DATABASE_URL={url}"))]);
        assert_eq!(world.add("a").join("migrated").exists(), is_migrated, "{url}");
    }
}

#[test]
fn code_that_loads_a_tracked_env_file_over_the_lanes_variables_stops_migrate() {
    let Some(server) = Postgres::start() else { return };
    let env = format!("DATABASE_URL={}\n", server.password_url());
    for (file, text, is_migrated) in [
        ("Makefile", "include .env", false),
        ("run.sh", "set -a; . ./.env", false),
        ("run.sh", "export $(grep -v '#' .env | xargs)", false),
        ("app.py", "load_dotenv(override=True)", false),
        ("app.py", "load_dotenv('.env')", true),
        ("run.sh", "source .env.other", true),
    ] {
        let world =
            world_with("", &[("migrate", "touch migrated")], &[(".gitignore", ""), (".env", &env), (file, text)]);
        let notices = world.data(&["add", "a"])["notices"].to_string();
        assert_eq!(world.root.join("app__a/migrated").exists(), is_migrated, "{text}");
        assert_eq!(notices.contains(&format!("{file}:1 loads")), !is_migrated, "{text}");
    }
}

#[test]
fn a_database_that_fields_spell_out_is_found_where_no_env_file_names_a_server() {
    let Some(server) = Postgres::start() else { return };
    let login = format!("host: '127.0.0.1',\n port: {},\n user: 'dev',\n password: '{PASSWORD}'", server.port);
    let code = format!("new Pool({{ {login},\n database: 'app' }})");
    let world = world_with("", &[("boot", SERVE)], &[("db.js", &code)]);
    assert_mentions(&world.json(&["add", "a", "--up"]).error("ESHARED", 1)["message"], "db.js:5");
}
