//! The commands that print one document, and then judge their gates.

use std::mem::ManuallyDrop;
use std::time::Duration;

use app::{App, Error, Result, Session};
use model::{counted, listed};
use report::Detail;
use report::documents::{Audit, Document, Files, Profile, Rules};
use request::Request;
use tracing::info;

use crate::cli::{CheckpointsArgs, Command, CommitArgs, CompareArgs, PlanArgs, PricesArgs};
use crate::output::Destination;
use crate::output_folder::OutputFolder;

pub(super) fn run(app: &App, command: &Command, request: &Request, destination: &Destination) -> Result<()> {
    let gates = command.scope().map_or(&[][..], |scope| &scope.gates);
    app.validate_gates(gates, request)?;
    let folder = match command {
        Command::Plan(PlanArgs { write: Some(path), .. }) => Some(OutputFolder::new(path, "plan")?),
        Command::Checkpoints(CheckpointsArgs { write: Some(path), .. }) => {
            Some(OutputFolder::new(path, "checkpoints")?)
        }
        _ => None,
    };
    // The process is about to end, and freeing a large history takes a while.
    let session = &mut *ManuallyDrop::new(Session::new(Duration::ZERO));
    if let Command::Digest { send: true, scope } = command {
        app.send_digest(&scope.selection(), session, |digest| {
            destination.warn_of_gaps(&digest.header);
            destination.write(digest, Detail::Full)
        })?;
    } else {
        match write_files(app.execute(request, session)?, folder)? {
            Document::Audit(audit) if destination.is_html() => {
                destination.write_text(&audit_with_charts(app, &audit, request, session)?)?
            }
            document => destination.write_document(&document, detail(command, request))?,
        }
    }
    match session.failure() {
        Some(failure) => Err(Error::failed(failure)),
        None => app.judge_gates(gates, request, session),
    }
}

/// Writes the files of `--write`, and returns the document that is left to print.
fn write_files(document: Document, folder: Option<OutputFolder>) -> Result<Document> {
    match (document, folder) {
        (Document::Files(Files { files, plan, .. }), Some(folder)) => {
            let set_aside = folder.write(files)?;
            if !set_aside.is_empty() {
                let places = listed(set_aside);
                info!("moved the last plan's steps that differ to {places}. If you applied one, its undo is there.");
            }
            info!("wrote {} to {}. Nothing was applied.", counted(plan.steps.len(), "step"), folder.path.display());
            Ok(Document::Plan(plan))
        }
        (Document::Checkpoints(mut checkpoints), Some(folder)) => {
            folder.write(std::mem::take(&mut checkpoints.lists))?;
            info!("wrote the lists to {}. Nothing was deleted or applied.", folder.path.display());
            Ok(Document::Checkpoints(checkpoints))
        }
        (document, _) => Ok(document),
    }
}

fn audit_with_charts(app: &App, audit: &Audit, request: &Request, session: &mut Session) -> Result<String> {
    let profile = app.execute(&Request::Profile(request.selection().cloned().unwrap_or_default()), session)?;
    let rules = Rules::try_from(app.execute(&Request::Explain(None), session)?).map_err(Error::failed)?.rules;
    Ok(report::html::audit(audit, &Profile::try_from(profile).map_err(Error::failed)?, &rules, &session.freshness))
}

fn detail(command: &Command, request: &Request) -> Detail {
    match command {
        _ if matches!(request, Request::ListPrices(_)) => Detail::Full,
        Command::Audit { all: false, .. }
        | Command::Inspect { all: false, .. }
        | Command::Explain { all: false, .. }
        | Command::Plan(PlanArgs { all: false, .. })
        | Command::Commit(CommitArgs { all: false, .. })
        | Command::Compare(CompareArgs { all: false, .. })
        | Command::Prices(PricesArgs { all: false, .. })
        | Command::Checkpoints(CheckpointsArgs { all: false, .. }) => Detail::Brief,
        _ => Detail::Full,
    }
}
