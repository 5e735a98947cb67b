//! Inputs past the limits of `docs/limits.md`, most of them endless. Each is refused under a cap on memory.

use std::io::{self, BufWriter, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::thread;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::{Outcome, Sandbox};

const FILE: &str = "audit --file -";
const BILL: &str = "audit --demo --bill /dev/stdin";
const BILL_HEADER: &str =
    "ChargePeriodStart,ChargePeriodEnd,ResourceId,ChargeCategory,ChargeDescription,EffectiveCost\n";
const LIMIT: &str = "gpuspend's limit";

/// It is its start, and then a piece for each number, until the pieces end or nobody reads on.
struct Input<'a>(&'a str, &'a (dyn Fn(u64) -> Option<Vec<u8>> + Sync));

impl Input<'_> {
    fn write(&self, to: impl Write) -> io::Result<()> {
        let mut to = BufWriter::new(to);
        to.write_all(self.0.as_bytes())?;
        (0..).map_while(self.1).try_for_each(|piece| to.write_all(&piece))
    }

    /// `line`, with this on standard input and that many GiB of data at most.
    fn given_to(&self, line: &str, gibibytes: u64) -> Outcome {
        let (sandbox, capped) = (Sandbox::new(), format!("ulimit -d {}; exec \"$0\" \"$@\"", gibibytes << 20));
        let (reader, writer) = io::pipe().unwrap();
        thread::scope(|scope| {
            scope.spawn(|| self.write(writer));
            Outcome::of(sandbox.through(&["sh", "-c", &capped], line).stdin(Stdio::from(reader)))
        })
    }
}

fn endless(piece: &str) -> impl Fn(u64) -> Option<Vec<u8>> + Sync + use<> {
    let piece = piece.repeat(4096 / piece.len() + 1);
    move |_| Some(piece.clone().into())
}

fn whole(text: &str, line: &str) -> Outcome {
    Input(text, &|_| None).given_to(line, 1)
}

