//! No address in a lane leads to the user's own checkout, ports or data, wherever it was written.

use std::net::TcpListener;

use crate::support::*;

fn printenv(world: &World, name: &str, env: &[(&str, &str)]) -> String {
    Outcome::of(world.command(&["run", "a", "--", "printenv", name]).envs(env.iter().copied())).stdout.trim().into()
}

#[test]
fn a_database_is_found_under_any_key_in_any_file_and_in_the_callers_environment() {
    let Some(server) = Postgres::start() else { return };
    let (world, url) = (World::new(), server.password_url());
    write(world.repo.join(".gitignore"), ".env\n.env.copied\nlocal.json\n");
    write(world.repo.join(".env.development"), format!("TRACKED={url}\n"));
    write(world.repo.join(".worktreeinclude"), "local.json\n");
    world.commit(&world.repo, "Settings");
    write(world.repo.join(".env"), format!("POSTGRES_URL=\"{url}\" # mine\nSHADOW_URL={url}_shadow\n"));
    write(world.repo.join("local.json"), format!("{{\n  \"db\": \"{url}\",\n  \"debug\": true\n}}\n"));
    write(world.home.join("secret"), format!("WRITTEN={url}\n"));
    world.profile("ENV_FILES=.env", &[("bootstrap", "cp ~/secret .env.copied"), ("migrate", "cp .env.copied ~/seen")]);
    world.data(&["trust"]);

    let lane = world.add("a");
    let databases = world.data(&["show", "a"])["databases"].take();
    let [own, shadow] = [0, 1].map(|index| url.replace("/app", &format!("/{}", databases[index].as_str().unwrap())));
    assert_eq!(server.databases().len(), 2);
    assert_eq!(read(lane.join(".env")), format!("POSTGRES_URL=\"{own}\" # mine\nSHADOW_URL={shadow}\n"));
    assert_eq!(read(lane.join("local.json")), read(world.repo.join("local.json")).replace(&url, &own));
    assert_eq!(read(world.home.join("seen")), format!("WRITTEN={own}\n"));
    assert_eq!(world.git(&lane, &["status", "--porcelain"]), "");
    for key in ["TRACKED", "POSTGRES_URL", "DATABASE_URL", "DIRECT_URL"] {
        assert_eq!(printenv(&world, key, &[("DIRECT_URL", &url)]), own, "{key}");
    }
    let other =
        world.command(&["run", "a", "--", "printenv", "OTHER"]).env("OTHER", format!("{url}2")).output().unwrap();
    let other = Outcome::from(other);
    assert!(other.stdout.contains("@not-in-project.") && other.stderr.contains("your variable OTHER"), "{other:?}");
    world.assert_no_password_is_stored();
}

#[test]
fn a_key_that_differs_between_files_is_set_in_each_and_the_test_hook_reaches_the_test_database() {
    let Some(server) = Postgres::start() else { return };
    let (world, url) = (World::new(), server.socket_url());
    write(world.repo.join(".gitignore"), ".env\n.env.test\n");
    write(world.repo.join("api/.env.testing"), format!("API_DB='{}'", url.replace("/app", "/app_test")));
    write(world.repo.join("api/.env.development"), format!("API_DB='{url}'"));
    world.commit(&world.repo, "Settings");
    write(world.repo.join(".env"), format!("DATABASE_URL='{url}'"));
    write(world.repo.join(".env.test"), format!("DATABASE_URL='{}'", url.replace("/app", "/app_test")));
    world.profile("ENV_FILES='.env .env.test'", &[("test", "echo $API_DB")]);
    world.data(&["trust"]);
    let lane = world.add("a");
    let databases = world.data(&["show", "a"])["databases"].take();
    let [own, for_tests] = [0, 1].map(|index| databases[index].as_str().unwrap());
    assert!(read(lane.join(".env")).contains(own) && read(lane.join(".env.test")).contains(for_tests));
    assert_eq!(world.data(&["env", "a"]).get("DATABASE_URL"), None);
    assert!(world.variable("a", "API_DB").contains(own));
    assert!(world.ctl(&["hook", "test", "a"]).succeeded().contains(for_tests));
}

