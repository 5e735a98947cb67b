//! `ask`: by the parser, and where that is not enough, by a model if there is one.

use std::time::Duration;

use anyhow::Result;
use questions::Cause;
use report::Detail;
use sources::Chat;

use super::session::Session;
use crate::cli::{AskArgs, ModelFlags};
use crate::desk::asking::{self, Given, Step};
use crate::desk::{Desk, Refusal, Visit};
use crate::output::Destination;
use crate::tools::model::Model;
use crate::{BadUsage, console};

const KEY_VARIABLE: &str = "GPUSPEND_MODEL_KEY";
/// Each request of a read has a limit of its own.
const PATIENCE: Duration = Duration::from_secs(86_400);

pub(super) fn run(
    session: &Session,
    AskArgs { question, model, scope }: AskArgs,
    destination: &Destination,
) -> Result<()> {
    if !scope.gates.is_empty() {
        return Err(BadUsage::error("ask takes no gate. Add it to the command that ask prints"));
    }
    let question = question.join(" ");
    questions::check(&question).map_err(|own| refused(Refusal::Unclear(own), &question, false))?;
    let (model, desk) = (model_of(&model)?, Desk::on_demand(session, scope)?);
    let (mut visit, given) = (Visit::new(desk, PATIENCE), Given { view: &desk.scope.view, window_wins: true });
    let parsed = asking::ask(&mut visit, &question, &given);
    let is_for_model = match &parsed {
        Ok(step) => step.is_open,
        Err(refusal) => matches!(refusal, Refusal::Unclear(own) if own.cause == Cause::Unclear),
    };
    let model = model.filter(|_| is_for_model);
    let mut steps: Vec<Step> =
        model.as_ref().map(|own| own.choose(&mut visit, &question, &given)).transpose()?.unwrap_or_default();
    let last = match steps.pop() {
        Some(mut last) => {
            last.notes.push("A language model chose the requests. Check that they are what you meant.".to_owned());
            last
        }
        None => parsed.map_err(|refusal| refused(refusal, &question, model.is_some()))?,
    };
    let asked = last.into_document(&question, steps.into_iter().map(|own| own.told).collect());
    asked.notes.iter().for_each(|note| console::note(note));
    if destination.is_csv() {
        console::note(&asked.told.line);
    }
    destination.warn_of_gaps(&asked.header);
    destination.write(&asked, Detail::Brief)
}

fn model_of(flags: &ModelFlags) -> Result<Option<Model<'_>>> {
    let Some(url) = flags.model_url.as_ref().filter(|own| !own.is_empty() && !flags.no_model) else { return Ok(None) };
    let name = flags
        .model
        .as_deref()
        .ok_or_else(|| BadUsage::error("also name the model, with --model or $GPUSPEND_MODEL"))?;
    let chat = Chat::at(url, std::env::var(KEY_VARIABLE).ok()).map_err(BadUsage::error)?;
    Ok(Some(Model { chat, name, is_shown: flags.show_sent }))
}

fn refused(refusal: Refusal, question: &str, has_model_declined: bool) -> anyhow::Error {
    match refusal {
        Refusal::Unclear(own) => {
            let declined = if has_model_declined { " The model chose no request either." } else { "" };
            BadUsage::error(format!(
                "{own}{declined}\nThese can be asked:\n  {}",
                questions::Refusal::near(question).join("\n  ")
            ))
        }
        Refusal::Parameter(own) => BadUsage::error(own.problem),
        other => anyhow::Error::msg(other.told().2),
    }
}
