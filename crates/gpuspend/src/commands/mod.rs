//! Runs one command: settings, request, document, output.

mod ask;
mod documents;
mod long_running;

use std::path::Path;

use app::{App, Environment, Error, PriceFile, Result};
use settings::Settings;

use crate::cli::{Cli, Command, CompareArgs, EstimateArgs, PriceChange, PricesArgs};
use crate::console::Progress;
use crate::output::{self, Destination};
use crate::requests::request_of;
use crate::{completions, signals};

const DEFAULT_SETTINGS: &str = "gpuspend.toml";

pub(crate) fn run(Cli { command, shared }: Cli) -> Result<()> {
    signals::listen_if_first_process().map_err(Error::failed)?;
    if let Command::Completions { shell } = command {
        return output::print(&completions::script(shell));
    }
    let settings_path = shared.config.as_deref().or(Some(Path::new(DEFAULT_SETTINGS)).filter(|path| path.exists()));
    let (settings, sources) = match command.scope() {
        Some(scope) => {
            (app::read_fleet_settings(settings_path, scope.source.demo)?, scope.sources(shared.config.as_deref())?)
        }
        None => (app::read_settings(settings_path)?, Default::default()),
    };
    let named: Vec<_> = match &command {
        Command::Compare(CompareArgs { baseline, .. }) => baseline.iter().collect(),
        Command::Estimate(EstimateArgs { manifests, base, .. }) => manifests.iter().chain(base).collect(),
        _ => Vec::new(),
    };
    let inputs = sources.files.iter().chain(&sources.bills).chain(named).map(AsRef::as_ref).chain(settings_path);
    let destination = &Destination::new(shared.output, shared.save.as_deref(), inputs)?;
    if destination.is_for_statements() && !matches!(command, Command::Statement(_)) {
        return Err(Error::usage("FOCUS and Parquet are formats of `gpuspend statement`"));
    }
    let request = request_of(&command, &sources)?;
    let environment = Environment { progress: Progress::start, ..Environment::new(settings, sources) };

    match (&command, request) {
        (Command::Ask(args), Some(request)) => ask::run(environment, args, &request, destination),
        (_, Some(request)) => documents::run(&App::new(environment), &command, &request, destination),
        (Command::Serve(_) | Command::Mcp(_), _) if shared.output.is_some() || shared.save.is_some() => {
            Err(Error::usage("a server prints no result, and takes neither -o nor --save"))
        }
        (Command::Serve(args), _) => long_running::serve(environment, args),
        (Command::Mcp(scope), _) => long_running::mcp(environment, scope),
        (Command::Collect(args), _) => long_running::collect(&App::new(environment), args, destination),
        (Command::Guard(args), _) => long_running::guard(&App::new(environment), args, destination),
        (Command::Prices(PricesArgs { change: Some(change), .. }), _) => {
            change_prices(change, &environment.settings, settings_path)
        }
        (_, None) => Err(Error::failed("this command has no request")),
    }
}

fn change_prices(change: &PriceChange, settings: &Settings, settings_path: Option<&Path>) -> Result<()> {
    let file = PriceFile::find(settings, settings_path)
        .ok_or_else(|| Error::usage("there is no home folder to keep prices in. Set catalog_file in the settings"))?;
    match change {
        PriceChange::Update { provider, region, mirror } => file.update(provider, region, mirror.as_deref(), settings),
        PriceChange::Import { list } => file.import(list),
    }
}
