//! The routes for programs.

use std::io::{Cursor, Write};
use std::time::Duration;

use clap::Subcommand;
use ledger::Filter;
use model::Time;
use report::Metrics;
use report::documents::{Answer, File};
use report::html::Link;
use serde_json::json;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::answers;
use crate::cli::Query;
use crate::desk::asking::{self, Given};
use crate::desk::{Content, Desk, Edition, Refusal, State, Visit};

/// For a window to be read. It is less than a request may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(25);
const MOST_PAYERS: usize = 100;

pub(super) fn answer(visit: &mut Visit, name: &str, here: &Link) -> Result<Content, Refusal> {
    if !Query::has_subcommand(name) {
        return Err(Refusal::NotFound("There is no such route. /api/v1/openapi.json lists them.".to_owned()));
    }
    match Query::of(name, &here.parameters)? {
        Query::Ask { question, view } => {
            let step = asking::ask(visit, &question, &Given { view: &view, window_wins: true })?;
            Content::json(&step.into_document(&question, Vec::new()))
        }
        query => visit.remembered(&here.to_string(), &query, |answer, _| match answer {
            Answer::Files(own) => {
                let bytes = archive(&own.files).map_err(|error| Refusal::Source(error.to_string()))?;
                Ok(Content::Download("application/zip", bytes.into(), "gpuspend-plan.zip"))
            }
            document => Content::json(&document),
        }),
    }
}

fn archive(files: &[File]) -> anyhow::Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for file in files {
        zip.start_file(
            format!("gpuspend-plan/{}", file.path),
            SimpleFileOptions::default().unix_permissions(if manifests::is_executable(&file.text) {
                0o755
            } else {
                0o644
            }),
        )?;
        zip.write_all(file.text.as_bytes())?;
    }
    Ok(zip.finish()?.into_inner())
}

pub(super) fn status(desk: &Desk) -> Result<Content, Refusal> {
    let State { edition, trouble, reads, failures } = desk.library.main_state();
    Content::json(&json!({
        "version": env!("CARGO_PKG_VERSION"),
        "ready": edition.is_some(),
        "read_at": edition.as_ref().map(|own| own.read_at.to_string()),
        "data_end": edition.as_deref().map(|own| own.history().data_end().to_string()),
        "trouble": trouble.map(|own| own.told().2),
        "refreshes": reads,
        "failures": failures,
    }))
}

pub(super) fn metrics(desk: &Desk) -> Result<Content, Refusal> {
    let (State { edition, reads, failures, trouble }, mut metrics) = (desk.library.main_state(), Metrics::default());
    let seconds = |of: fn(&Edition) -> Time| edition.as_deref().map(|own| (of(own).0 / 1000) as f64);
    let labels = vec![("version", env!("CARGO_PKG_VERSION")), ("currency", &*desk.session().settings.currency.0)];
    metrics.family("info", "The version, and the currency of all money.", [(labels, 1.0)]);
    metrics.single("ready", "1 once the window has been read.", Some(edition.is_some().into()));
    metrics.single("refreshes_total", "The times that the window was read.", Some(reads as f64));
    metrics.single("refresh_failures_total", "Those in which something failed.", Some(failures as f64));
    metrics.single("refresh_timestamp_seconds", "When the present figures were read.", seconds(|own| own.read_at));
    metrics.single("data_timestamp_seconds", "When their data ends.", seconds(|own| own.history().data_end()));
    metrics.single(
        "window_seconds",
        "The length of their window.",
        edition.as_ref().map(|own| own.history().window.length().hours() * 3600.0),
    );
    if let Some(edition) = &edition {
        let (all, is_complete) = (Filter::default(), edition.history().is_complete() && trouble.is_none());
        metrics.single(
            "complete",
            "0 if a source failed, so that figures may be old or too small.",
            Some(is_complete.into()),
        );
        metrics.add(&edition.audit(&all), &answers::payers_by_cluster(&edition.question(&all), MOST_PAYERS));
    }
    Ok(Content::Body("text/plain; version=0.0.4; charset=utf-8", metrics.0.into()))
}
