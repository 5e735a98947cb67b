//! A real Prometheus on loopback, filled over remote write.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, thread};

use model::{Labels, Millis, Span, Time};
use prost::Message;
use reqwest::blocking::Client;
use synth::{Draft, Fleet};
use tempfile::TempDir;

const STALE: u64 = 0x7ff0_0000_0000_0002;
/// Prometheus refuses a sample that is an hour behind its newest.
const BATCH: Millis = Millis(30 * Millis::MINUTE.0);

pub struct Prometheus {
    pub url: String,
    process: Child,
    scratch: Option<TempDir>,
}

impl Prometheus {
    pub fn of(fleet: &Fleet) -> Self {
        Self::start("", &[]).filled(fleet)
    }

    pub fn start(config: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut server = Self::start_in(folder.path(), config, flags);
        server.scratch = Some(folder);
        server
    }

    pub fn start_in(folder: &Path, config: &str, flags: &[&str]) -> Self {
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join("prometheus.yml"), config).unwrap();
        let (log, fetched) =
            (folder.join("log"), concat!(env!("CARGO_MANIFEST_DIR"), "/../../.servers/bin/prometheus"));
        let binary = PathBuf::from(env::var_os("PROMETHEUS").unwrap_or(fetched.into()));
        let process = Command::new(&binary)
            .args(["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--storage.tsdb.retention.time=100y"])
            .args(["--web.listen-address=127.0.0.1:0", "--web.enable-remote-write-receiver"])
            .args(flags)
            .env_clear()
            .current_dir(folder)
            .stderr(File::create(&log).unwrap())
            .spawn()
            .unwrap_or_else(|error| {
                panic!("can't start {}: {error}. Run scripts/test, or set PROMETHEUS", binary.display())
            });
        let mut server = Self { url: String::new(), process, scratch: None };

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
        let (drafts, client) = (fleet.drafts(), client());
        let all = drafts.iter().map(Draft::scraped).reduce(Span::hull).unwrap_or_default();
        for batch in all.cut_at((0..).map(|index| all.start + BATCH * index).take_while(|time| *time < all.end)) {
            let mut series: BTreeMap<Labels, BTreeMap<Time, f64>> = BTreeMap::new();
            for draft in drafts.iter().filter(|draft| draft.scraped().overlaps(batch)) {
                let part = draft.sampled_within(batch);
                let samples = series.entry(part.labels).or_default();
                samples.extend(part.samples.iter());
                if batch.contains(draft.goes_stale_at()) {
                    samples.entry(draft.goes_stale_at()).or_insert(f64::from_bits(STALE));
                }
            }
            let series = series.into_iter().map(|(labels, samples)| TimeSeries {
                labels: labels
                    .iter()
                    .map(|(name, value)| Label { name: name.to_string(), value: value.to_string() })
                    .collect(),
                samples: samples.into_iter().map(|(time, value)| Sample { value, time: time.0 }).collect(),
            });
            let body = snap::raw::Encoder::new()
                .compress_vec(&WriteRequest { series: series.collect() }.encode_to_vec())
                .unwrap();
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

#[derive(Message)]
struct Label {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(string, tag = 2)]
    value: String,
}

#[derive(Message)]
struct Sample {
    #[prost(double, tag = 1)]
    value: f64,
    #[prost(int64, tag = 2)]
    time: i64,
}
