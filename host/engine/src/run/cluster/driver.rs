//! The `spark-submit` process that is a run's Spark application.

use super::driver_jar;
use super::frames::{self, Frame};
use super::settings::ClusterSettings;
use crate::output::{CleanupRegistry, Stage};
use anyhow::{Context, Result, anyhow, ensure};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

const CONNECT_TIME: Duration = Duration::from_secs(5);
const EXIT_TIME: Duration = Duration::from_secs(15);
const LOG_LINES: usize = 12;

pub struct Driver {
    process: Child,
    /// Closing it ends the application.
    commands: Option<BufWriter<ChildStdin>>,
    events: Receiver<Frame>,
    shipped: HashSet<String>,
    /// Its log, and what executors fetch. It is kept until the process has ended.
    scratch: Stage,
}

/// Spark would try for a minute before it said so.
fn check_reachable(master: &str) -> Result<()> {
    let Some(masters) = master.strip_prefix("spark://") else { return Ok(()) };
    let mut reason = anyhow!("it has no address");
    for master in masters.split(',') {
        let addresses = master.trim_end_matches('/').to_socket_addrs().map_err(|error| reason = error.into());
        for address in addresses.into_iter().flatten() {
            match TcpStream::connect_timeout(&address, CONNECT_TIME) {
                Ok(_) => return Ok(()),
                Err(error) => reason = error.into(),
            }
        }
    }
    Err(anyhow!("cannot reach the Spark master {master}: {reason}; check that it is running, and its host and port"))
}

impl Driver {
    pub fn start(settings: &ClusterSettings, job: &str, cleanup: &Arc<CleanupRegistry>) -> Result<Self> {
        check_reachable(&settings.master)?;
        let spark = driver_jar::spark_home()?;
        let scratch = Stage::scratch(&settings.limits.temp_dir.clone().unwrap_or_else(std::env::temp_dir), cleanup)?;
        let (jar, log) =
            (driver_jar::jar(&spark, scratch.directory())?, File::create(scratch.directory().join("log"))?);
        // Spark's scripts and the JVM may print anything, so the driver answers on a pipe of its own.
        let (answers, inherited) = rustix::pipe::pipe()?;
        rustix::io::fcntl_setfd(&answers, rustix::io::FdFlags::CLOEXEC)?;

        let (submit, options) =
            (spark.join("bin/spark-submit"), std::env::var("SPARK_SUBMIT_OPTS").unwrap_or_default());
        let mut command = Command::new(&submit);
        command.args(["--master", &settings.master, "--deploy-mode", "client", "--class", "millrace.Driver"]);
        command.args(["--name", &format!("millrace {job}")]);
        command.args(settings.properties.iter().flat_map(|(name, value)| ["--conf".into(), format!("{name}={value}")]));
        command.arg(jar).arg(format!("/dev/fd/{}", inherited.as_raw_fd()));
        command.env("SPARK_HOME", &spark).env("SPARK_SUBMIT_OPTS", format!("-XX:TieredStopAtLevel=1 {options}"));
        // In a group of its own it does not get the terminal's Ctrl-C, and ends when this process does.
        command.process_group(0).stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log);
        let mut process = command.spawn().with_context(|| format!("cannot run {}", submit.display()))?;

        let ((sender, events), mut answers) = (channel(), BufReader::new(File::from(answers)));
        std::thread::Builder::new().name("spark".into()).spawn(move || {
            let mut frame = Frame::default();
            while frame.read(&mut answers).is_ok_and(|more| more) && sender.send(std::mem::take(&mut frame)).is_ok() {}
        })?;
        let mut driver = Self {
            commands: process.stdin.take().map(BufWriter::new),
            process,
            events,
            shipped: HashSet::new(),
            scratch,
        };
        driver.ship("millrace-host", |path| Ok(fs::copy("/proc/self/exe", path).map(drop)?))?;
        Ok(driver)
    }

    /// Gives every executor a file of this name, which `write` makes unless that has been done.
    pub fn ship(&mut self, name: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        if self.shipped.insert(name.into()) {
            let path = self.scratch.directory().join(name);
            write(&path).with_context(|| format!("cannot write {}", path.display()))?;
            self.send(frames::FILE, 0, path.as_os_str().as_bytes());
        }
        Ok(())
    }

    /// If the driver has ended, `next` says why.
    pub fn send(&mut self, kind: u8, number: usize, bytes: &[u8]) {
        if let Some(commands) = &mut self.commands {
            _ = frames::write(commands, kind, number, bytes).and_then(|()| commands.flush());
        }
    }

    /// None if it has said nothing for so long.
    pub fn next(&mut self, timeout: Duration) -> Result<Option<Frame>> {
        let event = self.events.recv_timeout(timeout);
        ensure!(
            !matches!(event, Err(RecvTimeoutError::Disconnected)),
            "Spark ended before the job did{}",
            self.log_tail()
        );
        Ok(event.ok())
    }

    fn log(&self) -> PathBuf {
        self.scratch.directory().join("log")
    }

    /// The last of its warnings and errors, as lines to follow a message.
    pub fn log_tail(&self) -> String {
        let log = fs::read(self.log()).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let is_news = |line: &&str| !line.contains(" INFO ") && !line.starts_with('\t') && !line.trim().is_empty();
        let lines: Vec<_> = log.lines().rev().filter(is_news).take(LOG_LINES).collect();
        lines.iter().rev().map(|line| format!("\n  | {}", &line[..line.floor_char_boundary(300)])).collect()
    }

    pub fn dismiss(&mut self) {
        self.commands = None;
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.dismiss();
        let began = Instant::now();
        while self.process.try_wait().is_ok_and(|status| status.is_none()) {
            if began.elapsed() > EXIT_TIME {
                _ = self.process.kill();
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
