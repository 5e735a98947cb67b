//! `completions`: the script for a shell.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;
use ledger::Key;
use plan::Action;
use rules::RULES;

use crate::cli::Cli;

pub(crate) fn script(shell: Shell) -> String {
    let (mut root, mut script) =
        (Cli::command().mut_subcommands(|command: Command| command.mut_args(with_choices)), vec![]);
    clap_complete::generate(shell, &mut root, "gpuspend", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// These flags take other spellings too, so their own parsers list no choices.
fn with_choices(flag: Arg) -> Arg {
    let choices: Vec<&str> = match flag.get_id().as_str() {
        "rule" | "rules" => RULES.iter().map(|rule| rule.name.as_str()).collect(),
        "only" => Action::ALL.map(Action::as_str).into(),
        "by" => Key::names().into(),
        _ => return flag,
    };
    flag.value_parser(PossibleValuesParser::new(choices))
}
