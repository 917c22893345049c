//! The lanes table.

use std::path::{Path, PathBuf};

use ccam_protocol::{Hook, Kind, LaneId, Slug, Status};
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use crate::columns::{Json, Text};
use crate::store::Result;
use crate::{Address, Footing, Rewind, Role, StoredLane, Tables};

/// A lane, with what only the daemon needs to know of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub lane: StoredLane,
    /// For a managed lane, the repository's common git directory; for an adopted one, its own.
    pub git_dir: Option<PathBuf>,
    /// We made the branch, so we may delete it.
    pub owns_branch: bool,
    pub setup: Setup,
    #[serde(default)]
    pub footing: Footing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The hooks of the set-up that have succeeded.
    pub done: Vec<Hook>,
    /// The ignored env files that were copied in or that a hook wrote, relative to the lane.
    pub env_files: Vec<PathBuf>,
    /// The keys of the last trusted `lane.env`, in order, with nothing expanded, and digests in place of passwords.
    #[serde(default)]
    pub lane_env: Vec<(String, String)>,
    /// The worktree that stood in for a bare source.
    pub seeded_from: Option<PathBuf>,
    /// The lane is on someone else's commits, and the user has not agreed to run them.
    #[serde(default)]
    pub is_foreign: bool,
    #[serde(default)]
    pub written: Written,
    /// A verb was left half done in the lane: what happened, and the way out.
    #[serde(default)]
    pub problem: Option<String>,
    /// The lane exists only for a trial of its profile.
    #[serde(default)]
    pub is_for_trial: bool,
    /// The lane exists only to test a merge.
    #[serde(default)]
    pub is_for_merge: bool,
    /// Only with `INSTALL_INPUTS`.
    #[serde(default)]
    pub installed: Option<Installed>,
}

impl Setup {
    /// We made the lane for ourselves, and nobody works in it.
    pub fn is_throwaway(&self) -> bool {
        self.is_for_trial || self.is_for_merge
    }
}

/// The last `install` that succeeded in a lane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    /// Of the hook, its inputs and the toolchain.
    pub digest: String,
    /// The files and folders that it made, relative to the lane.
    pub outputs: Vec<PathBuf>,
}

/// What the lane's env files were given. It is how such a value is recognised once it is out of date.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Written {
    pub hosts: Vec<String>,
    /// Each with its name in the profile.
    pub ports: Vec<(String, u16)>,
    pub redis: Vec<(Address, Role)>,
    /// The names of the lane's MongoDB databases, which we never drop.
    pub mongo: Vec<String>,
}

impl Written {
    pub fn include(&mut self, other: &Self) {
        fn extend<T: Clone + PartialEq>(known: &mut Vec<T>, more: &[T]) {
            known.retain(|item| !more.contains(item));
            known.extend_from_slice(more);
        }
        extend(&mut self.hosts, &other.hosts);
        extend(&mut self.ports, &other.ports);
        extend(&mut self.redis, &other.redis);
        extend(&mut self.mongo, &other.mongo);
    }
}

const SELECT: &str = "SELECT id, title, slug, kind, cwd, branch, source_repo, base_branch, status, stage, notes, slot,
    (SELECT json_group_object(name, port ORDER BY place, port) FROM ports WHERE lane = lanes.id),
    created_at, git_dir, owns_branch, setup, host, footing FROM lanes";

fn record(row: &Row) -> rusqlite::Result<Record> {
    let path = |column| row.get::<_, Option<String>>(column).map(|text| text.map(PathBuf::from));
    let kind: Kind = row.get::<_, Text<_>>(3)?.0;
    let branch: Option<String> = row.get(5)?;
    let lane = StoredLane {
        id: LaneId(row.get(0)?),
        title: row.get(1)?,
        slug: row.get::<_, Text<_>>(2)?.0,
        host: row.get(17)?,
        kind,
        cwd: row.get::<_, Text<_>>(4)?.0,
        own_branch: branch.clone().filter(|_| kind == Kind::Managed),
        adopted_on: branch.filter(|_| kind == Kind::Adopted),
        source_repo: path(6)?,
        base_branch: row.get(7)?,
        status: row.get::<_, Text<_>>(8)?.0,
        stage: row.get(9)?,
        notes: row.get(10)?,
        slot: row.get(11)?,
        ports: row.get::<_, Json<_>>(12)?.0,
        created_at: row.get(13)?,
    };
    Ok(Record {
        lane,
        git_dir: path(14)?,
        owns_branch: row.get(15)?,
        setup: row.get::<_, Json<_>>(16)?.0,
        footing: row.get::<_, Json<_>>(18)?.0,
    })
}

