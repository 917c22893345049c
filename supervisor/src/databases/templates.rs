//! Templates: copies of a lane's databases as `migrate` and `seed` left them, which later lanes start from.

use std::path::Path;

use ccam_state::{Database, Position, Template};

use super::{LaneData, shelf};
use crate::failure::{Result, internal};
use crate::fault;
use crate::host::{Host, now};

/// How many sets of inputs a repository keeps templates for.
const KEPT_KEYS: usize = 3;

pub fn all(host: &Host) -> Result<Vec<Template>> {
    Ok(host.store.read(|tables| tables.templates())?.into_iter().filter_map(|it| it.template).collect())
}

/// Leaves those that are `unwanted` for the next sweep to drop, and returns them.
pub fn give_up(host: &Host, unwanted: impl Fn(&Template) -> bool) -> Result<Vec<Template>> {
    let mut doomed = host.store.read(|tables| tables.templates())?;
    doomed.retain(|it| it.template.as_ref().is_some_and(&unwanted));
    for database in &doomed {
        host.store.write(|tables| tables.give_up_template(database))?;
    }
    Ok(doomed.into_iter().filter_map(|it| it.template).collect())
}

impl LaneData<'_> {
    pub fn has_redis_keys(&mut self) -> Result<bool> {
        for held in self.read(|tables| tables.redis_of_lane(self.lane))? {
            if super::count_keys(&mut self.sessions, &held)? > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The first of the lane's tables with a row that holds one of these texts.
    pub fn table_with(&mut self, texts: &[String]) -> Result<Option<String>> {
        for database in self.read(|tables| tables.databases_of_lane(self.lane))? {
            if let Some(table) = self.sessions.sql(&database.place)?.table_with(&database.name, texts)? {
                return Ok(Some(table));
            }
        }
        Ok(None)
    }

    /// Copies all of the lane's SQL databases, unless another lane has been quicker.
    pub fn keep_templates(&mut self, repository: &Path, key: &str) -> Result<()> {
        let databases = self.read(|tables| tables.databases_of_lane(self.lane))?;
        let Some(main) = databases.first().filter(|it| it.role.is_main()) else { return Ok(()) };
        let is_kept =
            |it: &Database| it.template.as_ref().is_some_and(|it| it.key == key) && shelf::is_counterpart(it, main);
        if self.host.settings()?.spares()? == 0
            || self.read(|tables| tables.templates())?.iter().any(is_kept)
            || databases.iter().any(|it| it.position != Position::InUse)
            || self.empty_database()?.is_some()
        {
            return Ok(());
        }
        let mut copies = Vec::new();
        let copied = databases.iter().try_for_each(|database| {
            let server = self.sessions.sql(&database.place)?;
            let bytes = server.size(&database.name)?;
            let template = Template { repository: repository.into(), key: key.into(), bytes, created_at: now() };
            let copy = self.host.store.write(|tables| tables.intend_template(database, &template))?;
            let copy = copies.push_mut(copy.ok_or_else(|| internal("a template was not recorded"))?);
            server.create(&copy.shelf, Some(&database.name))?;
            fault::checkpoint("template:copied")
        });
        // All become usable at once, or none.
        self.write(|tables| {
            copies.iter().try_for_each(|copy| match copied {
                Ok(()) => tables.set_position(copy, Position::Shelved).map(drop),
                Err(_) => tables.give_up_template(copy).map(drop),
            })
        })?;
        self.host.expiry_changed.notify_one();
        copied.and_then(|()| give_up_oldest(self.host, repository))
    }
}

fn give_up_oldest(host: &Host, repository: &Path) -> Result<()> {
    let mut newest = all(host)?;
    newest.retain(|it| it.repository == repository);
    newest.sort_by_key(|it| it.created_at);
    let mut keys: Vec<_> = newest.into_iter().rev().map(|it| it.key).collect();
    keys.dedup();
    keys.truncate(KEPT_KEYS);
    give_up(host, |it| it.repository == repository && !keys.contains(&it.key)).map(drop)
}
