//! The key of `collect --redact`. It is made for one run and never stored, so nobody can test a guess at a name.

use ingest::Redactor;
use ring::hmac;
use ring::rand::SystemRandom;
use settings::Settings;

use crate::error::{Error, Result};

pub(super) fn with_new_key() -> Result<Redactor> {
    let key = hmac::Key::generate(hmac::HMAC_SHA256, &SystemRandom::new());
    let key = key.map_err(|_| Error::failed("the system gave no random numbers for a key"))?;
    Ok(Redactor::new(move |text| hmac::sign(&key, text.as_bytes()).as_ref().to_vec()))
}

/// The new names that settings for the redacted store need.
pub(super) fn notes(redactor: &mut Redactor, settings: &Settings) -> Vec<String> {
    let mut notes: Vec<String> =
        redactor.places().map(|(kind, name, hashed)| format!("in the store, the {kind} {name} is {hashed}.")).collect();
    for settings::Resource { name, .. } in &settings.resources {
        notes.push(format!("in the store, the resource {name} is {}.", redactor.resource(name)));
    }
    for label in settings.teams.written_labels() {
        let hashed = redactor.label_key(label);
        notes.extend(
            (hashed != model::label_key(label)).then(|| format!("in the store, the label {label} is {hashed}.")),
        );
    }
    notes
}
