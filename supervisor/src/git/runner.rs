//! Runs git: with an argument array and the caller's environment, never prompting, and taking no lock to read.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ccam_protocol::{Code, Environment, Error};

use crate::failure::{Context, Result, no_space};
use crate::process::{self, Interrupt, Limits};

/// Names the lane that a git process works for, so that a restarted daemon can wait for one that it left running.
pub const WORKS_FOR: &str = "CCAM_GIT_FOR";

const FIXED_ENV: [(&str, &str); 10] = [
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
    ("GIT_FLUSH", "0"),
    ("GIT_LITERAL_PATHSPECS", "0"),
    ("GIT_GLOB_PATHSPECS", "0"),
    ("GIT_NOGLOB_PATHSPECS", "0"),
    ("GIT_ICASE_PATHSPECS", "0"),
];

/// Nothing that we run may leave a background process, or reach into submodules unasked.
const FIXED_CONFIG: [&str; 4] = ["core.fsmonitor=", "gc.auto=0", "maintenance.auto=false", "submodule.recurse=false"];

#[derive(Clone)]
pub struct Git {
    program: Arc<Path>,
    env: Arc<Environment>,
    dir: PathBuf,
    is_git_dir: bool,
    /// A worktree and an index in place of the usual ones.
    elsewhere: Option<(PathBuf, PathBuf)>,
    /// What is set beside the caller's environment.
    variables: Vec<(&'static str, PathBuf)>,
    /// Each is `name=value`.
    settings: Vec<String>,
    client: Option<Arc<Client>>,
}

/// Whom git works for. A read has neither an owner nor an interrupt.
pub struct Client {
    /// The value of [`WORKS_FOR`].
    pub owner: Option<String>,
    pub interrupt: Option<Interrupt>,
    /// Is given the name of a command that takes long.
    pub on_slow: Box<dyn Fn(&str) + Send + Sync>,
}

pub struct Invocation<'a> {
    git: &'a Git,
    command: Command,
    words: Vec<std::ffi::OsString>,
    input: Vec<u8>,
    limits: Limits<'a>,
}

impl Git {
    pub fn find(env: &Arc<Environment>) -> Result<Self> {
        let program = process::find("git", env).ok_or_else(|| {
            Error::new(Code::Git, "git is not on PATH").hint("install git 2.39 or later, or add its folder to PATH")
        })?;
        Ok(Self {
            program: program.into(),
            env: env.clone(),
            dir: "/".into(),
            is_git_dir: false,
            elsewhere: None,
            variables: Vec::new(),
            settings: Vec::new(),
            client: None,
        })
    }

    pub fn working_for(self, client: Client) -> Self {
        Self { client: Some(client.into()), ..self }
    }

    /// Git as it runs in that folder.
    pub fn at(&self, dir: &Path) -> Self {
        Self { dir: dir.into(), is_git_dir: false, ..self.clone() }
    }

    /// Git on that git directory, for commands that need no worktree.
    pub fn on(&self, git_dir: &Path) -> Self {
        Self { dir: git_dir.into(), is_git_dir: true, ..self.clone() }
    }

    /// This repository, but with a folder and an index that git does not know.
    pub fn elsewhere(&self, tree: &Path, index: &Path) -> Self {
        Self { elsewhere: Some((tree.into(), index.into())), client: None, ..self.clone() }
    }

    /// The same, with a variable such as `GIT_INDEX_FILE` set to `path`.
    pub fn with(&self, variable: &'static str, path: &Path) -> Self {
        let mut git = self.clone();
        git.variables.push((variable, path.into()));
        git
    }

    /// The same, with these settings for every command.
    pub fn configured<S: Into<String>>(mut self, settings: impl IntoIterator<Item = S>) -> Self {
        self.settings.extend(settings.into_iter().map(Into::into));
        self
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn run<S: AsRef<OsStr>>(&self, words: impl IntoIterator<Item = S>) -> Invocation<'_> {
        let mut command = Command::new(&*self.program);
        command.env_clear().envs(&*self.env).envs(FIXED_ENV).envs(self.variables.iter().cloned());
        command
            .envs(self.client.iter().flat_map(|client| &client.owner).map(|owner| (WORKS_FOR, owner)))
            .stdout(Stdio::piped());
        process::use_umask_of(&self.env, &mut command);
        command.arg(if self.is_git_dir { "--git-dir" } else { "-C" }).arg(&self.dir);
        if let Some((tree, index)) = &self.elsewhere {
            command.env("GIT_INDEX_FILE", index).arg("--work-tree").arg(tree);
        }
        let settings = FIXED_CONFIG.into_iter().chain(self.settings.iter().map(String::as_str));
        command.args(settings.flat_map(|setting| ["-c", setting]));
        Invocation { git: self, command, words: Vec::new(), input: Vec::new(), limits: Limits::default() }.args(words)
    }
}

