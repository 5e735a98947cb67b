//! The command line: flags in, a `Request` out; a `Document` in, bytes out.
//!
//! The library exists for this package's tests. The public interface is the command.

mod cli;
mod commands;
mod completions;
mod console;
mod output;
mod output_folder;
mod requests;
mod signals;

use std::process::ExitCode;

use app::Error;
use clap::FromArgMatches;

pub use self::cli::command;

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let cli = cli::Cli::from_arg_matches(&command().get_matches()).unwrap_or_else(|error| error.exit());
    console::start_logging(cli.shared.verbose);
    let Err(error) = commands::run(cli) else { return ExitCode::SUCCESS };
    let (status, message) = match error {
        Error::GateTripped(_) => (3, error.to_string()),
        Error::Usage(_) | Error::Unclear(_) => (2, error.to_string()),
        // The message names the flag where that helps.
        Error::Parameter(bad) => (2, bad.problem),
        Error::NotFound(_) | Error::Forbidden | Error::Loading | Error::Busy | Error::Failed(_) => {
            (1, error.to_string())
        }
    };
    tracing::error!("{message}");
    ExitCode::from(status)
}
