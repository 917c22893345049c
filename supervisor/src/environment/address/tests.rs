use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use ccam_state::{Address, Engine};

use super::blocked::Reason;
use super::*;

fn places() -> Places {
    Places {
        checkouts: vec!["/src/app".into(), "/src/app/lanes/app__b".into()],
        lane: "/src/app/lanes/app__a".into(),
        lanes_root: "/src/app/lanes".into(),
        ports: vec![(3000, 3001), (5544, 5545)],
        host: "a.localhost".into(),
        former_hosts: vec!["old.localhost".into()],
        containers: vec!["db".into()],
        runs_compose: false,
        shared: vec!["KEPT".into()],
    }
}

fn settings(text: &str) -> Vec<Setting> {
    text.lines().filter_map(|line| line.split_once('=')).map(|(key, value)| (key.into(), value.into())).collect()
}

fn with(text: &str, mut decide: impl FnMut(&Mention) -> Target) -> String {
    let moved = rewrite(&settings(text), &[], &places(), &mut decide);
    moved.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join("\n")
}

fn own(Mention { address, login, .. }: &Mention) -> Target {
    match address.engine {
        _ if login.is_none() || !address.is_local() => blocked::block(address, Reason::Remote).into(),
        Engine::Redis => Address { name: "9".into(), ..address.clone() }.into(),
        _ => Address { name: "own".into(), ..address.clone() }.into(),
    }
}

fn block(mention: &Mention) -> Target {
    blocked::block(&mention.address, Reason::Untrusted).into()
}