impl Tables<'_> {
    pub fn lanes(&self) -> Result<Vec<Record>> {
        self.rows(&format!("{SELECT} ORDER BY id"), [], record)
    }

    pub fn lane(&self, id: LaneId) -> Result<Option<Record>> {
        self.row(&format!("{SELECT} WHERE id = ?"), [id.0], record)
    }

    /// The id and folder of each.
    pub fn managed_lanes_of(&self, repository: &Path) -> Result<Vec<(LaneId, PathBuf)>> {
        let sql = "SELECT id, cwd FROM lanes WHERE kind = 'managed' AND source_repo = ?";
        self.rows(sql, [Text(repository)], |row| Ok((LaneId(row.get(0)?), row.get::<_, Text<_>>(1)?.0)))
    }

    pub fn adopted_folders(&self) -> Result<Vec<String>> {
        self.rows("SELECT cwd FROM lanes WHERE kind = 'adopted'", [], |row| row.get(0))
    }

    pub fn statuses(&self) -> Result<Vec<(LaneId, Status)>> {
        self.rows("SELECT id, status FROM lanes", [], |row| Ok((LaneId(row.get(0)?), row.get::<_, Text<_>>(1)?.0)))
    }

    pub fn present_or_restorable_lanes(&self) -> Result<Vec<LaneId>> {
        let sql = "SELECT id FROM lanes UNION SELECT summary ->> 'lane' FROM undo_records";
        self.rows(sql, [], |row| row.get(0).map(LaneId))
    }

    /// Takes a new id, unless `id` brings a removed lane back. The slot and ports are left to be allocated.
    pub fn insert_lane(
        &self,
        id: Option<LaneId>,
        Record { lane, git_dir, owns_branch, setup, footing }: &Record,
    ) -> Result<LaneId> {
        let sql =
            "INSERT INTO lanes (id, title, slug, kind, cwd, branch, source_repo, base_branch, status, stage, notes,
            created_at, git_dir, owns_branch, setup, footing)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id";
        let values = params![
            id.map(|id| id.0),
            lane.title,
            Text(&lane.slug),
            Text(lane.kind),
            Text(&lane.cwd),
            lane.own_branch.as_ref().or(lane.adopted_on.as_ref()),
            lane.source_repo.as_ref().map(Text),
            lane.base_branch,
            Text(lane.status),
            lane.stage,
            lane.notes,
            lane.created_at,
            git_dir.as_ref().map(Text),
            owns_branch,
            Json(setup),
            Json(footing),
        ];
        let id = self.insert(sql, values).map(LaneId)?;
        self.choose_host(id, &lane.slug, &lane.host).map(|_| id)
    }

    /// Gives the lane a host name for this slug that no other lane has. It keeps `former` if that is one of them.
    fn choose_host(&self, id: LaneId, slug: &Slug, former: &str) -> Result<bool> {
        let names = (0..).map(|times| format!("{slug}{}.localhost", format!("-{id}").repeat(times)));
        let kept = names.clone().take(3).find(|name| name == former);
        for name in kept.into_iter().chain(names) {
            if !self.exists("SELECT 1 FROM lanes WHERE host = ? AND id != ?", params![name, id.0])? {
                return self.execute("UPDATE lanes SET host = ? WHERE id = ?", params![name, id.0]);
            }
        }
        unreachable!("there are more names than lanes")
    }

    /// Its ports and its journal entry go with it.
    pub fn delete_lane(&self, id: LaneId) -> Result<bool> {
        self.execute("DELETE FROM lanes WHERE id = ?", [id.0])
    }

    pub fn set_title(&self, id: LaneId, title: &str) -> Result<bool> {
        self.execute("UPDATE lanes SET title = ? WHERE id = ?", params![title, id.0])
    }

    pub fn set_stage(&self, id: LaneId, stage: Option<&str>) -> Result<bool> {
        self.execute("UPDATE lanes SET stage = ? WHERE id = ?", params![stage, id.0])
    }

    pub fn set_notes(&self, id: LaneId, notes: Option<&str>) -> Result<bool> {
        self.execute("UPDATE lanes SET notes = ? WHERE id = ?", params![notes, id.0])
    }

    pub fn set_status(&self, id: LaneId, status: Status) -> Result<bool> {
        self.execute("UPDATE lanes SET status = ? WHERE id = ?", params![Text(status), id.0])
    }

    pub fn set_setup(&self, id: LaneId, setup: &Setup) -> Result<bool> {
        self.execute("UPDATE lanes SET setup = ? WHERE id = ?", params![Json(setup), id.0])
    }

    /// After the lane's folder or its repository has moved.
    pub fn set_places(&self, Record { lane, git_dir, .. }: &Record) -> Result<bool> {
        let sql = "UPDATE lanes SET cwd = ?, source_repo = ?, git_dir = ? WHERE id = ?";
        let (repository, git_dir) = (lane.source_repo.as_ref().map(Text), git_dir.as_ref().map(Text));
        self.execute(sql, params![Text(&lane.cwd), repository, git_dir, lane.id.0])
    }

    pub fn set_branch(&self, id: LaneId, slug: &Slug, branch: &str, owned: bool) -> Result<bool> {
        if self.exists("SELECT 1 FROM lanes WHERE id = ? AND slug != ?", params![id.0, Text(slug)])? {
            self.choose_host(id, slug, "")?;
        }
        let sql = "UPDATE lanes SET slug = ?, branch = ?, owns_branch = ? WHERE id = ?";
        self.execute(sql, params![Text(slug), branch, owned, id.0])
    }

    /// The title, slug, branch and base that a reset or an undo leaves the lane with.
    pub fn set_names(&self, id: LaneId, plan: &Rewind) -> Result<bool> {
        plan.title.as_deref().map(|title| self.set_title(id, title)).transpose()?;
        if let Some((base, footing)) = &plan.base {
            self.set_base(id, base, footing)?;
        }
        self.set_branch(id, &plan.slug, &plan.branch, plan.owns_branch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Store;

    fn draft(cwd: &str) -> Record {
        let lane = StoredLane {
            host: "fix.localhost".into(),
            source_repo: Some("/app".into()),
            ..StoredLane::new("It's; DROP TABLE lanes", &Slug::from_title("fix"), Kind::Adopted, cwd.into(), 1)
        };
        Record { lane, git_dir: None, owns_branch: false, setup: Setup::default(), footing: Footing::default() }
    }

    #[test]
    fn ids_are_not_reused_and_no_directory_slot_or_port_is_shared() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(&dir.path().join("db")).unwrap();
        let insert = |cwd| store.write(|tables| tables.insert_lane(None, &draft(cwd)));
        let (first, dropped) = (insert("/a").unwrap(), insert("/b").unwrap());
        store.write(|tables| tables.delete_lane(dropped)).unwrap();
        let last = insert("/b").unwrap();
        assert_eq!((first, last), (LaneId(1), LaneId(3)));
        assert!(insert("/a").is_err());

        let ports = [("web".to_owned(), 3001)].into();
        store.write(|tables| tables.allocate(first, 1, &ports)).unwrap();
        assert!(store.write(|tables| tables.allocate(last, 1, &Default::default())).is_err());
        assert!(store.write(|tables| tables.allocate(last, 2, &ports)).is_err());

        let mut expected = draft("/a");
        expected.lane = StoredLane { id: first, slot: Some(1), ports, ..expected.lane };
        assert_eq!(store.read(|tables| tables.lane(first)).unwrap(), Some(expected));
        assert_eq!(store.read(|tables| tables.lane(last)).unwrap().unwrap().lane.slot, None);
    }
}
