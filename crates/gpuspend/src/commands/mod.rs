//! Runs one command: settings, source, answer, output.

mod ask;
mod checkpoint_lists;
mod checkpoints;
pub(crate) mod collect;
pub(crate) mod compare;
mod completions;
mod digest;
mod prices;
pub(crate) mod session;
pub(crate) mod statement;

use std::path::Path;

use anyhow::{Result, bail};
use jiff::Timestamp;
use model::{counted, listed};
use report::{Detail, Document, Format};
use rules::{RULES, Rule};
use settings::{Settings, nearest};

use self::session::{Books, EVERY_SIGNAL, Session};
use crate::answers::{self, Question, Unfound, Wanted};
use crate::cli::{
    AskArgs, Cli, CollectArgs, Command, CompareArgs, CostArgs, GuardArgs, PlanArgs, PricesArgs, Scope, ServeArgs,
    StatementArgs,
};
use crate::desk::Desk;
use crate::gates::Gate;
use crate::load::Loaded;
use crate::output::{self, Destination};
use crate::own_folder::OwnFolder;
use crate::{BadUsage, console, guarding, serve, signals, tools};

const DEFAULT_SETTINGS: &str = "gpuspend.toml";

pub(crate) fn run(Cli { command, shared }: Cli) -> Result<()> {
    signals::listen_if_first_process()?;
    if let Command::Completions { shell } = command {
        return output::print(&completions::script(shell));
    }
    let settings_path = shared.config.as_deref().or(Some(Path::new(DEFAULT_SETTINGS)).filter(|path| path.exists()));
    let settings = settings_path.map(read_settings).transpose()?.unwrap_or_default();
    let scope = match &command {
        Command::Audit { scope, .. }
        | Command::Inspect { scope, .. }
        | Command::Cost(CostArgs { scope, .. })
        | Command::Plan(PlanArgs { scope, .. })
        | Command::Compare(CompareArgs { scope, .. })
        | Command::Statement(StatementArgs { scope, .. })
        | Command::Collect(CollectArgs { scope, .. })
        | Command::Serve(ServeArgs { scope, .. })
        | Command::Digest { scope, .. }
        | Command::Ask(AskArgs { scope, .. })
        | Command::Guard(GuardArgs { scope, .. })
        | Command::Mcp(scope)
        | Command::Doctor(scope)
        | Command::Prices(PricesArgs { scope, .. }) => Some(scope),
        Command::Checkpoints(_) | Command::Explain { .. } | Command::Completions { .. } => None,
    };
    let (now, catalog_file) = (Timestamp::now(), prices::catalog_file(&settings, settings_path));
    let today = now.strftime("%F").to_string();
    let settings = match catalog_file
        .as_deref()
        .filter(|_| scope.is_some())
        .map(|file| prices::saved(file, &today))
        .transpose()?
    {
        Some(newer) if !newer.is_empty() => settings.with_list_prices(newer),
        _ => settings,
    };
    let settings = if scope.is_some_and(|scope| scope.source.demo) {
        settings.or(Settings::parse(synth::DEMO_SETTINGS)?)
    } else {
        settings
    };
    let baseline = if let Command::Compare(args) = &command { args.baseline.as_ref() } else { None };
    let inputs = scope.into_iter().flat_map(|scope| scope.source.files.iter().chain(&scope.bills)).chain(baseline);
    let destination =
        Destination::new(shared.output, shared.save.as_deref(), inputs.map(AsRef::as_ref).chain(settings_path))?;
    if destination.is_for_statements() && !matches!(command, Command::Statement(_)) {
        return Err(BadUsage::error("FOCUS and Parquet are formats of `gpuspend statement`"));
    } else if scope.is_some_and(|scope| scope.gates.contains(&Gate::Budget)) && settings.budgets.is_empty() {
        return Err(BadUsage::error("--fail-on budget needs a [[budget]] in the settings"));
    }
    let detail = |all| if all { Detail::Full } else { Detail::Brief };
    let session = Session { settings: &settings, named_file: shared.config.as_deref(), now: now.into() };

    match command {
        Command::Audit { scope, options, .. } if destination.is_html() => session.ask(&scope, |question| {
            let rules = answers::explain(&RULES, &settings).rules;
            let audit = answers::of_rules(answers::audit(question), &options.rules);
            destination.write_text(&report::html::audit(&audit, &answers::profile(question), &rules))
        }),
        Command::Audit { all, options, scope } => session.ask(&scope, |question| {
            destination.write(&answers::of_rules(answers::audit(question), &options.rules), detail(all))
        }),
        Command::Ask(args) => ask::run(&session, args, &destination),
        Command::Cost(CostArgs { options, scope }) => session.ask(&scope, |question| {
            let cost = answers::cost(question, &options.grouping());
            destination.warn_of_gaps(&cost.header);
            destination.write(&cost, Detail::Full)
        }),
        Command::Inspect { subject, all, scope } => inspect(&session, &subject, &scope, &destination, detail(all)),
        Command::Checkpoints(args) => checkpoints::run(&session, &args, &destination, detail(args.all)),
        Command::Plan(args) => plan(&session, &args, &destination, detail(args.all)),
        Command::Compare(args) => compare::run(&session, &args, &destination, detail(args.all)),
        Command::Statement(args) => statement::run(&session, &args, &destination),
        Command::Collect(args) => collect::run(&session, &args, &destination),
        Command::Prices(PricesArgs { change: Some(change), .. }) => {
            prices::change(&change, catalog_file.as_deref(), &settings, &today)
        }
        Command::Prices(args @ PricesArgs { all, .. }) => prices::show(&session, args, &destination, detail(all)),
        Command::Doctor(scope) => doctor(&session, &scope, &destination),
        Command::Serve(_) | Command::Mcp(_) if shared.output.is_some() || shared.save.is_some() => {
            Err(BadUsage::error("a server prints no result, and takes neither -o nor --save"))
        }
        Command::Serve(args) => serve::run(&session, args),
        Command::Mcp(scope) if scope.source.files.iter().any(|own| own.as_os_str() == "-") => {
            Err(BadUsage::error("standard input is the protocol's. Name a file"))
        }
        Command::Mcp(scope) => {
            scope.check_is_whole("mcp")?;
            tools::mcp::over_stdio(Desk::on_demand(&session, scope)?)
        }
        Command::Digest { send, scope } => digest::run(&session, &scope, send, &destination),
        Command::Guard(args) => guarding::run(&session, &args, &destination),
        Command::Completions { .. } => Ok(()),
        Command::Explain { rule, all } => {
            destination.write(&answers::explain(rules_named(rule.as_deref())?, &settings), detail(all))
        }
    }
}

