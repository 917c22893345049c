//! A lane whose database is a copy of a template, beside one that is migrated and seeded.

use crate::Bench;
use crate::report::{Table, Target};
use crate::rounds::{Pace, Samples};
use crate::sandbox::{Sandbox, settle, write};
use crate::timed::Run;

/// The URL of a PostgreSQL database on this machine. It is left alone, and lanes get their own beside it.
const SERVER: &str = "POSTGRES_FOR_TESTS";
const MIGRATE: &str = r#"for n in {1..50}; do
  echo "CREATE TABLE t$n (id serial PRIMARY KEY, name text UNIQUE); INSERT INTO t$n (name) SELECT generate_series(1, 200);"
done | psql --quiet "$DATABASE_URL""#;
/// Stands for the time that a framework takes to start and to run its seeds.
const SEED: &str = "sleep 4.7";

pub fn run(bench: &Bench) {
    let Ok(url) = std::env::var(SERVER) else { return println!("\nTemplates were not measured: {SERVER} is not set.") };
    let sides = [false, true].map(|has_template| {
        let sandbox = Sandbox::new();
        let profile = sandbox.repo.join(".ccam/profile");
        let inputs = if has_template { "schema" } else { "" };
        write(profile.join("profile.env"), format!("DATABASE='{url}'\nAUTO_MIGRATE=true\nMIGRATE_INPUTS={inputs}\n"));
        write(profile.join("migrate.sh"), MIGRATE);
        write(profile.join("seed.sh"), SEED);
        write(sandbox.repo.join("schema"), "");
        sandbox.commit_all();
        sandbox.json(&["trust"]);
        sandbox.turn_spares_on();
        (has_template, sandbox)
    });
    let mut samples = Samples::new();
    for round in Pace::Slow.rounds(bench.runs) {
        for (has_template, sandbox) in round.order(&sides) {
            settle([sandbox]);
            samples.record(round, "add", *has_template, sandbox.json(&["add", "x"]).took);
            let count = r#"psql --tuples-only "$DATABASE_URL" --command 'SELECT count(*) FROM t50'"#;
            assert_eq!(sandbox.ctl(&["run", "x", "--", "sh", "-c", count]).run().output.trim(), "200");
            sandbox.json(&["remove", "x", "--yes"]);
        }
    }
    sides.iter().for_each(|(_, sandbox)| drop(sandbox.json(&["gc", "--all", "--yes"])));
    let mut table = Table::new("A migrated database", &["Work", "From a template", "Migrated", "Ratio", "Target"]);
    let [copied, migrated] = [true, false].map(|has_template| samples.median("add", has_template));
    table.compare("`add`, on PostgreSQL", copied, &[migrated], Target::Times(20));
    table.print("The database has 50 tables and 10,000 rows, and its seed waits so that both hooks take about 5 s.");
}