#[test]
fn what_has_no_end_is_refused() {
    let cases = [
        ("audit --demo --config /dev/stdin", "", "# ", 2, "16 MiB"),
        ("audit --kubeconfig /dev/stdin", "", "# ", 2, "16 MiB"),
        (FILE, "m{a=\"", "x", 1, "longer than 1 MiB"),
        (FILE, r#"{"data":{"result":[{"metric":{},"values":["#, r#"[1,"1"],"#, 1, "a series is larger than 64 MiB"),
        (FILE, r#"{"kind":"List","items":[{"spec":["#, "{},", 1, "an object is larger than 4 MiB"),
        (FILE, r#"{"kind":"List","items":["#, "{},", 1, "more than 1 million objects"),
        (FILE, r#"{"kind":""#, r#"\""#, 1, "a text in it is larger than 16 MiB"),
        (BILL, BILL_HEADER, ",", 2, "a row is larger than 4 MiB"),
        (BILL, &format!("{BILL_HEADER}\""), "x\n", 2, "a row is larger than 4 MiB"),
        ("mcp --demo", "", "x", 1, "a message is larger than 1 MiB"),
    ];
    for (line, start, piece, status, words) in cases {
        Input(start, &endless(piece)).given_to(line, 1).assert_error(status, &[words]);
    }
    let price = |number| Some(format!("aws,r{number},g5.xlarge,1\n").into());
    Input("provider,region,instance_type,node_hour\n", &price)
        .given_to("prices import /dev/stdin", 1)
        .assert_error(2, &["200000 prices"]);
}

#[test]
fn settings_within_their_limits_fit_in_memory() {
    const EXPLAIN: &str = "explain --config /dev/stdin";
    let settings = |tables: usize, bytes: usize| {
        let tables = "{a.a.a.a.a.a.a.a.a.a=1},".repeat(tables / 10);
        format!("unknown = [{tables}{}]", "1,".repeat((bytes - tables.len()) / 2))
    };
    whole(&settings(199_990, (4 << 20) - 20), EXPLAIN).assert_error(2, &["unknown field"]);
    whole(&settings(200_000, 1 << 20), EXPLAIN).assert_error(2, &["200000 of the marks", LIMIT]);
    whole(&settings(0, 15 << 20), EXPLAIN).assert_error(2, &["larger than 4 MiB"]);
}

#[test]
fn a_gzip_bomb_is_refused() {
    let packed = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
    };
    let cases = [
        (FILE, "m 1\n", "#  \n", 1),
        (FILE, r#"{"kind":"List","items":["#, " ", 1),
        ("compare --demo --baseline /dev/stdin", "{", " ", 2),
    ];
    for (line, start, piece, status) in cases {
        let (start, piece) = (packed(start), packed(&piece.repeat(1 << 20)));
        let member = |number| Some(if number == 0 { start.clone() } else { piece.clone() });
        Input("", &member).given_to(line, 1).assert_error(status, &[LIMIT]);
    }
}

#[test]
fn deep_nesting_is_refused() {
    let deep = "[".repeat(100_000);
    whole(&format!(r#"{{"kind":"Pod","spec":{deep}"#), FILE).assert_error(1, &["recursion"]);
    whole(&format!("kind: Pod\nspec: {}{}", "[".repeat(70), "]".repeat(70)), FILE).assert_error(1, &["epth"]);
    whole(&format!(r#"{{"data":{}"#, r#"{"data":"#.repeat(100_000)), FILE).assert_error(1, &["ends early"]);
    whole(&format!("teams = {deep}"), "audit --demo --config /dev/stdin").assert_error(2, &["recurs"]);
}

#[test]
fn yaml_aliases_count_for_what_they_stand_for() {
    let tenfold = |level| format!("  k{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(10));
    let laughs: String = (1..12).map(tenfold).collect();
    whole(&format!("kind: Pod\nspec:\n  k0: &a0 lol\n{laughs}"), FILE).assert_error(1, &["YAML can't be used"]);
    let wide = format!("kind: Pod\nspec:\n  a: &a {}\n  b: [{}]", "x".repeat(1 << 20), "*a, ".repeat(10_000));
    whole(&wide, FILE).assert_error(1, &["an object is larger than 4 MiB"]);
    whole(&format!("preferences:\n  k0: &a0 lol\n{laughs}"), "audit --kubeconfig /dev/stdin")
        .assert_error(2, &["can't read the kubeconfig"]);
}

/// No real store sends these, so a stand-in does.
#[test]
fn a_stores_endless_answer_is_refused() {
    // One series, with a chunk that claims 65,535 samples.
    let payload = [0x0a, 0x08, 0x12, 0x06, 0x18, 0x01, 0x22, 0x02, 0xff, 0xff];
    let checksum = crc_fast::checksum(crc_fast::CrcAlgorithm::Crc32Iscsi, &payload) as u32;
    let frame = [&[10], &checksum.to_be_bytes()[..], &payload].concat();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let line = format!("audit --prometheus http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut request = [0; 4096];
            let length = client.read(&mut request).unwrap();
            let head = |kind| {
                format!("HTTP/1.1 200 OK\r\ncontent-length: 999999999999\r\ncontent-type: application/{kind}\r\n\r\n")
            };
            let _ = match String::from_utf8_lossy(&request[..length]).contains("/read ") {
                true => Input(&head("x-streamed-protobuf"), &|_| Some(frame.clone())).write(client),
                false => Input(&(head("json") + r#"{"data":{"result":[{"metric":{"a":""#), &endless("x")).write(client),
            };
        }
    });
    whole("", &line).assert_error(1, &["sent too much", LIMIT]);
}

#[test]
#[ignore = "it writes a gigabyte"]
fn a_closed_month_opens_even_if_it_is_larger_than_any_file_that_is_written() {
    let sandbox = crate::billing::stored("hours = 24\nnode = [{ gpus = 1 }]", "[[price]]\ngpu_hour = 1");
    let closed = sandbox.json("statement 2026-11 --store history --close --partial");
    let file =
        std::fs::File::options().append(true).open(sandbox.path("history").join(store::statement_path("2026-11")));
    io::copy(&mut io::repeat(b' ').take(1 << 30), &mut file.unwrap()).unwrap();
    assert_eq!(sandbox.json("statement 2026-11 --store history"), closed);
}

#[test]
#[ignore = "it writes gigabytes, which takes minutes in a debug build"]
fn the_largest_limits_hold_too() {
    let series = |number| Some(format!("DCGM_FI_DEV_GPU_UTIL{{gpu=\"{number}\"}} 1\n").into());
    Input("", &series).given_to(FILE, 2).assert_error(1, &["2 million series"]);
    let sample = |number: u64| Some(format!("DCGM_FI_DEV_GPU_UTIL {} {}\n", number % 2, 1_700_000_000 + number).into());
    // The cap counts what the allocator has reserved, which for one series that doubles is twice what it uses.
    Input("", &sample).given_to(FILE, 6).assert_error(1, &["50 million samples"]);
    let long = |number| Some(format!("DCGM_FI_DEV_GPU_UTIL{{gpu=\"{number}{}\"}} 1\n", "x".repeat(500_000)).into());
    Input("", &long).given_to(FILE, 2).assert_error(1, &["labels is larger than 512 MiB"]);
    let item = format!("\"{}\",", "x".repeat(1 << 20));
    Input(r#"{"items":["#, &endless(&item)).given_to(FILE, 2).assert_error(1, &["larger than 1 GiB"]);
    let stray =
        |number| Some(format!("2020-01-01,2030-01-01,i-{number},Usage,p4d.24xlarge Instance Hour,1000\n").into());
    Input(BILL_HEADER, &stray).given_to(BILL, 2).assert_error(2, &["1 million commitments and GPU machines"]);
    Input("", &endless(" "))
        .given_to("compare --demo --baseline /dev/stdin", 4)
        .assert_error(2, &["larger than 1 GiB"]);
}
