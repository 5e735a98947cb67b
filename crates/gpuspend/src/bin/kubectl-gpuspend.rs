//! Makes `kubectl gpuspend` work, by running the `gpuspend` beside it or on PATH.

use std::io::Write;
use std::process::{Command, ExitCode};
use std::{env, io};

fn main() -> ExitCode {
    let name = format!("gpuspend{}", env::consts::EXE_SUFFIX);
    let beside = env::current_exe().ok().map(|path| path.with_file_name(&name)).filter(|path| path.exists());
    run(Command::new(beside.unwrap_or(name.into())).args(env::args_os().skip(1))).unwrap_or_else(|error| {
        let _ = writeln!(
            io::stderr(),
            "error: can't run gpuspend, which must be beside kubectl-gpuspend or on PATH: {error}"
        );
        ExitCode::FAILURE
    })
}

/// Takes its place, so that signals reach it.
#[cfg(unix)]
fn run(command: &mut Command) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn run(command: &mut Command) -> io::Result<ExitCode> {
    command.status().map(|status| ExitCode::from(status.code().unwrap_or(1) as u8))
}
