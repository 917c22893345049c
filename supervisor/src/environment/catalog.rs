//! Which of a commit's files may hold an address. A commit never changes, so the answers are kept, and those for a new
//! commit are made from its difference to the last one. The files' content is always read afresh from the worktree.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::file_kinds;
use crate::failure::Result;
use crate::git::{Git, fields, paths, refs, to_path};

const COMMITS_KEPT: usize = 256;
/// With more changed files than this, naming them to git saves nothing.
const MAX_NAMED: usize = 500;

pub type Paths = Arc<BTreeSet<PathBuf>>;

/// Each entry has a repository, a commit and its files. The newest comes first.
struct Answers(Mutex<VecDeque<(PathBuf, String, Paths)>>);

static SETTINGS: Answers = Answers(Mutex::new(VecDeque::new()));
static FALLBACKS: Answers = Answers(Mutex::new(VecDeque::new()));
static CODE: Answers = Answers(Mutex::new(VecDeque::new()));

/// The tracked env files, and the config files that we can read.
pub fn settings(git: &Git, repository: &Path) -> Result<Paths> {
    SETTINGS.at_head(git, repository, |commit, among| {
        let paths = match among {
            Some(paths) => paths.to_vec(),
            None => git.run(["ls-tree", "-r", "-z", "--full-tree", "--name-only", commit]).paths()?,
        };
        Ok(paths.into_iter().filter(|path| file_kinds::holds_settings(path)).collect())
    })
}

/// The tracked code in which a database may be spelled out.
pub fn code(git: &Git, repository: &Path) -> Result<Paths> {
    CODE.at_head(git, repository, |commit, among| search(git, commit, among, "-F", &CODE_SIGNS))
}

/// The tracked code that may read a database's name from a variable.
pub fn fallbacks(git: &Git, repository: &Path) -> Result<Paths> {
    FALLBACKS.at_head(git, repository, |commit, among| search(git, commit, among, "-E", &[FALLBACK_SIGN]))
}

fn search(git: &Git, commit: &str, among: Option<&[PathBuf]>, syntax: &str, signs: &[&str]) -> Result<Vec<PathBuf>> {
    let among = among.filter(|paths| paths.len() <= MAX_NAMED).unwrap_or_default();
    let signs = signs.iter().flat_map(|sign| ["-e", sign]);
    let search = git.run(["grep", "-z", "-l", "-I", syntax]).args(signs).args([commit, "--"]).args(among);
    let found = search.literally().bytes_if_any()?.unwrap_or_default();
    let paths = fields(&found).filter_map(|name| name.get(commit.len() + 1..)).map(to_path);
    Ok(paths.filter(|path| file_kinds::is_code(path)).map(Into::into).collect())
}

impl Answers {
    /// `find` is given a commit, and the only files that need a look if an earlier answer covers the rest.
    fn at_head(
        &self,
        git: &Git,
        repository: &Path,
        find: impl Fn(&str, Option<&[PathBuf]>) -> Result<Vec<PathBuf>>,
    ) -> Result<Paths> {
        let Some(commit) = head(git)? else { return Ok(Paths::default()) };
        let known = {
            let answers = self.0.lock();
            let ours = || answers.iter().filter(|(of, ..)| of == repository);
            ours().find(|(_, at, _)| *at == commit).or(ours().next()).cloned()
        };
        let mut paths = BTreeSet::new();
        // The earlier commit may have been pruned since.
        let changes = match &known {
            Some((_, earlier, found)) if *earlier == commit => return Ok(found.clone()),
            Some((_, earlier, found)) => {
                paths.clone_from(found);
                git.run(["diff-tree", "-r", "-z", "--no-renames", "--name-status", earlier, &commit]).bytes().ok()
            }
            None => None,
        };
        if let Some(changes) = changes {
            let mut present = Vec::new();
            for change in fields(&changes).collect::<Vec<_>>().as_chunks::<2>().0 {
                paths.remove(to_path(change[1]));
                present.extend((change[0] != b"D").then(|| to_path(change[1]).to_owned()));
            }
            if !present.is_empty() {
                paths.extend(find(&commit, Some(&present))?);
            }
        } else {
            paths = find(&commit, None)?.into_iter().collect();
        }
        let (paths, mut answers) = (Arc::new(paths), self.0.lock());
        answers.push_front((repository.into(), commit, paths.clone()));
        answers.truncate(COMMITS_KEPT);
        Ok(paths)
    }
}

/// A shell waits for this at each `cd`, so git is started only if the usual files do not have the answer.
pub fn head(git: &Git) -> Result<Option<String>> {
    let line = |path: PathBuf| std::fs::read_to_string(path).ok().map(|text| text.trim_end().to_owned());
    let from_files = || {
        let admin_dir = git.dir().join(line(git.dir().join(".git"))?.strip_prefix("gitdir: ")?);
        let head = line(admin_dir.join("HEAD"))?;
        let commit = match head.strip_prefix("ref: ") {
            Some(branch) => line(admin_dir.join(line(admin_dir.join("commondir"))?).join(branch))?,
            None => head,
        };
        (!commit.is_empty() && commit.chars().all(|c| c.is_ascii_hexdigit())).then_some(commit)
    };
    from_files().map_or_else(|| refs::commit_of(git, "HEAD"), |commit| Ok(Some(commit)))
}

/// What differs from the commit. It looks at every file, so it is for verbs that take long anyway.
pub struct Uncommitted {
    /// Edited or untracked.
    pub changed: Vec<PathBuf>,
    /// Without those inside an ignored folder.
    pub ignored: Vec<PathBuf>,
}

impl Uncommitted {
    pub fn read(git: &Git) -> Result<Self> {
        let files =
            paths::status(git)?.into_iter().filter(|(_, path)| !path.as_os_str().as_encoded_bytes().ends_with(b"/"));
        let (ignored, changed): (Vec<_>, Vec<_>) = files.partition(|(state, _)| *state == b'!');
        let paths = |entries: Vec<(u8, PathBuf)>| entries.into_iter().map(|(_, path)| path).collect();
        Ok(Self { changed: paths(changed), ignored: paths(ignored) })
    }
}

/// A file with none of these spells out no database.
pub const CODE_SIGNS: [&str; 16] = [
    "postgres",
    "postgis",
    "mysql",
    "mariadb",
    "redis://",
    "rediss://",
    "ecto://",
    "sqlite",
    "dbname",
    "@tcp(",
    "database:",
    "database=",
    "database =",
    "database\":",
    "database':",
    "Database=",
];

/// For git's search. A file without a match has no such name.
pub const FALLBACK_SIGN: &str = r#"(_DB|DATABASE|DB_?NAME|DATABASE_NAME)["']?[])]* *(,|\|\||\?\?|\{|or )"#;
