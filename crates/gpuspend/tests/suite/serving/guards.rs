//! Who may ask, and how much.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::two_days;
use crate::support::served::Served;
use crate::support::{Outcome, Sandbox, assert_has};

const TOKEN: &str = "0123456789abcdef";

#[test]
fn beyond_loopback_it_needs_a_token_that_is_hard_to_guess() {
    let sandbox = Sandbox::new();
    sandbox.run("serve --demo --listen 0.0.0.0:0").assert_error(2, &["GPUSPEND_AUTH_TOKEN", "--behind-proxy"]);
    for weak in ["", "hunter2"] {
        Outcome::of(Served::command(&sandbox, "--demo").env("GPUSPEND_AUTH_TOKEN", weak)).assert_error(2, &["16"]);
    }
    assert_has(&sandbox.run("serve --help").success(), &["[default: 127.0.0.1:"]);
}

#[test]
fn without_the_token_no_figure_is_shown() {
    let sandbox = two_days("");
    let mut command = Served::command(&sandbox, "--store history");
    let served = Served::start(&sandbox, command.env("GPUSPEND_AUTH_TOKEN", TOKEN));
    let status = |path: &str, header: &str, value: &str| {
        served.request(path).header(header, value).send().unwrap().status().as_u16()
    };
    for path in ["", "report.html", "metrics", "api/v1/audit", "api/v1/status", "api/v1/manifests"] {
        assert_eq!(served.get(path).0, 401, "{path}");
        assert_eq!(status(path, "authorization", "Bearer 0123456789abcdeF"), 401, "{path}");
        assert_eq!(status(path, "cookie", &format!("gpuspend={TOKEN}")), 401, "{path}");
        assert!(status(path, "authorization", &format!("Bearer {TOKEN}")) < 300, "{path}");
    }
    assert_eq!(["healthz", "readyz"].map(|path| served.get(path).0), [200, 200]);
}

#[test]
fn it_answers_to_its_own_names_and_only_reads() {
    let sandbox = two_days("");
    let served = Served::ready(&sandbox, "--store history --allow-host gpus.example");
    let status = |name, value| served.request("api/v1/audit").header(name, value).send().unwrap().status().as_u16();
    let hosts = ["localhost:1", "GPUs.example", "[::1]:8080", "evil.example", "localhost.evil.example"];
    assert_eq!(hosts.map(|host| status("host", host)), [200, 200, 200, 421, 421]);
    assert_eq!(status("sec-fetch-site", "cross-site"), 403);
    assert_eq!(served.client.delete(format!("{}/api/v1/audit", served.url)).send().unwrap().status(), 405);
    for path in ["", "api/v1/audit", "nothing"] {
        let response = served.request(path).send().unwrap();
        assert_has(response.headers()["content-security-policy"].to_str().unwrap(), &["default-src 'none'"]);
    }
}

#[test]
fn a_request_is_limited_in_size_and_time() {
    let sandbox = two_days("");
    let served = Served::ready(&sandbox, "--store history");
    let exchange = |request: String| {
        let (mut stream, mut reply) = (TcpStream::connect(&served.url["http://".len()..]).unwrap(), Vec::new());
        // The server may close before it has read all.
        let _ = stream.write_all(request.as_bytes());
        let _ = stream.read_to_end(&mut reply);
        String::from_utf8_lossy(&reply).split(' ').nth(1).unwrap_or_default().to_owned()
    };
    let (head, much) = ("HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n", "a".repeat(70_000));
    assert_eq!(exchange(format!("GET /?{} {head}\r\n", &much[..9000])), "414");
    assert_eq!(exchange(format!("GET / {head}Cookie: {}\r\n\r\n", much.repeat(2))), "431");
    assert_eq!(exchange(format!("GET / {head}Cookie: {much}\r\n\r\n")), "431");
    assert_eq!(exchange(format!("POST / {head}Content-Length: 70000\r\n\r\n{much}")), "413");
    assert_eq!(exchange("\u{1}\u{2} nonsense\r\n\r\n".to_owned()), "400");
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(exchange(format!("POST / {head}Content-Length: 9\r\n\r\n")), "408"));
        scope.spawn(|| assert_ne!(exchange(format!("GET / {head}")), "200"));
        assert_eq!(served.get("healthz").0, 200);
    });
}

#[test]
fn half_sent_requests_make_room_for_whole_ones() {
    let sandbox = two_days("");
    let served = Served::ready(&sandbox, "--store history");
    let half_sent = |start: &str| {
        let mut stream = TcpStream::connect(&served.url["http://".len()..]).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    };
    for start in
        ["GET / HTTP/1.1\r\nHost: localhost\r\n", "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"]
    {
        let held: Vec<TcpStream> = (0..300).map(|_| half_sent(start)).collect();
        let mut reply = String::new();
        half_sent("GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
            .read_to_string(&mut reply)
            .unwrap();
        assert_has(&reply, &["200 OK"]);
        // Had the answer waited for the first ones to time out, this one would have timed out with them.
        held[200].set_nonblocking(true).unwrap();
        assert_eq!(held[200].peek(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    }
}
