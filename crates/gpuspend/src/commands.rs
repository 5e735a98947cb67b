//! Runs one command: settings, source, answer, output.

use std::path::Path;

use anyhow::{Result, bail};
use clap::CommandFactory;
use jiff::Timestamp;
use ledger::{Filter, Grouping, Key};
use model::{History, Time, counted, listed};
use report::{Detail, Document, Format};
use rules::{RULES, Rule};
use settings::{Medium, Retention, Settings, nearest};
use sources::{Bucket, BucketOptions, Disk, TreeError};

use crate::answers::{self, CatalogQuery, Question, Stock, Unfound, Wanted};
use crate::cli::{CheckpointsArgs, Cli, Command, CostArgs, PlanArgs, PricesArgs, Scope};
use crate::load::{self, Loaded};
use crate::output::{self, Destination};
use crate::own_folder::OwnFolder;
use crate::targets::{self, Configured};
use crate::{BadUsage, checkpoint_lists, console};

const DEFAULT_SETTINGS: &str = "gpuspend.toml";
/// Every workload is utilized less than this, so none of its signals is left unread.
const EVERY_SIGNAL: f64 = 1.0;

pub(crate) fn run(Cli { command, shared }: Cli) -> Result<()> {
    if let Command::Completions { shell } = command {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "gpuspend", &mut script);
        return output::print(&String::from_utf8_lossy(&script));
    }
    let settings_path = shared.config.as_deref().or(Some(Path::new(DEFAULT_SETTINGS)).filter(|path| path.exists()));
    let settings = settings_path.map(read_settings).transpose()?.unwrap_or_default();
    let scope = match &command {
        Command::Audit { scope, .. }
        | Command::Inspect { scope, .. }
        | Command::Cost(CostArgs { scope, .. })
        | Command::Plan(PlanArgs { scope, .. })
        | Command::Doctor(scope)
        | Command::Prices(PricesArgs { scope, .. }) => Some(scope),
        Command::Checkpoints(_) | Command::Explain { .. } | Command::Completions { .. } => None,
    };
    let files = scope.map_or(&[][..], |scope| &scope.source.files);
    let settings = if scope.is_some_and(|scope| scope.source.demo) {
        settings.or(Settings::parse(synth::DEMO_SETTINGS)?)
    } else {
        settings
    };
    let destination =
        Destination::new(shared.output, shared.save.as_deref(), files.iter().map(AsRef::as_ref).chain(settings_path))?;
    let detail = |all| if all { Detail::Full } else { Detail::Brief };
    let session = Session { settings: &settings, named_file: shared.config.as_deref(), now: Timestamp::now().into() };

    match command {
        Command::Audit { all, scope } => {
            session.ask(&scope, |question| destination.write(&answers::audit(question), detail(all)))
        }
        Command::Cost(CostArgs { by, sort, limit, utilization_below, share_unallocated, scope }) => {
            let grouping =
                Grouping { keys: by, sort, limit: limit.map(Into::into), utilization_below, share_unallocated };
            session.ask(&scope, |question| {
                let cost = answers::cost(question, &grouping);
                destination.warn_of_gaps(&cost.header);
                destination.write(&cost, Detail::Full)
            })
        }
        Command::Inspect { subject, all, scope } => inspect(&session, &subject, &scope, &destination, detail(all)),
        Command::Checkpoints(args) => checkpoints(&session, &args, &destination, detail(args.all)),
        Command::Plan(args) => plan(&session, &args, &destination, detail(args.all)),
        Command::Prices(PricesArgs { all, nodes, scope, .. })
            if nodes || scope.source.is_given() || scope.kubectl.server.is_some() =>
        {
            session.ask(&scope, |question| {
                let prices = answers::node_prices(question);
                destination.warn_of_gaps(&prices.header);
                destination.write(&prices, detail(all))
            })
        }
        Command::Prices(PricesArgs { provider, region, gpu_model, instance_type, scope, .. }) => {
            if !scope.filter().conditions().is_empty() || !scope.window().is_default() {
                return Err(BadUsage::error(
                    "windows and filters are for your own nodes, and need --nodes or a source. Narrow the list prices with --provider, --region, --gpu-model or --instance-type",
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
        Command::Doctor(scope) => {
            let Loaded { history, failure, attempts, .. } = session.load(&scope, EVERY_SIGNAL)?;
            let filter = scope.filter();
            destination
                .write(&answers::doctor(&session.question(&scope, &history, &filter), &attempts), Detail::Full)?;
            failure.map_or(Ok(()), |failure| bail!(failure))
        }
        Command::Completions { .. } => Ok(()),
        Command::Explain { rule, all } => {
            let rules = rule.as_deref().map_or(Ok(&RULES[..]), |name| named_rule(name).map(std::slice::from_ref))?;
            destination.write(&answers::explain(rules, &settings), detail(all))
        }
    }
}

fn plan(
    session: &Session,
    PlanArgs { only, write, scope, .. }: &PlanArgs,
    destination: &Destination,
    detail: Detail,
) -> Result<()> {
    if scope.filter().keys().any(|key| key.is_of_time()) {
        return Err(BadUsage::error(
            "a plan replays a whole window. Choose the time with --window, or --from and --to",
        ));
    }
    let folder = write.as_deref().map(|path| OwnFolder::new(path, "plan")).transpose()?;
    session.ask(scope, |question| {
        answers::with_plan(question, only, |document, made| {
            if let Some((folder, path)) = folder.zip(write.as_ref()) {
                let mut files = manifests::files(made, question.history, question.settings);
                files.push(manifests::File {
                    path: "PLAN.md".to_owned(),
                    text: document.render(Format::Markdown, Detail::Full)?,
                });
                let dropped = folder.write(files)?;
                if !dropped.is_empty() {
                    console::warn(&format!(
                        "removed the steps of the plan that was there ({}), but for files that you changed.",
                        listed(dropped)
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

fn inspect(session: &Session, wanted: &Wanted, scope: &Scope, destination: &Destination, detail: Detail) -> Result<()> {
    if scope.filter().keys().any(|key| !matches!(key, Key::Cluster | Key::Namespace)) {
        return Err(BadUsage::error("inspect shows the whole of one thing. Only -n and --cluster help to choose it"));
    }
    session.ask_with(scope, EVERY_SIGNAL, |question| match answers::inspect(question, wanted) {
        Ok(inspection) => {
            destination.warn_of_gaps(&inspection.header);
            destination.write(&inspection, detail)
        }
        Err(Unfound::Ambiguous(message)) => Err(BadUsage::error(message)),
        Err(Unfound::Missing(message)) => bail!(message),
    })
}

fn checkpoints(
    Session { settings, now, .. }: &Session,
    args: &CheckpointsArgs,
    destination: &Destination,
    detail: Detail,
) -> Result<()> {
    let folder = args.write.as_deref().map(|path| OwnFolder::new(path, "checkpoints")).transpose()?;
    let retention = &Retention {
        keep_last: args.keep_last.unwrap_or(settings.checkpoints.keep_last),
        ..settings.checkpoints.clone()
    };
    let options = BucketOptions { endpoint: args.endpoint.as_deref(), region: args.aws_region.as_deref() };
    let opened = args.place.to_str().filter(|place| place.contains("://")).map(|url| Bucket::open(url, &options));
    let mut bucket = opened
        .transpose()
        .map_err(|error| if let TreeError::Address(cause) = error { BadUsage::error(cause) } else { error.into() })?;
    let (medium, (survey, unreadable)) = match &mut bucket {
        Some(bucket) => (Medium::Bucket, load::survey(bucket, retention, *now)?),
        None => (Medium::Volume, load::survey(&mut Disk::open(&args.place)?, retention, *now)?),
    };
    let document = answers::checkpoints(
        &Stock { survey: &survey, medium, retention, unreadable: &unreadable },
        settings,
        args.all,
    );
    if let Some((folder, path)) = folder.zip(args.write.as_ref()) {
        folder.write(checkpoint_lists::files(
            &survey,
            bucket.as_mut(),
            &document.render(Format::Markdown, Detail::Full)?,
        ))?;
        console::note(&format!("wrote the lists to {}. Nothing was deleted or applied.", path.display()));
    }
    destination.warn_of_gaps(&document.header);
    destination.write(&document, detail)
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

/// What every command that reads a history has.
struct Session<'a> {
    settings: &'a Settings,
    /// The settings' file, if the user named it.
    named_file: Option<&'a Path>,
    now: Time,
}

impl<'a> Session<'a> {
    /// Loads the history of `scope`, and hands the question about it to `answer`.
    fn ask(&self, scope: &Scope, answer: impl FnOnce(&Question) -> Result<()>) -> Result<()> {
        let (on_another_model, on_a_shared_card) =
            (self.settings.rules.wrong_gpu_type.utilization_below.0, self.settings.fit.load_at_most.0 / 2.0);
        self.ask_with(scope, on_another_model.max(on_a_shared_card), answer)
    }

    fn ask_with(&self, scope: &Scope, light_below: f64, answer: impl FnOnce(&Question) -> Result<()>) -> Result<()> {
        let Loaded { history, failure, notes, .. } = self.load(scope, light_below)?;
        if let Some(failure) = failure {
            bail!(failure);
        }
        notes.iter().for_each(|note| console::note(note));
        if !history.is_complete() {
            console::warn(
                "part of the data could not be read, so this answer is incomplete. Its gaps say what is missing.",
            );
        }
        let filter = scope.filter();
        let question = self.question(scope, &history, &filter);
        let unmatched = answers::unmatched_prices(&question);
        if !unmatched.is_empty() {
            console::note(&format!(
                "no node matches [[price]] number {}. `gpuspend prices --nodes` shows where each price came from.",
                listed(unmatched)
            ));
        }
        let result = answer(&question);
        // The process is about to end, and freeing a large history takes a while.
        std::mem::forget(history);
        result
    }

    fn load(&self, scope: &Scope, light_below: f64) -> Result<Loaded> {
        let source =
            targets::source(scope, &Configured { clusters: &self.settings.clusters, named_file: self.named_file })?;
        let (zone, vocabulary, progress) =
            (self.settings.zone(), &load::vocabulary(self.settings), &console::Progress::new());
        load::history(
            &source,
            &load::Request { window: scope.window(), zone, now: self.now, light_below, vocabulary, progress },
        )
    }

    fn question(&self, scope: &Scope, history: &'a History, filter: &'a Filter) -> Question<'a> {
        Question { history, settings: self.settings, filter, is_synthetic: scope.source.demo, now: self.now }
    }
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
