//! Ctrl-C, and a reader that goes away.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Output, Stdio};
use std::{fs, io};

use crate::support::Sandbox;

const SIGINT: i32 = 2;

/// A shell starts its background jobs deaf to Ctrl-C, and the tests may be one.
fn start(sandbox: &Sandbox, line: &str) -> Child {
    let mut command = sandbox.through(&["env", "--default-signal=INT"], line);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn interrupted(mut child: Child) -> Output {
    let _open = child.stdin.take();
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    child.wait_with_output().unwrap()
}

#[test]
fn ctrl_c_during_a_read_prints_nothing_and_leaves_the_old_file() {
    for line in ["audit --save old.json", "plan --write changes", "doctor"] {
        let (silent, sandbox) = (TcpListener::bind("127.0.0.1:0").unwrap(), Sandbox::new());
        sandbox.write("old.json", "old");
        let child = start(&sandbox, &format!("{line} --prometheus http://{}", silent.local_addr().unwrap()));
        let _request = silent.accept().unwrap();
        let output = interrupted(child);
        assert_eq!(
            (output.status.signal(), &*output.stdout, &*output.stderr),
            (Some(SIGINT), &b""[..], &b""[..]),
            "{line}"
        );
        assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1, "{line}");
        assert_eq!(fs::read_to_string(sandbox.path("old.json")).unwrap(), "old");
    }
}

#[test]
fn ctrl_c_ends_the_server_without_an_error() {
    let sandbox = Sandbox::new();
    let mut child = start(&sandbox, "serve --demo --listen 127.0.0.1:0");
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let url = log.find_map(|line| Some(line.split_once("serving on ")?.1.to_owned())).unwrap();
    assert!(crate::support::prometheus::client().get(format!("{url}/healthz")).send().unwrap().status().is_success());
    assert_eq!(interrupted(child).status.code(), Some(0));
    assert!(log.all(|line| !line.contains("error") && !line.contains("panic")));
}

#[test]
fn the_first_process_of_a_container_can_be_stopped() {
    let (silent, sandbox) = (TcpListener::bind("127.0.0.1:0").unwrap(), Sandbox::new());
    let line = format!("collect --watch --store history --prometheus http://{}", silent.local_addr().unwrap());
    let container = ["unshare", "--map-root-user", "--pid", "--kill-child"];
    let mut outer = sandbox.through(&container, &line).stderr(Stdio::null()).spawn().unwrap();
    let _request = silent.accept().unwrap();
    let is_its_child = |entry: &fs::DirEntry| {
        fs::read_to_string(entry.path().join("status"))
            .is_ok_and(|text| text.contains(&format!("PPid:\t{}\n", outer.id())))
    };
    let first = fs::read_dir("/proc").unwrap().flatten().find(is_its_child).unwrap().file_name();
    assert!(Command::new("sh").args(["-c", &format!("kill -TERM {}", first.display())]).status().unwrap().success());
    assert_eq!(outer.wait().unwrap().code(), Some(143));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let lines = ["audit --demo", "cost --demo -o csv", "statement 2026-11 --demo -o parquet", "prices -o json"];
    for line in lines.into_iter().chain(["explain --all", "completions bash", "--help"]) {
        let (sandbox, (reader, writer)) = (Sandbox::new(), io::pipe().unwrap());
        drop(reader);
        let status = sandbox.command(line).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{line}");
    }
}
