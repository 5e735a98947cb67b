//! What a trainer wrote down about its run.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::layout::{split_last, step_of};

#[derive(Default)]
pub(crate) struct State {
    pub is_unreadable: bool,
    pub best: BTreeSet<u64>,
    pub evaluated: BTreeSet<u64>,
    /// The checkpoint that DeepSpeed or Megatron finished last.
    pub pointer: Option<String>,
    /// Whether the run came to its end, if the trainer's state shows that.
    pub is_finished: Option<bool>,
}

/// Of Hugging Face's `trainer_state.json`.
#[derive(Deserialize)]
struct TrainerState {
    global_step: u64,
    max_steps: Option<u64>,
    save_steps: Option<f64>,
    best_model_checkpoint: Option<String>,
    best_global_step: Option<u64>,
    #[serde(default)]
    log_history: Vec<Logged>,
    #[serde(default)]
    stateful_callbacks: serde_json::Value,
}

#[derive(Deserialize)]
struct Logged {
    step: Option<u64>,
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

impl State {
    pub fn add_trainer_state(&mut self, content: Option<Vec<u8>>) {
        let Some(state) = content.and_then(|bytes| serde_json::from_str::<TrainerState>(&as_json(&bytes)).ok()) else {
            return self.is_unreadable = true;
        };
        let named = state.best_model_checkpoint.map(|path| step_of(split_last(&path.replace('\\', "/")).1));
        self.is_unreadable |= named == Some(None);
        self.best.extend(named.flatten().into_iter().chain(state.best_global_step));
        let evaluations =
            state.log_history.iter().filter(|entry| entry.others.keys().any(|key| key.starts_with("eval_")));
        self.evaluated.extend(evaluations.filter_map(|entry| entry.step));
        let was_stopped = state.stateful_callbacks["TrainerControl"]["args"]["should_training_stop"] == true;
        // A run's last steps come after its last checkpoint.
        let interval = state.save_steps.filter(|steps| *steps >= 1.0).map_or(state.global_step, |steps| steps as u64);
        let is_finished = state
            .max_steps
            .filter(|most| *most > 0)
            .map(|most| was_stopped || state.global_step.saturating_add(interval) > most);
        self.is_finished = self.is_finished.max(is_finished);
    }

    pub fn add_pointer(&mut self, content: Option<Vec<u8>>) {
        self.pointer = content.map(|bytes| {
            String::from_utf8_lossy(&bytes)
                .trim_matches(|letter: char| letter.is_whitespace() || "/\u{feff}".contains(letter))
                .to_owned()
        });
        self.is_unreadable |= self.pointer.as_ref().is_none_or(String::is_empty);
    }
}

/// Python writes a loss that has diverged as a bare `NaN`.
fn as_json(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned();
    ["NaN", "-Infinity", "Infinity"].into_iter().fold(text, |text, word| text.replace(&format!(": {word}"), ": null"))
}
