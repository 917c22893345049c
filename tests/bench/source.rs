//! The repository to measure on: a bare origin with the branch `main`, which every sandbox clones.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::report;
use crate::sandbox::{Sandbox, write};
use crate::timed::Run;

const SEED: u64 = 1;
const FILES_PER_FOLDER: usize = 10;
const MAX_DEPTH: usize = 7;
const COMMIT: &str = "commit refs/heads/main\ncommitter Bench <bench@example.com> 1700000000 +0000\ndata 5\nBench\n";

pub struct Source {
    /// Regular files only.
    pub files: Vec<String>,
    pub head: String,
    sandbox: Sandbox,
}

impl Source {
    /// For work that does not depend on the repository's size.
    pub fn small() -> Self {
        Self::generate(100)
    }

    pub fn generate(files: usize) -> Self {
        let sandbox = Sandbox::new();
        sandbox.git(&sandbox.home, &["init", "--quiet", "--bare", "app"]).run();
        let stream = sandbox.home.join("import");
        write_tree(BufWriter::new(File::create(&stream).unwrap()), files).unwrap();
        Self::import(sandbox, &stream)
    }

    pub fn copy(repository: &Path) -> Self {
        let sandbox = Sandbox::new();
        let repository = std::path::absolute(repository).unwrap();
        sandbox.git(&sandbox.home, &["clone", "--quiet", "--bare", "--no-local"]).arg(repository).arg("app").run();
        sandbox.git(&sandbox.repo, &["update-ref", "refs/heads/main", "HEAD"]).run();
        sandbox.git(&sandbox.repo, &["symbolic-ref", "HEAD", "refs/heads/main"]).run();
        // The project's own hooks must not run, on any side.
        let stream = sandbox.home.join("import");
        write(&stream, format!("{COMMIT}from refs/heads/main^0\nD .ccam\nD .config/wt.toml\n"));
        Self::import(sandbox, &stream)
    }

    fn import(sandbox: Sandbox, stream: &Path) -> Self {
        let git = |args: &[&str]| sandbox.git(&sandbox.repo, args);
        git(&["fast-import", "--quiet", "--depth=0"]).stdin(File::open(stream).unwrap()).run();
        std::fs::remove_file(stream).unwrap();
        let tree = git(&["ls-tree", "-r", "-z", "main"]).run().output;
        let regular = tree.split('\0').filter(|entry| entry.starts_with("100"));
        let files: Vec<_> = regular.map(|entry| entry.split_once('\t').unwrap().1.to_owned()).collect();
        assert!(!files.is_empty(), "the repository has no files to check out; name another, or use --files");
        let head = git(&["rev-parse", "main"]).run().output.trim().into();
        Self { files, head, sandbox }
    }

    pub fn origin(&self) -> &Path {
        &self.sandbox.repo
    }

    pub fn size(&self) -> String {
        format!("{} files", report::count(self.files.len()))
    }

    /// Changes one tracked file of a checkout, and adds an untracked one.
    pub fn edit(&self, checkout: &Path) -> Edit {
        let tracked = checkout.join(&self.files[self.files.len() / 2]);
        let untracked = checkout.join("untracked-by-the-benchmark");
        let original = std::fs::read(&tracked).unwrap();
        write(&tracked, [&original[..], b"edited\n"].concat());
        write(&untracked, "new\n");
        Edit { tracked, untracked, original }
    }
}

pub struct Edit {
    tracked: PathBuf,
    untracked: PathBuf,
    original: Vec<u8>,
}

impl Edit {
    pub fn is_there(&self) -> bool {
        self.untracked.exists() && std::fs::read(&self.tracked).unwrap().ends_with(b"edited\n")
    }

    pub fn is_gone(&self) -> bool {
        !self.untracked.exists() && std::fs::read(&self.tracked).unwrap() == self.original
    }

    pub fn revert(self) {
        write(self.tracked, self.original);
        std::fs::remove_file(self.untracked).unwrap();
    }
}

/// A stream for `git fast-import`: one commit of text files, most of a few KB, in a random tree of folders.
fn write_tree(mut stream: impl Write, files: usize) -> io::Result<()> {
    let mut rng = Rng::with_seed(SEED);
    let words: Vec<String> = (0..2000).map(|_| (0..rng.usize(2..10)).map(|_| rng.lowercase()).collect()).collect();
    let word = |rng: &mut Rng| words[rng.usize(..words.len())].as_str();

    let mut folders = vec![String::new()];
    while folders.len() < files.div_ceil(FILES_PER_FOLDER) {
        let parent = &folders[rng.usize(..folders.len())];
        if parent.matches('/').count() < MAX_DEPTH {
            folders.push(format!("{parent}{}{}/", word(&mut rng), folders.len()));
        }
    }

    stream.write_all(COMMIT.as_bytes())?;
    for number in 0..files {
        let size = 256.0 * 64_f64.powf(rng.f64());
        let mut text = String::new();
        while text.len() < size as usize {
            text += word(&mut rng);
            text.push(if rng.u8(..8) == 0 { '\n' } else { ' ' });
        }
        let (folder, name) = (&folders[rng.usize(..folders.len())], word(&mut rng));
        writeln!(stream, "M 100644 inline {folder}{name}{number}.txt\ndata {}\n{text}", text.len())?;
    }
    stream.flush()
}
