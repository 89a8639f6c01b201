//! A server in a process of its own, on loopback.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, bail, ensure};
use tempfile::TempDir;

use crate::servers::Kind;

pub(crate) struct Server {
    pub address: SocketAddr,
    /// From the start of the process to its first connection.
    pub start_up: Duration,
    child: Child,
}

/// A server's folder and config, before it starts.
pub(crate) struct Setup {
    pub folder: TempDir,
    address: SocketAddr,
}

impl Setup {
    /// `keys` are added to the one deployment, if the server is ours.
    pub(crate) fn new(keys: &str) -> anyhow::Result<Self> {
        let folder = TempDir::new()?;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let config = format!("[deployments.default]\napis = [\"*\"]\nlisten = \"{address}\"\n{keys}");
        fs::write(folder.path().join("mcp.toml"), config)?;
        Ok(Self { folder, address })
    }

    /// `wrapper` is a command that runs the server, such as `taskset`.
    pub(crate) fn start(&self, wrapper: &[&str], kind: Kind, tools: usize) -> anyhow::Result<Server> {
        self.start_with_stderr(wrapper, kind, tools, Stdio::null())
    }

    /// With `Stdio::piped()`, stderr is a pipe that stays open and is never read.
    pub(crate) fn start_with_stderr(
        &self,
        wrapper: &[&str],
        kind: Kind,
        tools: usize,
        stderr: Stdio,
    ) -> anyhow::Result<Server> {
        let started = Instant::now();
        let mut command = self.command(wrapper, kind, tools)?;
        let child = command.stderr(stderr).spawn().with_context(|| format!("cannot run {command:?}"))?;
        let mut server = Server { address: self.address, start_up: Duration::ZERO, child };
        while TcpStream::connect(self.address).is_err() {
            if server.child.try_wait()?.is_some() || started.elapsed() > Duration::from_mins(1) {
                bail!("the server did not start: {command:?}");
            }
            thread::sleep(Duration::from_millis(1));
        }
        server.start_up = started.elapsed();
        Ok(server)
    }

    /// Starts a server that talks over the two pipes, and does not listen.
    pub(crate) fn start_on_stdio(
        &self,
        wrapper: &[&str],
        kind: Kind,
    ) -> anyhow::Result<(Server, ChildStdin, ChildStdout)> {
        let mut command = self.command(wrapper, kind, 0)?;
        command.args(["stdio", "default"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
        let (input, output) =
            child.stdin.take().zip(child.stdout.take()).context("the server has no pipes")?;
        Ok((Server { address: self.address, start_up: Duration::ZERO, child }, input, output))
    }

    /// Makes an API key with the scope `clients`. Each subject is a caller of its own.
    pub(crate) fn key(&self, subject: &str) -> anyhow::Result<String> {
        self.key_with(&["--subject", subject, "--scopes", "clients"])
    }

    /// Makes an API key with these flags of `key new`.
    pub(crate) fn key_with(&self, flags: &[&str]) -> anyhow::Result<String> {
        let mut command = self.command(&[], Kind::Ours, 0)?;
        Ok(output(command.args(["key", "new", "default"]).args(flags))?.trim().into())
    }

    fn command(&self, wrapper: &[&str], kind: Kind, tools: usize) -> anyhow::Result<Command> {
        let mut command = Command::new("env");
        command.args(wrapper).arg(env::current_exe()?).args(["serve", &format!("{kind:?}").to_lowercase()]);
        command.args([self.address.port().to_string(), tools.to_string()]).current_dir(&self.folder);
        command.env("RUST_LOG", "warn").env_remove("RUST_BACKTRACE").env_remove("MCP_CONFIG");
        Ok(command)
    }
}

impl Server {
    /// Resident memory now, in MiB.
    pub(crate) fn memory(&self) -> anyhow::Result<f64> {
        self.status("VmRSS:")
    }

    /// The most that was ever resident, in MiB.
    pub(crate) fn peak_memory(&self) -> anyhow::Result<f64> {
        self.status("VmHWM:")
    }

    /// The heap and the stacks now, in MiB: without the program's code, which processes share.
    pub(crate) fn data(&self) -> anyhow::Result<f64> {
        self.status("RssAnon:")
    }

    /// The heap and the stacks now, in MiB, resident or not. Most of a connection's buffers is never touched, and
    /// becomes resident only as the allocator hands it out again, which in `data` looks like growth.
    pub(crate) fn allocated(&self) -> anyhow::Result<f64> {
        self.status("VmData:")
    }

    /// Sends SIGTERM.
    pub(crate) fn terminate(&self) -> anyhow::Result<()> {
        output(Command::new("kill").args(["-TERM", &self.child.id().to_string()])).map(drop)
    }

    /// How the process has ended, or `None` if it still runs after `limit`.
    pub(crate) fn wait(&mut self, limit: Duration) -> anyhow::Result<Option<ExitStatus>> {
        let started = Instant::now();
        while self.child.try_wait()?.is_none() && started.elapsed() < limit {
            thread::sleep(Duration::from_millis(2));
        }
        Ok(self.child.try_wait()?)
    }

    fn status(&self, key: &str) -> anyhow::Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix(key)).context("the server has ended")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// The stdout of a command that has to succeed.
pub(crate) fn output(command: &mut Command) -> anyhow::Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