#[test]
fn each_spelling_of_an_address_is_moved() {
    for (given, wanted) in [
        ("A=postgresql+asyncpg://u:p@localhost/shop?schema=a", "A=postgresql+asyncpg://u:p@localhost/own?schema=a"),
        ("A=jdbc:mysql://127.0.0.1:3306/shop?user=u", "A=jdbc:mysql://127.0.0.1:3306/own?user=u"),
        ("A=postgres://me@localhost", "A=postgres://me@localhost/own"),
        ("A=redis://localhost,redis://[::1]/2", "A=redis://localhost/9,redis://[::1]/9"),
        (r#"A={"db":"postgres:///shop"}"#, r#"A={"db":"postgres:///own"}"#),
        ("A=mongodb://u:p@localhost/shop", "A=mongodb://u:p@localhost/own?authSource=shop"),
        ("A=host=localhost dbname='shop' user=u", "A=host=localhost dbname='own' user=u"),
        ("A=Host=localhost;Database=shop;Username=u", "A=Host=localhost;Database=own;Username=u"),
        ("A=u:p@tcp(localhost:3306)/shop?tls=no", "A=u:p@tcp(localhost:3306)/own?tls=no"),
        ("A=postgres://u:p/w@localhost/shop", "A=postgres://malformed.ccam.invalid"),
        ("DB_HOST=127.0.0.1\nDB_DATABASE=shop", "DB_HOST=127.0.0.1\nDB_DATABASE=own"),
        ("POSTGRES_SERVER=localhost\nPOSTGRES_DB_TEST=t", "POSTGRES_SERVER=localhost\nPOSTGRES_DB_TEST=own"),
        ("PGDATABASE=shop", "PGDATABASE=own"),
        ("REDIS_HOST=localhost", "REDIS_HOST=localhost\nREDIS_DB=9"),
        ("REDIS_ADDR=localhost:6380\nREDIS_DB=2", "REDIS_ADDR=localhost:6380\nREDIS_DB=9"),
        ("PORT=3000", "PORT=3001"),
        ("PATH=/src/app/bin:/bin:/src/app", "PATH=/src/app/lanes/app__a/bin:/bin:/src/app/lanes/app__a"),
        ("A=sqlite:////src/app/lanes/app__b/x.db", "A=sqlite:////src/app/lanes/app__a/x.db"),
        (
            "A=sqlite+aiosqlite:////var/db/x?mode=rwc",
            "A=sqlite+aiosqlite:////src/app/lanes/app__a/.ccam/data/var-db-x?mode=rwc",
        ),
        ("A=sqlite:///home/me/x.db", "A=sqlite:///src/app/lanes/app__a/.ccam/data/home-me-x.db"),
        ("A=file:/var/../x.db", "A=file:/src/app/lanes/app__a/.ccam/data/var-..-x.db"),
        ("DB_DATABASE=~/x.sqlite", "DB_DATABASE=/src/app/lanes/app__a/.ccam/data/x.sqlite"),
        ("BASE_URL=http://localhost:3000/x", "BASE_URL=http://a.localhost:3001/x"),
        ("API_BASE_URL=http://localhost:3000", "API_BASE_URL=http://127.0.0.1:3001"),
        ("VITE_API=http://old.localhost:3001", "VITE_API=http://a.localhost:3001"),
        ("API_HOST=localhost\nAPI_PORT=3000", "API_HOST=localhost\nAPI_PORT=3001"),
        ("A=postgres://localhost:5544/shop", "A=postgres://localhost:5545/shop"),
    ] {
        assert_eq!(with(given, own), wanted);
    }
}

#[test]
fn what_only_looks_like_an_address_stays() {
    for text in [
        "A=/src/application:/old/src/app:/src/app/.git/hooks:/src/app/lanes/.state:/src/app/lanes/app__a",
        "A=http://localhost:30000 http://notlocalhost:3000 http://example.com:3000",
        "KEPT=/src/app/data",
        "TIMEOUT_PORT=3000",
        "DOCKER_HOST=unix:///var/run/docker.sock",
        "A=postgres://db/shop",
        "A=postgres://localhost/${DB_NAME}",
        "DB_CONNECTION=sqlite\nDB_DATABASE=shop",
        "DB_NAME=data/shop.db\nUSE_DB=yes\nAPP_NAME=shop",
        "A=sqlite:///data/shop.db\nB=sqlite:///:memory:\nC=file:../dev.db\nD=file:///etc/hosts",
        "ATUIN_DB_PATH=/home/me/history.db\nKEPT=sqlite:////var/shop.db",
        "PGHOST=localhost\nPGUSER=me",
    ] {
        assert_eq!(with(text, own), text);
    }
}

#[test]
fn a_database_on_another_server_takes_that_servers_login() {
    let login = ServerUrl::parse("postgres://new:secret@127.0.0.1:6000/x?sslmode=require").unwrap();
    let elsewhere = |_: &Mention| Target {
        address: Address { name: "own".into(), ..login.database() },
        login: Some(login.clone()),
    };
    assert_eq!(
        with("A=postgresql+psycopg://u:p@far.example/shop?schema=a&sslmode=disable", elsewhere),
        "A=postgresql+psycopg://new:secret@127.0.0.1:6000/own?sslmode=require&schema=a"
    );
    assert_eq!(
        with("DB_HOST=far.example\nDB_NAME=shop\nDB_USERNAME=u", elsewhere),
        "DB_HOST=127.0.0.1\nDB_NAME=own\nDB_USERNAME=new\nDB_PASSWORD=secret\nDB_PORT=6000"
    );
}

/// Settings that name the database `usersdb`, on this machine or another.
fn spelling() -> impl Strategy<Value = String> {
    let host = "(localhost|127\\.0\\.0\\.1|far\\.example\\.com)";
    let url = format!(
        "[A-Z]{{1,6}}=(jdbc:|psql |\\[\")?(postgres|postgresql\\+psycopg|mysql2|mariadb|mongodb)://(u(:p%40w)?@)?{host}(:6543)?/usersdb(\\?a=b)?"
    );
    let keywords = format!("[A-Z]{{1,6}}=(user=u )?host={host} (port=6543 )?dbname=usersdb");
    let group = format!("DB_HOST={host}\n(DB_PORT=6543\n)?(DB_NAME|DB_DATABASE|TEST_DB_NAME)=usersdb");
    let socket = "A=postgres://u@/usersdb\\?host=/run/pg".to_owned();
    prop::sample::select(vec![url, keywords, group, socket])
        .prop_flat_map(|it| prop::string::string_regex(&it).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

    #[test]
    fn what_is_no_address_stays_byte_for_byte(
        text in "([A-Z_]{1,8}=(https?://|localhost|:30|/src|/ap|[a-z=;:@/ '\"é${}]){0,12}\n){0,4}A=",
    ) {
        prop_assume!(!text.contains(":3030") && !text.contains("DB") && !text.contains("PG"));
        prop_assert_eq!(with(&text, own), text);
    }

    #[test]
    fn no_output_names_the_users_database_and_moving_twice_changes_nothing(text in spelling()) {
        for decide in [own, block] {
            let moved = with(&text, decide);
            prop_assert!(!moved.replace("authSource=usersdb", "").contains("usersdb"), "{moved}");
            prop_assert!(!moved.contains("far.example"), "{moved}");
            prop_assert_eq!(with(&moved, decide), moved);
        }
    }

    #[test]
    fn a_blocked_value_can_be_given_a_database_later(text in spelling()) {
        let named = |text: &str| Vec::from_iter(mentions(&settings(text), &[], &places()).into_iter().map(|it| it.address));
        prop_assert_eq!(named(&text).len(), 1);
        prop_assert_eq!(named(&with(&with(&text, block), own)), named(&with(&text, own)));
    }

    #[test]
    fn any_text_is_read_without_a_panic_and_kept_if_nothing_moves(
        text in "(DB_HOST|PGDATABASE|REDIS_HOST|A)=(redis://|postgres://|unix://|dbname=|host=|@tcp\\(|[a1é:@/?#,;= '\"\\[\\](){}]){0,14}",
    ) {
        with(&with(&text, block), own);
        prop_assert_eq!(with(&text, |mention| mention.address.clone().into()), text);
    }
}
