//! A real Prometheus on loopback, filled over remote write.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, thread};

use model::{Labels, Millis, Time};
use prost::Message;
use reqwest::blocking::Client;
use synth::Fleet;
use tempfile::TempDir;

const STALE: u64 = 0x7ff0_0000_0000_0002;
/// Prometheus refuses a sample that is an hour behind its newest.
const BATCH: Millis = Millis(30 * Millis::MINUTE.0);

pub struct Prometheus {
    pub url: String,
    process: Child,
    _folder: TempDir,
}

impl Prometheus {
    pub fn of(fleet: &Fleet) -> Self {
        Self::start("", &[]).filled(fleet)
    }

    pub fn start(config: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("prometheus.yml"), config).unwrap();
        let log = folder.path().join("log");
        let binary = env::var_os("PROMETHEUS")
            .map_or_else(|| super::repository().join(".servers/bin/prometheus"), PathBuf::from);
        let process = Command::new(&binary)
            .args(["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--storage.tsdb.retention.time=100y"])
            .args(["--web.listen-address=127.0.0.1:0", "--web.enable-remote-write-receiver"])
            .args(flags)
            .env_clear()
            .current_dir(folder.path())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .unwrap_or_else(|error| {
                panic!("can't start {}: {error}. Run scripts/test, or set PROMETHEUS", binary.display())
            });
        let mut server = Self { url: String::new(), process, _folder: folder };

        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let log = fs::read_to_string(&log).unwrap();
            let listening =
                log.lines().find(|line| line.contains("Listening on")).and_then(|line| line.split("address=").nth(1));
            if let Some(address) = listening.filter(|_| log.contains("Server is ready")) {
                server.url = format!("http://{}", address.trim());
                return server;
            }
            assert!(
                Instant::now() < deadline && server.process.try_wait().unwrap().is_none(),
                "Prometheus did not start:\n{log}"
            );
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Writes each sample, and a stale marker where a series ends.
    pub fn filled(self, fleet: &Fleet) -> Self {
        let mut all: BTreeMap<Labels, BTreeMap<Time, f64>> = BTreeMap::new();
        for draft in fleet.drafts() {
            let series = draft.sampled();
            let samples = all.entry(series.labels).or_default();
            samples.extend(series.samples.iter());
            samples.entry(draft.goes_stale_at()).or_insert(f64::from_bits(STALE));
        }
        let mut batches: BTreeMap<i64, WriteRequest> = BTreeMap::new();
        for (labels, samples) in all {
            let labels: Vec<Label> =
                labels.iter().map(|(name, value)| Label { name: name.to_string(), value: value.to_string() }).collect();
            let samples: Vec<Sample> =
                samples.into_iter().map(|(time, value)| Sample { value, time: time.0 }).collect();
            for part in samples.chunk_by(|a, b| a.time / BATCH.0 == b.time / BATCH.0) {
                batches
                    .entry(part[0].time / BATCH.0)
                    .or_default()
                    .series
                    .push(TimeSeries { labels: labels.clone(), samples: part.to_vec() });
            }
        }
        let client = client();
        for batch in batches.values() {
            let body = snap::raw::Encoder::new().compress_vec(&batch.encode_to_vec()).unwrap();
            let request = client.post(format!("{}/api/v1/write", self.url)).header("Content-Encoding", "snappy");
            let response = request.header("Content-Type", "application/x-protobuf").body(body).send().unwrap();
            assert!(response.status().is_success(), "{}", response.text().unwrap());
        }
        self
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn client() -> Client {
    #[expect(deprecated, reason = "it is the provider that the product uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().no_proxy().no_gzip().tls_certs_only([]).timeout(Duration::from_secs(120)).build().unwrap()
}

#[derive(Message)]
struct WriteRequest {
    #[prost(message, repeated, tag = 1)]
    series: Vec<TimeSeries>,
}

#[derive(Message)]
struct TimeSeries {
    #[prost(message, repeated, tag = 1)]
    labels: Vec<Label>,
    #[prost(message, repeated, tag = 2)]
    samples: Vec<Sample>,
}

#[derive(Clone, Message)]
struct Label {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(string, tag = 2)]
    value: String,
}

#[derive(Clone, Message)]
struct Sample {
    #[prost(double, tag = 1)]
    value: f64,
    #[prost(int64, tag = 2)]
    time: i64,
}
