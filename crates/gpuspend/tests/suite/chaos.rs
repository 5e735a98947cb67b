//! Audits of a real Prometheus and VictoriaMetrics through a proxy that delays, cuts, corrupts and throttles at random.
//!
//! The proxy works on the bytes of the connection, so its faults also hit headers, chunk sizes and gzip.
//! `AUDITS=200` sets the number of seeds for each protocol.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, thread};

use serde_json::Value;

use crate::support::prometheus::{Prometheus, Release};
use crate::support::{Outcome, Sandbox, assert_has, assert_same, fleet, gap_codes, window_flags};

const FLEET: &str = r#"
    hours = 6
    node = [{ gpus = 4 }, { name = "n2", gpus = 2, hours = [1, 5] }]
    pod = [
      { name = "search/api", gpus = [0, 1], util = 40, labels = { team = "search" } },
      { name = "lab/notebook", gpus = [2], util = 0, kind = "StatefulSet" },
      { name = "lab/sweep", gpus = [3], kind = "CronJob", hours = [0, 3], ends = "Failed" },
    ]
"#;
/// Of a hundred requests, how many meet a fault. Each seed has one of these.
const FAULT_RATES: [u64; 4] = [3, 10, 20, 45];
const AUDITS_AT_ONCE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Protocol {
    RemoteRead,
    Queries,
    Export,
}

struct Chaos {
    protocol: Protocol,
    seed: u64,
    upstream: u16,
    /// How often each request has come, so that its fate depends on the seed and not on the order of threads.
    attempts: Mutex<HashMap<Vec<u8>, u64>>,
}

impl Chaos {
    /// Its URL.
    fn start(protocol: Protocol, seed: u64, upstream: u16) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let chaos = Arc::new(Self { protocol, seed, upstream, attempts: Mutex::default() });
        thread::spawn(move || {
            for (client, chaos) in listener.incoming().flatten().zip(std::iter::repeat(chaos)) {
                thread::spawn(move || chaos.serve(client));
            }
        });
        url
    }

    fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        let (mut reader, mut head) = (BufReader::new(&client), String::new());
        while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head)? > 0 {}
        let Some((line, headers)) = head.split_once("\r\n") else { return Ok(()) };
        let length = headers.lines().find_map(|header| header.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body)?;
        if self.protocol == Protocol::Queries && line.contains("/read ") {
            return client.write_all(&refusal("404 Not Found"));
        }
        let (mut server, mut response) = (TcpStream::connect(("127.0.0.1", self.upstream))?, Vec::new());
        server.write_all(&[format!("{line}\r\nconnection: close\r\n{headers}").as_bytes(), &body].concat())?;
        server.read_to_end(&mut response)?;
        self.spoil([line.as_bytes(), &body].concat(), response, &mut client)
    }

    fn spoil(&self, request: Vec<u8>, mut response: Vec<u8>, client: &mut TcpStream) -> io::Result<()> {
        let attempt =
            *self.attempts.lock().unwrap().entry(request.clone()).and_modify(|count| *count += 1).or_default();
        let dice = |of: &str| BuildHasherDefault::<DefaultHasher>::new().hash_one((self.seed, &request, attempt, of));
        let place = dice("place") as usize % response.len();
        let is_spared = dice("whether") % 100 >= FAULT_RATES[self.seed as usize % FAULT_RATES.len()];
        match dice("fault") % 6 {
            _ if is_spared => {}
            0 => {
                client.write_all(&response.drain(..place).collect::<Vec<_>>())?;
                thread::sleep(Duration::from_millis(dice("delay") % 300));
            }
            1 => response.truncate(place),
            2 | 3 => response[place] ^= 1 << (dice("bit") % 8),
            4 => response = refusal("429 Too Many Requests\r\nretry-after: 0"),
            _ => response = refusal("503 Service Unavailable\r\nretry-after: 0"),
        }
        client.write_all(&response)
    }
}

fn refusal(status: &str) -> Vec<u8> {
    format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n").into_bytes()
}

/// Which of the three honest ends it came to.
fn verdict(seed: u64, outcome: Outcome, truth: &Value) -> &'static str {
    if outcome.status != 0 {
        outcome.assert_error(1, &["the metrics backend at"]);
        return "failed, and said why";
    }
    let (said, audit) = (outcome.stderr.clone(), outcome.json());
    if audit["complete"] == true {
        assert_same(&format!("the audit of seed {seed}"), &audit, truth);
        return "right";
    }
    assert_has(&said, &["incomplete"]);
    assert!(gap_codes(&audit).contains(&"partial-read"), "seed {seed}");
    "incomplete, and said so"
}

#[test]
fn an_audit_is_right_or_says_that_it_is_not() {
    let fleet = fleet(FLEET);
    let prometheus = Prometheus::start("global: { external_labels: { cluster: prod } }", &[]).filled(&fleet);
    let audit = |url: &str| {
        let line = format!("audit --prometheus {url} -o json {}", window_flags(fleet.window()));
        Sandbox::with_settings("[[price]]\ngpu_hour = 2").run(&line)
    };
    let victoria = Prometheus::victoria_metrics(Release::Current, &fleet);
    let audits = env::var("AUDITS").map_or(12, |text| text.parse().unwrap());
    for (protocol, backend) in
        [(Protocol::RemoteRead, &prometheus), (Protocol::Queries, &prometheus), (Protocol::Export, &victoria)]
    {
        let truth = audit(&backend.url).json();
        let (next, verdicts) = (AtomicU64::new(0), Mutex::new(BTreeMap::<&str, u64>::new()));
        let work = || {
            for seed in
                std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|number| *number < audits)
            {
                let verdict = verdict(seed, audit(&Chaos::start(protocol, seed, backend.port())), &truth);
                *verdicts.lock().unwrap().entry(verdict).or_default() += 1;
            }
        };
        thread::scope(|scope| (0..AUDITS_AT_ONCE).for_each(|_| drop(scope.spawn(work))));
        let verdicts = verdicts.into_inner().unwrap();
        writeln!(io::stderr(), "of {audits} audits by {protocol:?} through faults: {verdicts:?}").unwrap();
        assert!(
            (audits / 6..audits).contains(&verdicts["right"]),
            "the faults should be neither harmless nor hopeless"
        );
    }
}