impl Invocation<'_> {
    pub fn arg(self, word: impl AsRef<OsStr>) -> Self {
        self.args([word])
    }

    pub fn args<S: AsRef<OsStr>>(mut self, words: impl IntoIterator<Item = S>) -> Self {
        self.words.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    /// Each setting is `name=value`.
    pub fn config<S: AsRef<OsStr>>(mut self, settings: impl IntoIterator<Item = S>) -> Self {
        for setting in settings {
            self.command.arg("-c").arg(setting);
        }
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Its paths are taken as they are written, not as patterns.
    pub fn literally(self) -> Self {
        self.env("GIT_LITERAL_PATHSPECS", "1")
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn deadline(self, deadline: Duration) -> Self {
        Self { limits: Limits { deadline: Some(deadline), ..self.limits }, ..self }
    }

    /// For a command that reports its progress, and may go on for as long as it does.
    pub fn longest_silence(self, silence: Duration) -> Self {
        Self { limits: Limits { deadline: Some(silence), reports_progress: true, ..self.limits }, ..self }
    }

    /// For a command that runs the user's filters or hooks, which may hang. `down` ends it.
    pub fn interruptible(self) -> Self {
        let interrupt = self.git.client.as_ref().and_then(|client| client.interrupt.as_ref());
        Self { limits: Limits { interrupt, ..self.limits }, ..self }
    }

    /// For output that may be too large to hold.
    pub fn into_file(mut self, path: &Path) -> Result<()> {
        self.command.stdout(File::create(path).at("create", path)?);
        self.done()
    }

    /// For input that may be too large to hold.
    pub fn reading_file(mut self, path: &Path) -> Result<()> {
        let input = File::open(path).at("read", path)?;
        let output = self.command.args(&self.words).stdin(input).output().to("run git")?;
        if output.status.success() { Ok(()) } else { Err(self.refusal(&output)) }
    }

    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.refusal(&output)) }
    }

    /// Without the final newline.
    pub fn text(self) -> Result<String> {
        self.bytes().map(|bytes| to_text(&bytes))
    }

    /// For `-z` output.
    pub fn paths(self) -> Result<Vec<PathBuf>> {
        Ok(fields(&self.bytes()?).map(|name| to_path(name).into()).collect())
    }

    pub fn done(self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// What it wrote to stderr, where some commands report.
    pub fn said(mut self) -> Result<String> {
        let output = self.output()?;
        if output.status.success() { Ok(to_text(&output.stderr)) } else { Err(self.refusal(&output)) }
    }

    /// For commands whose exit status 1 means "no".
    pub fn bytes_if_any(mut self) -> Result<Option<Vec<u8>>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(self.refusal(&output)),
        }
    }

    pub fn text_if_any(self) -> Result<Option<String>> {
        Ok(self.bytes_if_any()?.map(|bytes| to_text(&bytes)))
    }

    /// Streams the output into `next` without holding it, and returns what `next` prints.
    pub fn pipe_into(mut self, mut next: Invocation) -> Result<String> {
        let errors = tempfile::tempfile().to("make a temporary file")?;
        let mut input = tempfile::tempfile().to("make a temporary file")?;
        input.write_all(&self.input).and_then(|()| std::io::Seek::rewind(&mut input)).to("write a temporary file")?;
        self.command.args(&self.words).stdin(input).stdout(Stdio::piped()).stderr(errors.try_clone().to("run git")?);
        let mut first = self.command.spawn().to("run git")?;
        let second =
            next.command.args(&next.words).stdin(first.stdout.take().map_or(Stdio::null(), Into::into)).output();
        // Closes our end of the pipe, or the first command could wait on it for ever.
        next.command.stdin(Stdio::null());
        let status = first.wait().to("run git")?;
        let second = second.to("run git")?;
        if !second.status.success() {
            return Err(next.refusal(&second));
        }
        if !status.success() {
            let mut stderr = vec![0; 4096];
            let length = std::os::unix::fs::FileExt::read_at(&errors, &mut stderr, 0).unwrap_or(0);
            return Err(self.refusal(&Output { status, stdout: Vec::new(), stderr: stderr[..length].into() }));
        }
        Ok(to_text(&second.stdout))
    }

    fn name(&self) -> String {
        format!("git {}", self.words.first().map(|word| word.to_string_lossy()).unwrap_or_default())
    }

    fn output(&mut self) -> Result<Output> {
        let started = Instant::now();
        let (name, git) = (self.name(), self.git);
        let tell = || git.client.iter().for_each(|client| (client.on_slow)(&name));
        let limits = Limits { on_slow: Some(&tell), ..self.limits };
        let output = process::run_within(self.command.args(&self.words), &self.input, limits);
        tracing::debug!(took = ?started.elapsed(), "{name}");
        match (output, limits.deadline) {
            (Err(cause), _) if cause.kind() == ErrorKind::Interrupted => {
                Err(Error::new(Code::Interrupted, format!("{name} was interrupted")))
            }
            (Err(cause), Some(deadline)) if cause.kind() == ErrorKind::TimedOut => {
                Err(Error::new(Code::Git, format!("{} gave no answer in {} s", self.name(), deadline.as_secs())))
            }
            (output, _) => output.at("run", &self.git.program),
        }
    }

    /// Keeps git's own words as the cause.
    fn refusal(&self, output: &Output) -> Error {
        let said = String::from_utf8_lossy(&output.stderr);
        // A line of progress is written again and again, each time after a carriage return.
        let said: Vec<_> = said.lines().map(|line| line.rsplit('\r').next().unwrap_or_default()).collect();
        let said = said.join("\n");
        let cause =
            if said.trim().is_empty() { output.status.to_string() } else { said.trim().chars().take(2000).collect() };
        let message = format!("{} failed in {}: {cause}", self.name(), self.git.dir.display());
        if said.contains("No space left on device") { no_space(message) } else { Error::new(Code::Git, message) }
    }
}

fn to_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into()
}

/// The items of `-z` output.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

pub fn to_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Input for `-z`.
pub fn with_nuls<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<u8> {
    paths.into_iter().fold(Vec::new(), |mut input, path| {
        input.extend_from_slice(path.as_ref().as_os_str().as_bytes());
        input.push(0);
        input
    })
}
