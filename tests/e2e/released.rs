//! What a released version stored must open, whole, in this one. `tests/released/` holds such a `.state/` for each
//! format: its databases as SQL, a stack's records and an undo record. Those files are never edited.

use serde_json::{Value, json};

use crate::support::*;

fn stored_by(release: &std::path::Path) -> World {
    let world = World::new();
    // The commit that the records name.
    let mut amend = world.program("git");
    amend.env("GIT_COMMITTER_DATE", "1800000000 +0000");
    Outcome::of(amend.args(["commit", "--quiet", "--amend", "--no-edit", "--date", "1800000000 +0000"])).succeeded();
    let text = read(release).replace("@HOME@", world.home.to_str().unwrap());
    let (stored, state): (Value, _) = (serde_json::from_str(&text).unwrap(), world.root.join(".state"));
    write(world.root.join("config.toml"), "LANE_UNDO_DAYS = 3650");
    std::fs::create_dir_all(state.join("undo/u1/git")).unwrap();
    for (path, content) in stored["files"].as_object().unwrap() {
        write(state.join(path), content.as_str().unwrap());
    }
    for (name, statements) in stored["databases"].as_object().unwrap() {
        let sql: String = statements.as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
        let database = rusqlite::Connection::open(state.join(name)).unwrap();
        database.execute_batch(&format!("PRAGMA foreign_keys = OFF; {sql}")).unwrap();
    }
    world
}

#[test]
fn the_state_of_each_release_opens_whole() {
    for release in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released")).unwrap() {
        let world = stored_by(&release.unwrap().path());
        assert_eq!(world.data(&["show", "app"])["notes"], "kept");
        assert_eq!(world.data(&["sessions", "app"])[0]["events"], 3);
        let service = &world.data(&["runtime", "app"])["services"][0];
        assert_eq!((&service["name"], &service["alive"]), (&json!("web"), &json!(false)));
        assert_eq!(world.data(&["undo", "u1"])["stage"], "review");
        let lane = world.root.join("app__fix-login");
        assert_eq!([read(lane.join("index.html")), read(lane.join(".env"))], ["edited\n", "SECRET=1\n"]);
        assert!(!lane.join(".gitignore").exists());
    }
}

#[test]
fn the_databases_and_keys_that_a_released_record_holds_come_back() {
    let (Some(postgres), Some(redis)) = (Postgres::start(), Redis::start("")) else { return };
    let name = "ccam_fix_login_0123456789abcdef";
    postgres.sql("postgres", &format!("CREATE DATABASE {name} OWNER dev"));
    postgres.sql(name, "CREATE TABLE precious ()");
    let world = stored_by(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/0.2.0.json").as_ref());
    world.profile(&format!("DATABASE='{}'\nREDIS='{}'\nENV_FILES=.env", postgres.socket_url(), redis.url()), &[]);
    // The record has `.gitignore` deleted.
    write(world.repo.join(".git/info/exclude"), ".env\n");
    // The rows and files are as 0.2.0 writes them. The key is `k`, and its value is `v`.
    let state = world.root.join(".state");
    let place = json!({
        "url": postgres.socket_url(), "has_password": false, "variable": null, "profiles": [], "is_trusted": true,
        "defaults": {}, "folder": world.repo,
    });
    let insert = "INSERT INTO databases VALUES (?, ?, NULL, 1, FALSE, NULL)";
    rusqlite::Connection::open(state.join("lanes.db")).unwrap().execute(insert, [name, &place.to_string()]).unwrap();
    let dump = b"\x00\x01\x76\x09\x00\x41\xfa\x9f\x7e\x4d\xbe\xe9\x7f";
    let fields: [&[u8]; 5] = [&0u64.to_be_bytes(), &1u64.to_be_bytes(), b"k", &(dump.len() as u64).to_be_bytes(), dump];
    write(state.join("undo/u1/redis/1"), fields.concat());
    let own_url = postgres.socket_url().replace("/app", &format!("/{name}"));
    write(state.join("undo/u1/files/.env"), format!("DIRECT_URL='{own_url}'\nREDIS_URL={}/3\n", redis.url()));

    world.data(&["gc"]);
    assert!(postgres.databases()[0].starts_with("ccam_kept_"));
    world.data(&["undo", "u1"]);
    assert_eq!((postgres.databases(), postgres.tables(name)), (vec![name.into()], "precious".into()));
    assert_eq!(redis.ask(15, "GET k"), "v");
    let file = read(world.root.join("app__fix-login/.env"));
    assert_eq!(file, format!("DIRECT_URL='{own_url}'\nREDIS_URL={}/15\n", redis.url()));
}
