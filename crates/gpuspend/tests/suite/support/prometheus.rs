//! A real Prometheus or VictoriaMetrics on loopback, filled over remote write.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use model::{Labels, Millis, Span, Time};
use prost::Message;
use reqwest::blocking::{Client, ClientBuilder};
use serde_json::Value;
use synth::{Draft, Fleet};
use tempfile::TempDir;

use super::server::{Server, free_port};

pub const STALE: u64 = 0x7ff0_0000_0000_0002;
/// Prometheus refuses a sample that is an hour behind its newest.
const BATCH: Millis = Millis(30 * Millis::MINUTE.0);

/// Which release of a server to start. Tests use the current one unless they say otherwise.
#[derive(Clone, Copy, Debug)]
pub enum Release {
    Old,
    Current,
}

impl Release {
    pub const BOTH: [Self; 2] = [Self::Old, Self::Current];

    fn of(self, program: &str) -> String {
        match self {
            Self::Old => program.to_owned(),
            Self::Current => format!("{program}-current"),
        }
    }
}

pub struct Prometheus {
    pub url: String,
    _server: Server,
    scratch: Option<TempDir>,
}

impl Prometheus {
    pub fn of(fleet: &Fleet) -> Self {
        Self::start("", &[]).filled(fleet)
    }

    pub fn start(config: &str, flags: &[&str]) -> Self {
        Self::start_release(Release::Current, config, flags)
    }

    pub fn start_release(release: Release, config: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut server = Self::start_in(release, folder.path(), config, flags);
        server.scratch = Some(folder);
        server
    }

    pub fn start_in(release: Release, folder: &Path, config: &str, flags: &[&str]) -> Self {
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join("prometheus.yml"), config).unwrap();
        let usual = "--config.file=prometheus.yml --storage.tsdb.path=tsdb --storage.tsdb.retention.time=100y \
                     --web.listen-address=127.0.0.1:0 --web.enable-remote-write-receiver";
        let mut server = Server::start(&release.of("prometheus"), &format!("{usual} {}", flags.join(" ")), folder);
        let address = server.wait_for(|log| {
            let listening = log.lines().find(|line| line.contains("Listening on"))?.split("address=").nth(1)?;
            log.contains("Server is ready").then(|| listening.trim().to_owned())
        });
        Self { url: format!("http://{address}"), _server: server, scratch: None }
    }

    pub fn victoria_metrics(release: Release, fleet: &Fleet) -> Self {
        let folder = TempDir::new().unwrap();
        let mut server = Self::victoria_metrics_in(release, folder.path()).filled(fleet).flushed();
        server.scratch = Some(folder);
        server
    }

    pub fn victoria_metrics_in(release: Release, folder: &Path) -> Self {
        Self::victoria_metrics_with(release, folder, "")
    }

    pub fn victoria_metrics_with(release: Release, folder: &Path, flags: &str) -> Self {
        fs::create_dir_all(folder).unwrap();
        let port = free_port();
        let flags = format!("-httpListenAddr=127.0.0.1:{port} -storageDataPath=data -retentionPeriod=100y {flags}");
        let (mut server, url) =
            (Server::start(&release.of("victoria-metrics"), &flags, folder), format!("http://127.0.0.1:{port}"));
        server.wait_for(|_| client().get(format!("{url}/health")).send().ok());
        Self { url, _server: server, scratch: None }
    }

    /// A VictoriaMetrics that shows all that it was sent.
    pub fn flushed(self) -> Self {
        assert!(client().get(format!("{}/internal/force_flush", self.url)).send().unwrap().status().is_success());
        self
    }

    /// The series of an instant query.
    pub fn query(&self, query: &str) -> Vec<Value> {
        let request = client().post(format!("{}/api/v1/query", self.url)).form(&[("query", query)]);
        let answer: Value = serde_json::from_str(&request.send().unwrap().text().unwrap()).unwrap();
        answer["data"]["result"].as_array().unwrap_or_else(|| panic!("{query}: {answer}")).clone()
    }

    pub fn port(&self) -> u16 {
        self.url.rsplit(':').next().unwrap().parse().unwrap()
    }

    /// Writes each sample, and a stale marker where a series ends.
    pub fn filled(self, fleet: &Fleet) -> Self {
        let (drafts, client) = (fleet.drafts(), client());
        let all = drafts.iter().map(Draft::scraped).reduce(Span::hull).unwrap_or_default();
        for batch in batches(all) {
            let mut series: BTreeMap<Labels, BTreeMap<Time, f64>> = BTreeMap::new();
            for draft in drafts.iter().filter(|draft| draft.scraped().overlaps(batch)) {
                let part = draft.sampled_within(batch);
                let samples = series.entry(part.labels).or_default();
                samples.extend(part.samples.iter());
                if batch.contains(draft.goes_stale_at()) {
                    samples.entry(draft.goes_stale_at()).or_insert(f64::from_bits(STALE));
                }
            }
            self.write(&client, series);
        }
        self
    }

    pub fn with_samples(self, all: &[(Labels, Vec<(Time, f64)>)]) -> Self {
        let times = all.iter().flat_map(|(_, samples)| samples).map(|(time, _)| Span::starting(*time, Millis(1)));
        let client = client();
        for batch in batches(times.reduce(Span::hull).unwrap_or_default()) {
            let within = |(labels, samples): &(Labels, Vec<(Time, f64)>)| {
                let [start, end] = batch.edges().map(|edge| samples.partition_point(|(time, _)| *time < edge));
                (labels.clone(), samples[start..end].iter().copied().collect())
            };
            self.write(&client, all.iter().map(within).collect());
        }
        self
    }

    fn write(&self, client: &Client, series: BTreeMap<Labels, BTreeMap<Time, f64>>) {
        let series = series.into_iter().map(|(labels, samples)| TimeSeries {
            labels: labels
                .iter()
                .map(|(name, value)| Label { name: name.to_string(), value: value.to_string() })
                .collect(),
            samples: samples.into_iter().map(|(time, value)| Sample { value, time: time.0 }).collect(),
        });
        let body =
            snap::raw::Encoder::new().compress_vec(&WriteRequest { series: series.collect() }.encode_to_vec()).unwrap();
        let request = client.post(format!("{}/api/v1/write", self.url)).header("Content-Encoding", "snappy");
        let response = request.header("Content-Type", "application/x-protobuf").body(body).send().unwrap();
        assert!(response.status().is_success(), "{}", response.text().unwrap());
    }
}

fn batches(all: Span) -> Vec<Span> {
    all.cut_at((0..).map(|index| all.start + BATCH * index).take_while(|time| *time < all.end))
}

pub fn client() -> Client {
    client_builder().tls_certs_only([]).build().unwrap()
}

pub fn client_builder() -> ClientBuilder {
    #[expect(deprecated, reason = "it is the provider that the product uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().no_proxy().no_gzip().timeout(Duration::from_secs(120))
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