#[test]
fn without_trust_or_on_another_machine_a_database_cannot_connect_and_is_never_contacted() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let world = World::new();
    write(
        world.repo.join(".env.development"),
        format!("LOCAL=postgres://me:hunter2@{}/shop\n", server.local_addr().unwrap()),
    );
    write(world.repo.join(".env.development.local"), "DB_HOST=db.example.invalid\nDB_NAME=shop\n");
    world.commit(&world.repo, "Settings");
    let said = world.ctl(&["add", "a"]);
    assert_eq!(said.status, 0);
    for wanted in ["LOCAL in .env.development cannot connect", "profile init", "SHARED=\"DB_NAME\""] {
        assert!(said.stderr.contains(wanted) && !said.stderr.contains("hunter2"), "{wanted} in {said:?}");
    }
    assert!(
        world.variable("a", "LOCAL").contains("@untrusted.") && world.variable("a", "DB_HOST").starts_with("remote.")
    );
    assert!(server.accept().is_err());

    world.profile("SHARED='DB_NAME LOCAL'", &[]);
    world.data(&["trust"]);
    let variables = world.data(&["env", "a"]);
    assert_eq!(["LOCAL", "DB_HOST"].map(|key| variables.get(key)), [None, None]);
}

#[test]
fn a_server_that_is_down_is_named_and_the_next_up_makes_up_for_it() {
    let Some(mut server) = Postgres::start() else { return };
    let world = World::new();
    write(world.repo.join(".env"), format!("STORE={}\n", server.password_url()));
    world.profile("ENV_FILES=.env", &[("boot", SERVE), ("migrate", "touch migrated")]);
    world.data(&["trust"]);
    server.stop();
    let notices = world.data(&["add", "a"])["notices"].take();
    assert_mentions(&notices, "STORE in .env cannot connect");
    assert_mentions(&notices, "start the server");
    let lane = world.root.join("app__a");
    assert!(read(lane.join(".env")).contains("@not-ready.") && !lane.join("migrated").exists());
    server.resume();
    world.data(&["up", "a"]);
    let own = server.password_url().replace("/app", &format!("/{}", server.databases()[0]));
    assert_eq!((read(lane.join(".env")), lane.join("migrated").exists()), (format!("STORE={own}\n"), true));
}

