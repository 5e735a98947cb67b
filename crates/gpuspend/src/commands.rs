//! Runs one command: settings, source, answer, output.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use ledger::Grouping;
use model::{Time, listed};
use report::Detail;
use rules::{RULES, Rule};
use settings::{Settings, nearest};

use crate::answers::{self, CatalogQuery, Question};
use crate::cli::{Cli, Command, CostArgs, PricesArgs, Scope};
use crate::load::{self, Loaded, Source};
use crate::output::Destination;
use crate::{BadUsage, console};

const DEFAULT_SETTINGS: &str = "gpuspend.toml";

pub(crate) fn run(Cli { command, shared }: Cli) -> Result<()> {
    let settings_path = shared.config.as_deref().or(Some(Path::new(DEFAULT_SETTINGS)).filter(|path| path.exists()));
    let settings = settings_path.map(read_settings).transpose()?.unwrap_or_default();
    let files = match &command {
        Command::Audit { scope, .. }
        | Command::Cost(CostArgs { scope, .. })
        | Command::Prices(PricesArgs { scope, .. }) => scope.source.files.as_slice(),
        Command::Explain { .. } => &[],
    };
    let destination =
        Destination::new(shared.output, shared.save.as_deref(), files.iter().map(AsRef::as_ref).chain(settings_path))?;
    let detail = |all| if all { Detail::Full } else { Detail::Brief };
    let now = Time::from(Timestamp::now());

    match command {
        Command::Audit { all, scope } => {
            ask(&scope, &settings, now, |question| destination.write(&answers::audit(question), detail(all)))
        }
        Command::Cost(CostArgs { by, sort, limit, utilization_below, share_unallocated, scope }) => {
            let grouping =
                Grouping { keys: by, sort, limit: limit.map(Into::into), utilization_below, share_unallocated };
            ask(&scope, &settings, now, |question| {
                let cost = answers::cost(question, &grouping);
                destination.warn_of_gaps(&cost.header);
                destination.write(&cost, Detail::Full)
            })
        }
        Command::Prices(PricesArgs { all, scope, .. }) if scope.source.is_given() => {
            ask(&scope, &settings, now, |question| {
                let prices = answers::node_prices(question);
                destination.warn_of_gaps(&prices.header);
                destination.write(&prices, detail(all))
            })
        }
        Command::Prices(PricesArgs { provider, region, gpu_model, instance_type, scope, .. }) => {
            if !scope.filter().conditions().is_empty() || !scope.window().is_default() {
                return Err(BadUsage::error(
                    "windows and filters are for your own nodes, and need a source. Narrow the list prices with --provider, --region, --gpu-model or --instance-type",
                ));
            }
            let query = CatalogQuery {
                provider,
                region: region.map(Into::into),
                gpu_model,
                instance_type: instance_type.map(Into::into),
            };
            destination.write(&answers::catalog(&query, &settings), Detail::Full)
        }
        Command::Explain { rule, all } => {
            let rules = rule.as_deref().map_or(Ok(&RULES[..]), |name| named_rule(name).map(std::slice::from_ref))?;
            destination.write(&answers::explain(rules, &settings), detail(all))
        }
    }
}

fn read_settings(path: &Path) -> Result<Settings> {
    let text = sources::read_text(path).map_err(BadUsage::error)?;
    let settings = Settings::parse(&text).map_err(|error| BadUsage::error(format!("{}: {error}", path.display())))?;
    let idle = settings.without_effect();
    if !idle.is_empty() {
        console::warn(&format!("these settings have no effect: {}", idle.join("; ")));
    }
    Ok(settings)
}

/// Loads the history of `scope`, and hands the question about it to `answer`.
fn ask(scope: &Scope, settings: &Settings, now: Time, answer: impl FnOnce(&Question) -> Result<()>) -> Result<()> {
    let source = match (&scope.source.prometheus, &scope.source.files) {
        (Some(url), _) => {
            Source::Store { address: url.parse().map_err(BadUsage::error)?, allow_remote_read: !scope.no_remote_read }
        }
        (None, files) if !files.is_empty() => Source::Files(files.clone()),
        (None, _) if scope.source.demo => Source::Demo,
        (None, _) => {
            return Err(BadUsage::error("no source was given. Add --prometheus URL or --file PATH, or try --demo"));
        }
    };
    let Loaded { history, notes } = load::history(&source, &scope.window(), settings, now, &console::Progress::new())?;
    notes.iter().for_each(|note| console::note(note));
    if !history.is_complete() {
        console::warn(
            "part of the data could not be read, so this answer is incomplete. Its gaps say what is missing.",
        );
    }
    let filter = scope.filter();
    let question = Question { history: &history, settings, filter: &filter, is_synthetic: scope.source.demo, now };
    let unmatched = answers::unmatched_prices(&question);
    if !unmatched.is_empty() {
        console::note(&format!(
            "no node matches [[price]] number {}. `gpuspend prices` with this source shows where each price came from.",
            listed(unmatched)
        ));
    }
    let result = answer(&question);
    // The process is about to end, and freeing a large history takes a while.
    std::mem::forget(history);
    result
}

fn named_rule(name: &str) -> Result<&'static Rule> {
    let names = || RULES.iter().map(|rule| rule.name.as_str());
    RULES.iter().find(|rule| rule.name.as_str().eq_ignore_ascii_case(&name.trim().replace('_', "-"))).ok_or_else(|| {
        let hint = nearest(name, names()).map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default();
        BadUsage::error(format!(
            "`{name}` is not a rule.{hint} The rules are {}",
            names().collect::<Vec<_>>().join(", ")
        ))
    })
}
