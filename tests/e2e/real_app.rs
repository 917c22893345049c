//! A new user's first hour: `profile init`, two lanes, a row in each, and the project's tests in a plain shell.

use crate::support::*;

/// It reads `.env` as the dotenv libraries do, where the environment wins.
const DATABASE: &str = r#"
const lines = require("fs").readFileSync(".env", "utf8").split("\n").map((line) => line.split(/=(.*)/));
const url = process.env.SHOP_DB ?? Object.fromEntries(lines).SHOP_DB;
module.exports = (sql) => require("child_process").execFileSync("@PSQL@", [url, "-Atqc", sql]).toString();
"#;
const SERVER: &str = r#"
const sql = require("./database");
require("http").createServer((request, response) => {
  const name = request.url.match(/\w*$/)[0];
  if (name) sql(`INSERT INTO items VALUES ('${name}')`);
  response.end(sql("SELECT string_agg(name, ' ') FROM items"));
}).listen(process.env.PORT, process.env.HOST);
"#;
const PACKAGE: &str = r#"{"scripts": {
  "dev": "node server.js",
  "db:migrate": "node -e \"require('./database')('DROP TABLE IF EXISTS items; CREATE TABLE items (name text)')\"",
  "db:seed": "node -e \"require('./database')('INSERT INTO items VALUES (current_user)')\"",
  "test": "node -e \"require('./database')('DELETE FROM items')\""
}}"#;

#[test]
fn two_lanes_have_their_own_rows_and_the_users_database_is_as_it_was() {
    let (Some(server), true) = (Postgres::start(), is_installed_or_left_out("npm", "the test of a whole app")) else {
        return;
    };
    server.sql("app", "SET ROLE dev; CREATE TABLE items (name text); INSERT INTO items VALUES ('precious')");
    let before = server.dump();
    for ignored in ["node_modules/\n.env\n", "node_modules/\n"] {
        let world = World::new();
        for (path, text) in [
            (".gitignore", ignored),
            (".env", &format!("SHOP_DB={}\n", server.password_url())),
            ("database.js", &DATABASE.replace("@PSQL@", server.psql_program().to_str().unwrap())),
            ("server.js", SERVER),
            ("package.json", PACKAGE),
            ("drizzle.config.js", "out: './migrations'"),
            ("migrations/0000.sql", ""),
            ("Procfile", "web: exit 1"),
        ] {
            write(world.repo.join(path), text);
        }
        world.commit(&world.repo, "App");
        world.data(&["profile", "init"]);
        // Other tests run beside this one, and each has ports of its own.
        let settings = world.repo.join(".ccam/profile/profile.env");
        write(&settings, read(&settings).replace("=3000", &format!("={}", world.port_base)));
        let [a, b] = ["a", "b"].map(|name| world.data(&["add", name, "--up"])["ports"]["web"].as_u64().unwrap() as u16);
        let items =
            |port, added: &str| http_get(port, &format!("/{added}")).lines().last().unwrap_or_default().to_owned();
        assert_eq!([items(a, "apple"), items(b, "pear")], ["dev apple", "dev pear"]);

        let story = r#"eval "$(ccamctl shell-init bash)"; cd ~/lanes/app__a && npm test"#;
        Outcome::of(world.program("bash").args(["-c", story])).succeeded();
        assert_eq!([items(a, "plum"), items(b, "")], ["plum", "dev pear"]);
        assert_eq!(server.dump(), before);
    }
}
