//! The first page of the help, which lists the commands by job.

use clap::{Command, CommandFactory};

use super::Cli;

const JOBS: [(&str, &[&str]); 5] = [
    ("See where the money goes", &["audit", "cost", "inspect", "compare", "ask"]),
    ("Cut the bill", &["plan", "estimate", "queues", "guard", "checkpoints"]),
    ("Bill teams, and look ahead", &["statement", "forecast", "commit", "prices"]),
    ("Keep it running", &["collect", "serve", "digest", "mcp"]),
    ("Get help", &["doctor", "explain", "completions"]),
];

/// The whole command line.
pub fn command() -> Command {
    let root = Cli::command();
    let heading = *root.get_styles().get_header();
    let line = |name: &&str| {
        let about =
            root.find_subcommand(name).and_then(Command::get_about).map(ToString::to_string).unwrap_or_default();
        format!("  {name:12} {about}\n")
    };
    let job = |(title, names): (&str, &[&str])| {
        format!("{heading}{title}:{heading:#}\n{}\n", names.iter().map(line).collect::<String>())
    };
    let jobs = JOBS.map(job).concat();
    root.help_template(format!("{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{jobs}{heading}Options:{heading:#}\n{{options}}{{after-help}}"))
}
