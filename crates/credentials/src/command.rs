//! Credentials that another program prints.

use std::io::ErrorKind;
use std::process::{Command, Stdio};

/// What a shell command prints.
pub fn shell_output(line: &str) -> Result<String, String> {
    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("/bin/sh", "-c") };
    output(Command::new(shell).args([flag, line]), "the token command")?.ok_or_else(|| format!("there is no {shell}"))
}

/// What `command` prints, or None if it is not installed. Of a failure only the status is told: the rest may be secret.
pub(crate) fn output(command: &mut Command, name: &str) -> Result<Option<String>, String> {
    match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(Some(String::from_utf8_lossy(&output.stdout).into_owned())),
        Ok(output) => Err(format!("{name} failed ({}); run it yourself to see why", output.status)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("{name} can't be run: {error}")),
    }
}
