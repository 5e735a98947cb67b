//! A language model chooses requests. Its own words are never shown, so no figure can be its own.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use sources::Chat;

use super::{INSTRUCTIONS, Object, TOOLS, call, input_schema};
use crate::console;
use crate::desk::Visit;
use crate::desk::asking::{Given, Step};

const MOST_CALLS: usize = 8;
const MOST_FAULTS: usize = 3;
const MOST_TOKENS: usize = 1024;
const TASK: &str = "Choose the tool calls that answer the user's question, with every filter and window that it names. The user \
    sees the results themselves and none of your words, so make the call that answers it last, and then stop. If no tool \
    can answer it, or it asks for a change, call none.";

pub(crate) struct Model<'a> {
    pub chat: Chat,
    pub name: &'a str,
    /// Whether all that is sent goes to standard error too.
    pub is_shown: bool,
}

impl Model<'_> {
    /// The requests that it made for `question`, in order. There is none if it declined.
    pub fn choose(&self, visit: &mut Visit, question: &str, given: &Given) -> Result<Vec<Step>> {
        let session = visit.desk.session();
        let today = session.now.timestamp().to_zoned(session.settings.zone().clone()).date();
        let system = json!({ "role": "system", "content": format!("{INSTRUCTIONS} {TASK} Today is {today}.") });
        let mut messages = vec![system, json!({ "role": "user", "content": question })];
        let (mut steps, mut faults, mut made) = (Vec::<Step>::new(), Vec::new(), 0);
        loop {
            let (calls, is_cut_off) = self.calls_after(&messages)?;
            if calls.is_empty() {
                // To stop at a fault would pass off an earlier step as the answer.
                if let Some(fault) = faults.last() {
                    bail!("the model gave up after a call that failed: {fault}");
                } else if is_cut_off {
                    bail!("the model ran out of tokens before it chose a request");
                }
                return Ok(steps);
            }
            let calls: Vec<Value> = (made..).zip(&calls).map(|(number, own)| normal(own, number)).collect();
            made += calls.len();
            if made > MOST_CALLS {
                bail!("the model made more than {MOST_CALLS} calls without coming to an end");
            }
            messages.push(json!({ "role": "assistant", "content": "", "tool_calls": calls }));
            let earlier_faults = faults.len();
            for own in &calls {
                let content = match run(visit, &own["function"], given) {
                    Ok((step, result)) => {
                        steps.retain(|own| own.told.command != step.told.command);
                        steps.push(step);
                        result.to_string()
                    }
                    Err(fault) => {
                        faults.push(format!("{}: {fault}", own["function"]["name"].as_str().unwrap_or_default()));
                        json!({ "error": fault }).to_string()
                    }
                };
                messages.push(json!({ "role": "tool", "tool_call_id": own["id"], "content": content }));
            }
            if faults.len() == earlier_faults {
                faults.clear();
            } else if faults.len() >= MOST_FAULTS {
                bail!(
                    "the model made {} calls in a row that failed. The last was {}",
                    faults.len(),
                    faults[faults.len() - 1]
                );
            }
        }
    }

    /// Some servers say `stop` in spite of calls, so the reason for the end counts only without any.
    fn calls_after(&self, messages: &[Value]) -> Result<(Vec<Value>, bool)> {
        let tool = |(name, description)| json!({ "type": "function", "function": { "name": name, "description": description, "parameters": input_schema(name) } });
        let tools: Vec<Value> = TOOLS.into_iter().filter(|own| own.0 != "manifests").map(tool).collect();
        let request =
            json!({ "model": self.name, "messages": messages, "tools": tools, "max_completion_tokens": MOST_TOKENS });
        if self.is_shown {
            console::note(&format!("sending to {}: {request}", self.chat.origin()));
        }
        let reply = self.chat.complete(&request).map_err(anyhow::Error::msg).context("the model could not be asked")?;
        let choice = &reply["choices"][0];
        let calls = match &choice["message"]["tool_calls"] {
            Value::Array(calls) => calls.clone(),
            Value::Null if choice["message"].is_object() => Vec::new(),
            _ => bail!("{} did not answer with a chat completion", self.chat.origin()),
        };
        Ok((calls, choice["finish_reason"] == "length"))
    }
}

/// Some servers leave out the ID, or give the arguments as an object.
fn normal(call: &Value, number: usize) -> Value {
    let (id, arguments) = (call["id"].as_str().filter(|own| !own.is_empty()), &call["function"]["arguments"]);
    let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
    let function = json!({ "name": call["function"]["name"].as_str().unwrap_or_default(), "arguments": arguments });
    json!({ "id": id.map_or(format!("call_{number}"), str::to_owned), "type": "function", "function": function })
}

fn run(visit: &mut Visit, function: &Value, given: &Given) -> Result<(Step, Value), String> {
    let (name, text) =
        (function["name"].as_str().unwrap_or_default(), function["arguments"].as_str().unwrap_or_default());
    let arguments: Option<Object> = if text.trim().is_empty() { Ok(None) } else { serde_json::from_str(text) }
        .map_err(|error| format!("its arguments are no JSON object: {error}"))?;
    let (step, result) =
        call(visit, if name == "manifests" { "" } else { name }, arguments.unwrap_or_default(), given)?;
    // A name that it made up must not end as a cost of nothing.
    let no_match = step.answer.header().gaps.iter().find(|own| own.code == model::GapCode::NoMatch.as_str());
    match no_match.map(|own| &own.message).or(step.strangers.first()) {
        Some(fault) => Err(format!("{fault} The tool `cost` shows which names exist.")),
        None => Ok((step, result)),
    }
}
