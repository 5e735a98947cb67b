//! The routes for programs, and the answers that the pages share with them.

use std::io::{Cursor, Write};
use std::sync::Arc;
use std::time::Duration;

use clap::Subcommand;
use ledger::Filter;
use model::{Time, WindowError, WindowRequest};
use report::Metrics;
use report::dashboard::Freshness;
use report::documents::{Comparison, Inspection, Plan};
use report::html::Link;
use serde_json::json;
use sources::locked;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::Server;
use super::edition::Edition;
use super::library::State;
use super::reply::{Content, Refusal};
use crate::answers::{self, Question, Unfound, Wanted, WhatIf};
use crate::cli::{Query, View};
use crate::commands::{self, compare, statement};
use crate::load::sentence;

/// For a window to be read. It is less than a request may take.
const PATIENCE: Duration = Duration::from_secs(25);
const MOST_PAYERS: usize = 100;

/// One request, with the editions that it needs.
pub(super) struct Asking<'a> {
    pub server: &'a Server,
    pub here: &'a Link,
    pub patience: Duration,
    pub freshness: &'a mut Freshness,
}

pub(super) fn answer(server: &Server, name: &str, here: &Link, freshness: &mut Freshness) -> Result<Content, Refusal> {
    if !Query::has_subcommand(name) {
        return Err(Refusal::NotFound("There is no such route. /api/v1/openapi.json lists them.".to_owned()));
    }
    let mut asking = Asking { server, here, patience: PATIENCE, freshness };
    match Query::of(name, &here.parameters)? {
        Query::Audit(view) => asking.with(&view, |edition, question| Content::json(&*edition.audit(question.filter))),
        Query::Cost { options, view } => {
            asking.with(&view, |_, question| Content::json(&answers::cost(question, &options.grouping())))
        }
        Query::Profile(view) => asking.with(&view, |_, question| Content::json(&answers::profile(question))),
        Query::Cards(view) => asking.with(&view, |_, question| Content::json(&answers::cards(question))),
        Query::Plan { options, view } => {
            asking.with(&view, |_, question| planned(question, &options.what_if(), |plan, _| Content::json(&plan)))
        }
        Query::Manifests { options, view } => asking.with(&view, |_, question| {
            planned(question, &options.what_if(), |plan, made| archive(question, &plan, made))
        }),
        Query::Inspect { subject, view } => {
            asking.with(&view, |_, question| Content::json(&inspected(question, &subject)?))
        }
        Query::Compare { against, view } => asking.compared(&view, against.as_deref(), |own| Content::json(&own)),
        Query::Doctor(view) => {
            asking.with(&view, |edition, question| Content::json(&answers::doctor(question, &edition.attempts)))
        }
        Query::Statement { month, filters } => asking.with(&View::default(), |_, _| {
            let _turn = locked(&server.source);
            let (session, filter) = (server.session(), filters.filter());
            statement::check_filter(&filter).map_err(|error| Refusal::of(&error, "where"))?;
            let statement =
                statement::current(&session, server.scope, &month).map_err(|error| Refusal::of(&error, "month"))?;
            Content::json(&answers::of_teams(statement, &filter))
        }),
        Query::Explain { rule } => {
            let rules = commands::rules_named(rule.as_deref()).map_err(|error| Refusal::of(&error, "rule"))?;
            Content::json(&answers::explain(rules, server.session.settings))
        }
    }
}

impl Asking<'_> {
    /// What `make` gives for the window and the filter of `view`.
    pub fn with(
        &mut self,
        view: &View,
        make: impl FnOnce(&Edition, &Question) -> Result<Content, Refusal>,
    ) -> Result<Content, Refusal> {
        let (edition, filter) = (self.edition(view.window())?, view.filter());
        edition.remembered(self.here.to_string(), || {
            self.server.workers.run(|| make(&edition, &edition.question(&filter)))
        })
    }

    pub fn compared(
        &mut self,
        view: &View,
        against: Option<&str>,
        finish: impl FnOnce(Comparison) -> Result<Content, Refusal>,
    ) -> Result<Content, Refusal> {
        let is_demo = self.server.scope.source.demo;
        let (later, filter) = (self.edition(compare::later_window(view.window(), is_demo))?, view.filter());
        let span = compare::earlier(&self.server.session(), against, later.history().window)
            .map_err(|error| Refusal::of(&error, "against"))?;
        let (earlier, _) =
            self.server.library.edition(&span.into(), self.patience).map_err(|refusal| match refusal {
                Refusal::Parameter(own) => {
                    Refusal::parameter("against", format!("can't compare with {span}: {}", own.problem))
                }
                Refusal::Source(cause) => Refusal::Source(format!("can't compare with {span}: {cause}")),
                other => other,
            })?;
        let make = || {
            let before =
                answers::baseline(&earlier.question(&filter)).map_err(|error| Refusal::Source(error.to_string()))?;
            finish(
                answers::compare(&later.question(&filter), &before)
                    .map_err(|cause| Refusal::parameter("against", cause))?,
            )
        };
        later.remembered(format!("{} {}", self.here, earlier.read_at.0), || self.server.workers.run(make))
    }

    fn edition(&mut self, window: WindowRequest) -> Result<Arc<Edition>, Refusal> {
        let (library, session) = (&self.server.library, self.server.session());
        let window = if window.is_default() { library.main.clone() } else { window };
        self.freshness.window.clone_from(&window.window);
        window.resolve(session.now, session.settings.zone()).map_err(|error| {
            let is_to = matches!(&error, WindowError::NotATime(text) if window.to.as_ref() == Some(text));
            Refusal::parameter(
                if window.window.is_some() {
                    "window"
                } else if is_to || window.from.is_none() {
                    "to"
                } else {
                    "from"
                },
                error,
            )
        })?;
        let (edition, trouble) = library.edition(&window, self.patience)?;
        self.freshness.age = Some(edition.age().as_secs());
        self.freshness.trouble = trouble.map(|own| sentence(&own.told().2));
        Ok(edition)
    }
}

