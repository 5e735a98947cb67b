//! A language model chooses requests. Its own words are never shown, so no figure can be its own.

use app::{Answered, App, Error, Result, Session};
use jiff::Timestamp;
use questions::Cause;
use report::documents::Asked;
use request::Selection;
use serde_json::{Value, json};
use services::Chat;
use tracing::info;

use crate::tools::{INSTRUCTIONS, Object, TOOLS, call, input_schema};

const MOST_CALLS: usize = 8;
const MOST_FAULTS: usize = 3;
const MOST_TOKENS: usize = 1024;
const TASK: &str = "Choose the tool calls that answer the user's question, with every filter and window that it names. The user \
    sees the results themselves and none of your words, so make the call that answers it last, and then stop. If no tool \
    can answer it, or it asks for a change, call none.";

/// A model with an OpenAI-compatible API.
pub struct LanguageModel {
    /// Where it answers.
    pub chat: Chat,
    /// Its name there.
    pub name: String,
    /// Whether all that is sent goes to standard error too.
    pub is_shown: bool,
}

impl LanguageModel {
    /// Answers `question` by the parser, and where that is not enough, by the requests that the model chooses. An
    /// unclear question is one for which the model chose no request either.
    pub fn ask(&self, app: &App, session: &mut Session, question: &str, given: &Selection) -> Result<Asked> {
        questions::check(question).map_err(Error::Unclear)?;
        let parsed = app.answer_question(question, given, true, session);
        let is_for_model = match &parsed {
            Ok(answered) => answered.is_open,
            Err(error) => matches!(error, Error::Unclear(refusal) if refusal.cause == Cause::Unclear),
        };
        let mut chosen = if is_for_model { self.choose(app, session, question, given)? } else { Vec::new() };
        let Some(mut last) = chosen.pop() else { return Ok(parsed?.into_document(question, Vec::new())) };
        last.notes.push("A language model chose the requests. Check that they are what you meant.".to_owned());
        Ok(last.into_document(question, chosen.into_iter().map(|answered| answered.told).collect()))
    }

    /// The requests that it made for `question`, in order. There is none if it declined.
    fn choose(&self, app: &App, session: &mut Session, question: &str, given: &Selection) -> Result<Vec<Answered>> {
        let today = Timestamp::now().to_zoned(app.settings().zone().clone()).date();
        let system = json!({ "role": "system", "content": format!("{INSTRUCTIONS} {TASK} Today is {today}.") });
        let mut messages = vec![system, json!({ "role": "user", "content": question })];
        let (mut answers, mut faults, mut made) = (Vec::<Answered>::new(), Vec::new(), 0);
        loop {
            let (calls, is_cut_off) = self.calls_after(&messages)?;
            if calls.is_empty() {
                // To stop at a fault would pass off an earlier step as the answer.
                if let Some(fault) = faults.last() {
                    return Err(Error::Failed(format!("the model gave up after a call that failed: {fault}")));
                } else if is_cut_off {
                    return Err(Error::failed("the model ran out of tokens before it chose a request"));
                }
                return Ok(answers);
            }
            let calls: Vec<Value> = (made..).zip(&calls).map(|(number, call)| normal(call, number)).collect();
            made += calls.len();
            if made > MOST_CALLS {
                return Err(Error::Failed(format!(
                    "the model made more than {MOST_CALLS} calls without coming to an end"
                )));
            }
            messages.push(json!({ "role": "assistant", "content": "", "tool_calls": calls }));
            let earlier_faults = faults.len();
            for call in &calls {
                let content = match run(app, session, &call["function"], given) {
                    Ok((answered, result)) => {
                        answers.retain(|other| other.told.command != answered.told.command);
                        answers.push(answered);
                        result.to_string()
                    }
                    Err(fault) => {
                        faults.push(format!("{}: {fault}", call["function"]["name"].as_str().unwrap_or_default()));
                        json!({ "error": fault }).to_string()
                    }
                };
                messages.push(json!({ "role": "tool", "tool_call_id": call["id"], "content": content }));
            }
            if faults.len() == earlier_faults {
                faults.clear();
            } else if faults.len() >= MOST_FAULTS {
                let (count, last) = (faults.len(), &faults[faults.len() - 1]);
                return Err(Error::Failed(format!(
                    "the model made {count} calls in a row that failed. The last was {last}"
                )));
            }
        }
    }

    /// Some servers say `stop` in spite of calls, so the reason for the end counts only without any.
    fn calls_after(&self, messages: &[Value]) -> Result<(Vec<Value>, bool)> {
        let tool = |(name, description)| json!({ "type": "function", "function": { "name": name, "description": description, "parameters": input_schema(name) } });
        let tools: Vec<Value> = TOOLS.into_iter().filter(|(name, _)| *name != "manifests").map(tool).collect();
        let request =
            json!({ "model": self.name, "messages": messages, "tools": tools, "max_completion_tokens": MOST_TOKENS });
        if self.is_shown {
            info!("sending to {}: {request}", self.chat.origin());
        }
        let reply = self
            .chat
            .complete(&request)
            .map_err(|cause| Error::Failed(format!("the model could not be asked: {cause}")))?;
        let choice = &reply["choices"][0];
        let calls = match &choice["message"]["tool_calls"] {
            Value::Array(calls) => calls.clone(),
            Value::Null if choice["message"].is_object() => Vec::new(),
            _ => return Err(Error::Failed(format!("{} did not answer with a chat completion", self.chat.origin()))),
        };
        Ok((calls, choice["finish_reason"] == "length"))
    }
}

/// Some servers leave out the ID, or give the arguments as an object.
fn normal(call: &Value, number: usize) -> Value {
    let (id, arguments) = (call["id"].as_str().filter(|id| !id.is_empty()), &call["function"]["arguments"]);
    let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
    let function = json!({ "name": call["function"]["name"].as_str().unwrap_or_default(), "arguments": arguments });
    json!({ "id": id.map_or(format!("call_{number}"), str::to_owned), "type": "function", "function": function })
}

fn run(app: &App, session: &mut Session, function: &Value, given: &Selection) -> Result<(Answered, Value), String> {
    let (name, text) =
        (function["name"].as_str().unwrap_or_default(), function["arguments"].as_str().unwrap_or_default());
    let arguments: Option<Object> = if text.trim().is_empty() { Ok(None) } else { serde_json::from_str(text) }
        .map_err(|error| format!("its arguments are no JSON object: {error}"))?;
    let (answered, result) =
        call(app, session, if name == "manifests" { "" } else { name }, arguments.unwrap_or_default(), given)?;
    // A name that it made up must not end as a cost of nothing.
    let no_match = answered.document.header().gaps.iter().find(|gap| gap.code == model::GapCode::NoMatch.as_str());
    match no_match.map(|gap| &gap.message).or(answered.unknown_names.first()) {
        Some(fault) => Err(format!("{fault} The tool `cost` shows which names exist.")),
        None => Ok((answered, result)),
    }
}