fn plan(
    session: &Session,
    PlanArgs { options, write, scope, .. }: &PlanArgs,
    destination: &Destination,
    detail: Detail,
) -> Result<()> {
    answers::check_plan_filter(&scope.filter()).map_err(BadUsage::error)?;
    let what_if = options.what_if();
    let folder = write.as_deref().map(|path| OwnFolder::new(path, "plan")).transpose()?;
    session.ask_with(scope, scope.window(), session.light_below(), &what_if, |question| {
        answers::with_plan(question, &what_if, |document, made| {
            what_if.check(&document).map_err(BadUsage::error)?;
            if let Some((folder, path)) = folder.zip(write.as_ref()) {
                let set_aside = folder.write(plan_files(question, &document, made)?)?;
                if !set_aside.is_empty() {
                    console::note(&format!(
                        "moved the last plan's steps that differ to {}. If you applied one, its undo is there.",
                        listed(set_aside)
                    ));
                }
                console::note(&format!(
                    "wrote {} to {}. Nothing was applied.",
                    counted(made.steps.len(), "step"),
                    path.display()
                ));
            }
            destination.warn_of_gaps(&document.header);
            destination.write(&document, detail)
        })
    })
}

/// The manifests of each step, and the plan in words.
pub(crate) fn plan_files(
    question: &Question,
    document: &report::documents::Plan,
    made: &plan::Plan,
) -> Result<Vec<manifests::File>> {
    let words = manifests::File { path: "PLAN.md".to_owned(), text: document.render(Format::Markdown, Detail::Full)? };
    Ok(manifests::files(made, question.history, question.settings).into_iter().chain([words]).collect())
}

fn inspect(session: &Session, wanted: &Wanted, scope: &Scope, destination: &Destination, detail: Detail) -> Result<()> {
    answers::check_inspect_filter(&scope.filter()).map_err(BadUsage::error)?;
    session.ask_with(scope, scope.window(), EVERY_SIGNAL, &Default::default(), |question| {
        match answers::inspect(question, wanted) {
            Ok(inspection) => {
                destination.warn_of_gaps(&inspection.header);
                destination.write(&inspection, detail)
            }
            Err(Unfound::Ambiguous(message)) => Err(BadUsage::error(message)),
            Err(Unfound::Missing(message)) => bail!(message),
        }
    })
}

/// It answers even where no GPU was found.
fn doctor(session: &Session, scope: &Scope, destination: &Destination) -> Result<()> {
    let (source, filter) = (session.source(scope)?, scope.filter());
    let Loaded { history, failure, attempts, .. } = session.load(&source, scope.window(), EVERY_SIGNAL)?;
    let books = Books { bill: session.bill(scope, &history)?, history, is_synthetic: source.is_synthetic() };
    let question = session.question(&books, &filter);
    destination.write(&answers::doctor(&question, &attempts), Detail::Full)?;
    failure.map_or_else(|| session::judge(&scope.gates, &question, &Default::default()), |failure| bail!(failure))
}

fn read_settings(path: &Path) -> Result<Settings> {
    let text = sources::read_text(path).map_err(BadUsage::error)?;
    let settings = Settings::parse(&text).map_err(|error| BadUsage::error(format!("{}: {error}", path.display())))?;
    if settings.has_idle_rate() {
        console::warn("usd_rate has no effect, since the currency is USD.");
    }
    Ok(settings)
}

/// That rule, or with no name all.
pub(crate) fn rules_named(name: Option<&str>) -> Result<&'static [Rule]> {
    name.map_or(Ok(&RULES[..]), |name| named_rule(name).map(std::slice::from_ref))
}

pub(crate) fn named_rule(name: &str) -> Result<&'static Rule> {
    let names = || RULES.iter().map(|rule| rule.name.as_str());
    RULES.iter().find(|rule| rule.name.as_str().eq_ignore_ascii_case(&name.trim().replace('_', "-"))).ok_or_else(|| {
        let hint = nearest(name, names()).map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default();
        BadUsage::error(format!(
            "`{name}` is not a rule.{hint} The rules are {}",
            names().collect::<Vec<_>>().join(", ")
        ))
    })
}
