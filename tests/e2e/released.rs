//! What a released version stored must open, whole, in this one. `tests/released/` holds such a `.state/` for each
//! format: its databases as SQL, a stack's records and an undo record. Those files are never edited.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_state_of_each_release_opens_whole() {
    for release in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released")).unwrap() {
        let world = World::new();
        // The commit that the records name.
        let mut amend = world.program("git");
        amend.env("GIT_COMMITTER_DATE", "1800000000 +0000");
        Outcome::of(amend.args(["commit", "--quiet", "--amend", "--no-edit", "--date", "1800000000 +0000"]))
            .succeeded();
        let text = read(release.unwrap().path()).replace("@HOME@", world.home.to_str().unwrap());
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
