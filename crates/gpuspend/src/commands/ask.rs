//! `ask`: by the parser, and where that is not enough, by a language model if there is one.

use std::env;
use std::time::Duration;

use app::{App, Environment, Error, Result, Session};
use questions::{Cause, Refusal};
use report::Detail;
use report::documents::Asked;
use request::Request;
use services::Chat;
use tools::LanguageModel;
use tracing::info;

use crate::cli::{AskArgs, ModelFlags};
use crate::output::Destination;

const KEY_VARIABLE: &str = "GPUSPEND_MODEL_KEY";
/// Each request of a read has a limit of its own.
const READ_WAIT: Duration = Duration::from_secs(86_400);

pub(super) fn run(
    environment: Environment,
    args: &AskArgs,
    request: &Request,
    destination: &Destination,
) -> Result<()> {
    if !args.scope.gates.is_empty() {
        return Err(Error::usage("ask takes no gate. Add it to the command that ask prints"));
    }
    let (question, given) = (args.question.join(" "), args.scope.selection());
    questions::check(&question).map_err(|refusal| with_examples(&refusal, &question, false))?;
    let (language_model, app) = (language_model(&args.model)?, App::on_demand(environment, given.window.clone())?);
    let session = &mut Session::new(READ_WAIT);
    let asked = match &language_model {
        Some(language_model) => language_model.ask(&app, session, &question, &given),
        None => app.execute(request, session).and_then(|document| Asked::try_from(document).map_err(Error::failed)),
    };
    let asked = asked.map_err(|error| match error {
        Error::Unclear(refusal) => with_examples(&refusal, &question, language_model.is_some()),
        other => other,
    })?;
    asked.notes.iter().for_each(|note| info!("{note}"));
    if destination.is_csv() {
        info!("{}", asked.told.line);
    }
    destination.warn_of_gaps(&asked.header);
    destination.write(&asked, Detail::Brief)
}

fn language_model(flags: &ModelFlags) -> Result<Option<LanguageModel>> {
    let Some(url) = flags.model_url.as_ref().filter(|url| !url.is_empty() && !flags.no_model) else { return Ok(None) };
    let name =
        flags.model.clone().ok_or_else(|| Error::usage("also name the model, with --model or $GPUSPEND_MODEL"))?;
    let chat = Chat::at(url, env::var(KEY_VARIABLE).ok()).map_err(Error::usage)?;
    Ok(Some(LanguageModel { chat, name, is_shown: flags.show_sent }))
}

fn with_examples(refusal: &Refusal, question: &str, has_model: bool) -> Error {
    let declined =
        if has_model && refusal.cause == Cause::Unclear { " The model chose no request either." } else { "" };
    Error::Usage(format!(
        "{refusal}{declined}\n{}:\n  {}",
        refusal.heading(),
        refusal.suggestions(question).join("\n  ")
    ))
}