pub(super) fn planned(
    question: &Question,
    what_if: &WhatIf,
    finish: impl FnOnce(Plan, &plan::Plan) -> Result<Content, Refusal>,
) -> Result<Content, Refusal> {
    answers::check_plan_filter(question.filter).map_err(|problem| Refusal::parameter("where", problem))?;
    answers::with_plan(question, what_if, |document, made| {
        what_if.check(&document).map_err(|problem| Refusal::parameter("without", problem))?;
        finish(document, made)
    })
}

pub(super) fn inspected(question: &Question, wanted: &Wanted) -> Result<Inspection, Refusal> {
    answers::check_inspect_filter(question.filter).map_err(|problem| Refusal::parameter("where", problem))?;
    answers::inspect(question, wanted).map_err(|unfound| match unfound {
        Unfound::Missing(message) => Refusal::NotFound(message),
        Unfound::Ambiguous(message) => Refusal::parameter("subject", message),
    })
}

fn archive(question: &Question, document: &Plan, made: &plan::Plan) -> Result<Content, Refusal> {
    let zipped = || -> anyhow::Result<Vec<u8>> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for file in commands::plan_files(question, document, made)? {
            zip.start_file(format!("gpuspend-plan/{}", file.path), SimpleFileOptions::default())?;
            zip.write_all(file.text.as_bytes())?;
        }
        Ok(zip.finish()?.into_inner())
    };
    Ok(Content::Download(
        "application/zip",
        zipped().map_err(|error| Refusal::Source(error.to_string()))?.into(),
        "gpuspend-plan.zip",
    ))
}

pub(super) fn status(server: &Server) -> Result<Content, Refusal> {
    let State { edition, trouble, reads, failures } = server.library.main_state();
    Content::json(&json!({
        "version": env!("CARGO_PKG_VERSION"),
        "ready": edition.is_some(),
        "read_at": edition.as_ref().map(|own| own.read_at.to_string()),
        "data_end": edition.as_deref().map(|own| data_end(own).to_string()),
        "trouble": trouble.map(|own| own.told().2),
        "refreshes": reads,
        "failures": failures,
    }))
}

pub(super) fn metrics(server: &Server) -> Result<Content, Refusal> {
    let (State { edition, reads, failures, .. }, mut metrics) = (server.library.main_state(), Metrics::default());
    let seconds = |of: fn(&Edition) -> Time| edition.as_deref().map(|own| (of(own).0 / 1000) as f64);
    let labels = vec![("version", env!("CARGO_PKG_VERSION")), ("currency", &*server.session.settings.currency.0)];
    metrics.family("info", "The version, and the currency of all money.", [(labels, 1.0)]);
    metrics.single("ready", "1 once the window has been read.", Some(edition.is_some().into()));
    metrics.single("refreshes_total", "The times that the window was read.", Some(reads as f64));
    metrics.single("refresh_failures_total", "Those in which something failed.", Some(failures as f64));
    metrics.single("refresh_timestamp_seconds", "When the present figures were read.", seconds(|own| own.read_at));
    metrics.single("data_timestamp_seconds", "When their data ends.", seconds(data_end));
    metrics.single(
        "window_seconds",
        "The length of their window.",
        edition.as_ref().map(|own| own.history().window.length().hours() * 3600.0),
    );
    if let Some(edition) = &edition {
        let all = Filter::default();
        metrics.add(&edition.audit(&all), &answers::payers_by_cluster(&edition.question(&all), MOST_PAYERS));
    }
    Ok(Content::Body("text/plain; version=0.0.4; charset=utf-8", metrics.0.into()))
}

fn data_end(edition: &Edition) -> Time {
    let history = edition.history();
    history.nodes.iter().map(|node| history.window_of(&node.cluster).end).max().unwrap_or(history.window.end)
}