#[test]
fn a_malformed_url_and_a_file_in_utf16_are_named_and_can_be_mended() {
    let Some(server) = Postgres::start() else { return };
    let (world, line) = (World::new(), format!("STORE={}\r\n", server.password_url()));
    world.profile("ENV_FILES=.env", &[("boot", SERVE)]);
    world.data(&["trust"]);
    let utf16: Vec<u8> = format!("\u{feff}{line}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, content, way_out) in
        [("a", utf16, "UTF-8"), ("b", line.replace("%40", "/").into_bytes(), "percent-encoded")]
    {
        write(world.repo.join(".env"), content);
        let error = world.json(&["add", name]).error("EDATA", 1);
        assert_mentions(&error["message"], "STORE in .env");
        assert_mentions(&error["hint"], way_out);
        let file = world.root.join(format!("app__{name}/.env"));
        assert!(
            !error.to_string().contains("hunter2")
                && (!file.exists() || read(&file).contains("malformed.ccam.invalid"))
        );
        assert!(!world.variable(name, "STORE").ends_with("/app"));
        write(world.repo.join(".env"), &line);
        world.data(&["up", name]);
        assert_eq!(read(file), line.replace("/app", &format!("/{}", world.variable(name, "DB_NAME"))));
    }
}

#[test]
fn database_url_typed_in_the_profile_gives_each_lane_its_own() {
    let Some(server) = Postgres::start() else { return };
    let world = World::new();
    world.profile(&format!("DATABASE_URL='{}'", server.socket_url()), &[("test", "echo $DATABASE_URL")]);
    world.data(&["trust"]);
    world.add("a");
    let own = server.socket_url().replace("/app", &format!("/{}", server.databases()[0]));
    assert_eq!(
        [world.ctl(&["hook", "test", "a"]).succeeded(), world.variable("a", "DATABASE_URL")],
        [own.clone(), own]
    );
}

#[test]
fn mongodb_gets_a_name_of_its_own_which_stays() {
    let world = World::new();
    write(world.repo.join(".env"), "STORE=mongodb://127.0.0.1:1/shop\n");
    world.profile("ENV_FILES=.env", &[]);
    world.data(&["trust"]);
    let [a, b] = ["a", "b"].map(|name| read(world.add(name).join(".env")));
    assert!(a != b && a.starts_with("STORE=mongodb://127.0.0.1:1/ccam_"), "{a}");
    assert_mentions(
        &world.data(&["remove", "a", "--yes"])["notices"],
        format!("{} stays", a.trim().rsplit('/').next().unwrap()),
    );
}

#[test]
fn paths_and_ports_of_the_source_become_the_lanes() {
    let world = World::new();
    let base = world.port_base;
    let source = world.repo.display();
    write(
        world.repo.join("playwright.config.ts"),
        format!("baseURL: process.env.E2E_BASE_URL ?? 'http://localhost:{base}',"),
    );
    world.commit(&world.repo, "Tests");
    let file = |top: &str, host: &str, server: &str, port| {
        format!("BASE_URL=http://{host}:{port}\nAPI_URL=http://{server}:{port}/v1\nUPLOADS={top}/uploads\n")
    };
    write(world.repo.join(".env"), file(&source.to_string(), "localhost", "localhost", base));
    world.profile("ENV_FILES=.env", &[("boot", SERVE)]);
    let lane = world.add("a").display().to_string();
    assert_eq!(read(format!("{lane}/.env")), file(&lane, "a.localhost", "127.0.0.1", base + 1));
    assert_eq!(world.variable("a", "E2E_BASE_URL"), format!("http://a.localhost:{}", base + 1));

    let path = format!("{source}/bin:{}", std::env::var("PATH").unwrap());
    assert_eq!(printenv(&world, "PATH", &[("PATH", &path)]), path.replacen(&source.to_string(), &lane, 1));
    assert_eq!(printenv(&world, "OLDPWD", &[("OLDPWD", &source.to_string())]), source.to_string());

    let _stranger = TcpListener::bind(("127.0.0.1", base + 1)).unwrap();
    world.data(&["reset", "a", "--yes", "--slug", "next", "--up"]);
    assert_eq!(read(format!("{lane}/.env")), file(&lane, "next.localhost", "127.0.0.1", base + 101));
}

#[test]
fn pip_does_not_fall_through_while_the_lane_lacks_the_sources_venv() {
    let world = World::new();
    write(world.repo.join(".venv/pyvenv.cfg"), "");
    write_script(world.repo.join(".venv/bin/pip"), "echo source");
    write_script(world.home.join("bin/pip"), "echo system");
    let lane = world.add("a");
    let path = format!("{}/.venv/bin:{}", world.repo.display(), world.path_with_stand_ins());
    let pip = || {
        Outcome::of(
            world.command(&["run", "a", "--", "pip"]).env("PATH", &path).env("VIRTUAL_ENV", world.repo.join(".venv")),
        )
    };
    let refused = pip();
    assert!(refused.status == 1 && refused.stderr.contains(&format!("venv '{}/.venv'", lane.display())), "{refused:?}");
    write_script(lane.join(".venv/bin/pip"), "echo own");
    assert_eq!(pip().succeeded(), "own");
}

#[test]
fn a_file_that_gits_checkout_hook_copies_is_moved_too() {
    let world = World::new();
    write(world.repo.join(".env"), "URL=postgres://db.example.invalid/shop\n");
    write_script(world.repo.join(".git/hooks/post-checkout"), "cp ~/app/.env .");
    assert!(read(world.add("a").join(".env")).starts_with("URL=postgres://remote."));
}

#[test]
fn each_environment_of_rails_gets_its_own_database() {
    let (Some(server), true) = (Postgres::start(), is_installed_or_left_out("ruby", "the test of Rails")) else {
        return;
    };
    let port = server.port;
    let group = format!("DB_HOST=127.0.0.1\nDB_PORT={port}\nDB_USER=dev\nDB_PASS={PASSWORD}\nDB_DATABASE=shop\n");
    for (stem, env_file, count) in [("shop", "", 2), ("<%= ENV.fetch('DB_DATABASE') %>", &group, 3)] {
        let world = World::new();
        let config = format!(
            "default: &default\n  adapter: postgresql\n  host: 127.0.0.1\n  port: {port}\n  username: dev\n  \
             password: {PASSWORD}\ndevelopment:\n  <<: *default\n  database: {stem}_development\n\
             test:\n  <<: *default\n  database: {stem}_test\nproduction:\n  <<: *default\n  database: live\n"
        );
        write(world.repo.join("config/database.yml"), config);
        world.commit(&world.repo, "Rails");
        write(world.repo.join(".env"), env_file);
        world.profile("ENV_FILES=.env", &[("bootstrap", "true")]);
        world.data(&["trust"]);
        world.add("a");
        let script = "config = YAML.unsafe_load(ERB.new(File.read('config/database.yml')).result); \
                      require 'active_record'; ActiveRecord::Base.configurations = config; \
                      puts ActiveRecord::Base.configurations.configs_for.filter_map(&:database)";
        let names = world.ctl(&["run", "a", "--", "ruby", "-ryaml", "-rerb", "-e", script]);
        if is_met_or_left_out(!names.stderr.contains("LoadError"), "the test of Rails", "Active Record") {
            let own = world.data(&["show", "a"])["databases"].take();
            assert_eq!(own.as_array().unwrap().len(), count);
            assert_eq!(
                Vec::from_iter(names.succeeded().lines()),
                [own[count - 2].as_str().unwrap(), own[count - 1].as_str().unwrap(), "ccam_none"]
            );
        }
    }
}

#[test]
fn each_environment_of_mix_gets_its_own_database_and_phoenix_its_port() {
    let (Some(server), true) = (Postgres::start(), is_installed_or_left_out("mix", "the test of Mix")) else {
        return;
    };
    let (world, port) = (World::new(), server.port);
    let project =
        "defmodule Shop.MixProject do\n  use Mix.Project\n  def project, do: [app: :shop, version: \"1.0.0\"]\nend";
    let development = format!(
        "config :shop, Shop.Repo,\n  username: \"dev\",\n  password: \"{PASSWORD}\",\n  hostname: \"127.0.0.1\",\n  \
         port: {port},\n  database: \"shop_dev\"\n\nconfig :shop, ShopWeb.Endpoint, http: [port: 4000]"
    );
    let common = format!(
        "config :shop, Shop.Log, url: \"postgres://dev:{PASSWORD}@127.0.0.1:{port}/shop_log\"\n\
         import_config \"#{{config_env()}}.exs\""
    );
    let test =
        format!("config :shop, Shop.Repo, url: \"ecto://dev:{PASSWORD}@127.0.0.1:{port}/shop_test?pool_size=3\"");
    write(world.repo.join("mix.exs"), project);
    write(world.repo.join("mix.lock"), "%{\n  \"postgrex\": {:hex, :postgrex}\n}");
    for (name, text) in [
        ("config", common.as_str()),
        ("dev", &development),
        ("test", &test),
        ("runtime", "config :shop, Shop.Other, database: Enum.join([:shop, :other], \"_\")"),
        ("releases", "raise \"DATABASE_URL is like ecto://USER:PASS@HOST/DATABASE\""),
    ] {
        write(world.repo.join(format!("config/{name}.exs")), format!("import Config\n{text}\n"));
    }
    world.commit(&world.repo, "Mix");
    world.profile("", &[("bootstrap", "true")]);
    world.data(&["trust"]);
    assert!(!world.data(&["add", "prod-fix"])["notices"].to_string().contains("spells out"));

    let script = "config = Application.get_all_env(:shop); repo = config[Shop.Repo]; IO.puts(Enum.join([repo[:database], \
                  repo[:port], repo[:pool_size], config[Shop.Other][:database], config[Shop.Log][:database], config[ShopWeb.Endpoint][:http][:port]], \",\"))";
    let seen_in = |environment: &str| {
        let args = ["run", "prod-fix", "--", "env", environment, "LANE_PHOENIX_PORT=4007", "mix", "run", "-e", script];
        world.ctl(&args).succeeded().lines().last().unwrap().to_owned()
    };
    let own = world.data(&["show", "prod-fix"])["databases"].take();
    let [log, development, test] = [0, 1, 2].map(|place| own[place].as_str().unwrap());
    assert_eq!(seen_in("MIX_ENV=dev"), format!("{development},{port},,ccam_none,{log},4007"));
    assert_eq!(seen_in("MIX_ENV=test"), format!("{test},{port},3,ccam_none,{log},"));
}

#[test]
fn a_name_that_the_file_leaves_to_the_code_is_moved_too() {
    let Some(server) = Postgres::start() else { return };
    let world = World::new();
    write(world.repo.join("db.js"), "const name = process.env.POSTGRES_DB || 'app';");
    world.commit(&world.repo, "Code");
    let port = server.port;
    let file = format!("POSTGRES_HOST=127.0.0.1\nPOSTGRES_PORT={port}\nPOSTGRES_USER=dev\nPOSTGRES_PASS={PASSWORD}\n");
    write(world.repo.join(".env"), &file);
    world.profile("ENV_FILES=.env", &[]);
    world.data(&["trust"]);
    assert_eq!(read(world.add("a").join(".env")), format!("{file}POSTGRES_DB={}\n", server.databases()[0]));
}

#[test]
fn a_link_to_the_sources_file_becomes_the_lanes_copy() {
    let (world, line) = (World::new(), "URL=postgres://db.example.invalid/shop\n");
    write(world.repo.join(".env"), line);
    world.profile("", &[("bootstrap", "ln -s \"$SOURCE_REPO/.env\" .env")]);
    world.data(&["trust"]);
    assert!(read(world.add("a").join(".env")).starts_with("URL=postgres://remote."));
    assert_eq!(read(world.repo.join(".env")), line);
}

#[test]
fn a_sqlite_file_is_the_lanes_own_wherever_the_users_lies() {
    let world = World::new();
    let (outside, inside) = (world.home.join("db/app.sqlite3"), world.repo.join("data/app.db"));
    [&outside, &inside].iter().for_each(|file| write(file, "mine"));
    write(world.repo.join(".gitignore"), ".env\ndata\n");
    world.commit(&world.repo, "Settings");
    write(world.repo.join(".env"), format!("URL=sqlite:///{}\nDB_PATH={}\n", outside.display(), inside.display()));
    world.profile("ENV_FILES=.env", &[("migrate", r#". ./.env; echo a >"${URL#sqlite:///}"; echo b >"$DB_PATH""#)]);
    world.data(&["trust"]);

    let lane = world.add("a");
    assert_eq!([read(outside), read(inside)], ["mine"; 2]);
    assert_eq!(read(lane.join("data/app.db")), "b\n");
    assert_eq!(lane.join(".ccam/data").read_dir().unwrap().count(), 2);
    assert_eq!(world.git(&lane, &["status", "--porcelain"]), "");
}
