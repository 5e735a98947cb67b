//! A real server as a child process, which ends when it is dropped.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use super::repository;

pub struct Server {
    process: Child,
    log: PathBuf,
}

impl Server {
    /// Starts the program that `scripts/fetch NAME` fetched.
    pub fn start(name: &str, flags: &str, folder: &Path) -> Self {
        Self::start_with(name, flags, folder, &[])
    }

    pub fn start_with(name: &str, flags: &str, folder: &Path, variables: &[(&str, &str)]) -> Self {
        let mut command = Command::new(repository().join(".servers/bin").join(name));
        command.args(flags.split_whitespace()).env_clear().envs(variables.iter().copied()).current_dir(folder);
        Self::of(&mut command, folder.join(format!("{name}.log")))
    }

    pub fn of(command: &mut Command, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        let process = command.stdout(file.try_clone().unwrap()).stderr(file).spawn();
        let process = process
            .unwrap_or_else(|error| panic!("can't start {:?}: {error}. Run scripts/test", command.get_program()));
        Self { process, log }
    }

    /// The MiB that it holds now.
    #[allow(dead_code, reason = "only the benchmarks use it")]
    pub fn memory(&self) -> f64 {
        mebibytes(self.process.id(), "VmRSS:").unwrap()
    }

    /// Waits until `ready`, which gets the log so far, gives something.
    pub fn wait_for<T>(&mut self, ready: impl Fn(&str) -> Option<T>) -> T {
        let deadline = Instant::now() + Duration::from_secs(240);
        loop {
            let log = fs::read_to_string(&self.log).unwrap();
            if let Some(found) = ready(&log) {
                return found;
            }
            assert!(
                Instant::now() < deadline && self.process.try_wait().unwrap().is_none(),
                "it did not start:\n{log}"
            );
            thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A port for a server that can't choose its own. It lies below those that the system hands to clients and to port 0.
pub fn free_port() -> u16 {
    static NEXT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    let next = || 10_000 + (std::process::id() * 97 + NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)) % 20_000;
    std::iter::repeat_with(|| next() as u16).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// The JSON, the seconds and the peak MiB of one command. Memory is read from Linux's `/proc`.
#[allow(dead_code, reason = "only the benchmarks use it")]
pub fn run_measured(mut command: Command) -> (serde_json::Value, f64, f64) {
    let (output, began) = (tempfile::NamedTempFile::new().unwrap(), Instant::now());
    let mut child = command.args(["-o", "json"]).stdout(output.reopen().unwrap()).spawn().unwrap();
    let mut peak = f64::NAN;
    while child.try_wait().unwrap().is_none() {
        peak = mebibytes(child.id(), "VmHWM:").unwrap_or(peak);
        thread::sleep(Duration::from_millis(10));
    }
    let seconds = began.elapsed().as_secs_f64();
    (serde_json::from_slice(&fs::read(output.path()).unwrap()).unwrap(), seconds, peak)
}

fn mebibytes(process: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split(field).nth(1)?.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

#[allow(dead_code, reason = "only the benchmarks use it")]
pub fn median(figures: impl Iterator<Item = f64>) -> f64 {
    let mut figures: Vec<f64> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
