//! A lane's env files and variables lead to its own ports and data, or the user is told why they do not.

use crate::support::*;

#[test]
fn keys_of_the_last_trusted_lane_env_follow_the_lane_while_the_profile_is_untrusted() {
    let (Some(postgres), Some(redis)) = (Postgres::start(), Redis::start("")) else { return };
    let (world, keys) = (World::new(), ["DIRECT_URL", "BROKER", "PORT"]);
    world.profile(&format!("ENV_FILES=.env\nDATABASE='{}'\nREDIS='{}'", postgres.password_url(), redis.url()), &[]);
    let file = world.repo.join(".ccam/profile/lane.env");
    write(&file, "DIRECT_URL=${DATABASE_URL}\nBROKER=${REDIS_URL}\nPORT=${WEB_PORT}");
    world.data(&["trust"]);
    let lane = world.add("a");
    let first = world.variable("a", "PORT");
    let assert_current = || {
        for (key, source) in keys.into_iter().zip(["DATABASE_URL", "REDIS_URL", "WEB_PORT"]) {
            let value = world.variable("a", source);
            assert_eq!(world.variable("a", key), value);
            assert!(read(lane.join(".env")).replace('\'', "").contains(&format!("{key}={value}\n")), "{key}");
        }
    };

    write(&file, "SLY=1");
    world.data(&["reset", "a", "--yes"]);
    assert_current();
    world.assert_no_password_is_stored();
    let removed = world.data(&["remove", "a", "--yes"]);
    world.add("b");
    world.data(&["undo", removed["undo"].as_str().unwrap()]);
    assert_current();
    assert_ne!(world.variable("a", "PORT"), first);
    let env = world.ctl(&["env", "a"]);
    assert!(!env.stdout.contains("SLY") && env.stderr.contains("lane.env"), "{env:?}");
}

#[test]
fn no_way_of_writing_a_url_leaves_it_naming_the_shared_database() {
    let Some(server) = Postgres::start() else { return };
    let world = World::new();
    world.profile(&format!("ENV_FILES=.env\nDATABASE='{}'", server.socket_url()), &[]);
    world.data(&["trust"]);
    for (name, line) in [
        ("a", "DATABASE_URL: postgres://db/shared?a=b"),
        ("b", "DIRECT_URL: postgres://db/shared"),
        ("c", "db.url=postgresql://db/shared"),
        ("d", "DATABASE_URL:postgres://db/shared"),
        ("e", "DATABASE_URL='postgres://db/shared';"),
        ("f", "DIR=\"C:\\tmp\\\"\r\nURL=\"postgres://db/shared\""),
    ] {
        write(world.repo.join(".env"), format!("# postgres://db/old\r\n{line}\r\n"));
        let file = read(world.add(name).join(".env"));
        assert!(file.contains(&world.variable(name, "DB_NAME")) && !file.contains("shared"), "{file}");
        assert!(file.starts_with("# postgres://db/old\r\n") && file.ends_with("\r\n"), "{file}");
    }
}

#[test]
fn the_worktree_that_stands_in_for_a_bare_repository_seeds_env_files() {
    let world = World::new();
    world.profile("ENV_FILES=.env", &[("boot", SERVE)]);
    world.commit(&world.repo, "Profile");
    let work = world.home.join("work");
    world.git(&world.add_origin(), &["worktree", "add", "--quiet", work.to_str().unwrap(), "main"]);
    write(work.join(".env"), "SECRET=1\n");
    let there = |args| Outcome::of(world.command(&["--json"]).args::<&[&str], _>(args).current_dir(&work)).data();
    assert!(!there(&["profile", "check"]).to_string().contains("to seed it from"));
    assert_eq!(read(format!("{}/.env", there(&["add", "a"])["cwd"].as_str().unwrap())), "SECRET=1\n");
    assert!(world.ctl(&["trust", "a"]).stderr.contains("`ccamctl up 1` does the rest"));
}

#[test]
fn a_missing_password_is_reported_and_blanks_no_url_that_works() {
    let Some(server) = Postgres::start() else { return };
    let world = World::new();
    world.profile("ENV_FILES=.env\nDATABASE=SERVER", &[("boot", SERVE)]);
    write(world.repo.join(".ccam/profile/lane.env"), "DIRECT_URL=${DATABASE_URL}?pool=1");
    write(world.repo.join(".env"), "DATABASE_URL=postgres://localhost:1/shared\n");
    let knowing = |args: &[&str]| Outcome::of(world.command(args).env("SERVER", server.password_url())).succeeded();
    knowing(&["add", "a"]);
    assert!(world.ctl(&["env", "a"]).stderr.contains("DATABASE_URL in .env cannot connect"));
    knowing(&["up", "a"]);
    let file = world.root.join("app__a/.env");
    let working = read(&file);
    assert_eq!(working.matches("hunter2").count(), 2);

    for verb in [&["env", "a"][..], &["--json", "env", "a"], &["run", "a", "--", "true"]] {
        let outcome = world.ctl(verb);
        assert!(outcome.status == 0 && outcome.stderr.contains("export SERVER"), "{outcome:?}");
    }
    world.json(&["up", "a"]).error("EDATA", 1);
    assert_eq!(read(&file), working);
    world.json(&["reset", "a", "--yes"]).error("EDATA", 1);
    assert!(!read(&file).contains("ccam_a"));
}

#[test]
fn a_database_that_was_dropped_by_hand_is_noticed_and_one_that_is_left_behind_is_named() {
    let Some(server) = Postgres::start() else { return };
    let world = World::new();
    world.profile(&format!("DATABASE='{}'", server.socket_url()), &[("boot", SERVE), ("migrate", "echo >> ~/ran")]);
    world.data(&["trust"]);
    let (lane, old) = (world.add("a"), world.variable("a", "DB_NAME"));
    server.sql("postgres", &format!("DROP DATABASE {old}"));
    assert!(world.ctl(&["up", "a"]).stderr.contains("made afresh"));
    assert_eq!((server.databases(), read(world.home.join("ran"))), (vec![old.clone()], "\n\n".into()));

    world.data(&["reset", "a", "--yes"]);
    let new = world.variable("a", "DB_NAME");
    server.sql("postgres", &format!("DROP DATABASE {}", server.databases()[1]));
    assert_mentions(&world.data(&["undo", "a"])["notices"], format!("{old} is gone"));
    assert_eq!(world.variable("a", "DB_NAME"), new);

    std::fs::remove_file(lane.join(".git")).unwrap();
    assert!(world.ctl(&["forget", "a"]).stderr.contains(&format!("{new} stays on PostgreSQL")));
}

#[test]
fn a_password_in_lane_env_is_not_stored_and_is_used_only_while_its_trusted_line_stands() {
    let world = World::new();
    world.profile("", &[]);
    let (file, url) = (world.repo.join(".ccam/profile/lane.env"), "URL=amqp://me:hunter2@localhost/${LANE_SLUG}");
    write(&file, format!("{url}\nSMTP_PASSWORD=hunter2"));
    world.data(&["trust"]);
    world.add("a");
    assert_eq!(world.variable("a", "SMTP_PASSWORD"), "hunter2");

    write(&file, format!("{url}\nSMTP_PASSWORD=untrusted"));
    world.data(&["reset", "a", "--yes"]);
    assert_eq!(["URL", "SMTP_PASSWORD"].map(|key| world.variable("a", key)), ["amqp://me:hunter2@localhost/a", ""]);
    world.assert_no_password_is_stored();
}
