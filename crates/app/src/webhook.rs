use std::env;

use services::Webhook;

use crate::error::{Error, Result};

/// The webhook whose URL is in the environment `variable`, if that is set.
pub(crate) fn from_variable(variable: &str) -> Result<Option<Webhook>> {
    let parsed = |url: String| {
        Webhook::at(&url).ok_or_else(|| Error::Usage(format!("${variable} is no URL that starts with https://")))
    };
    env::var(variable).ok().filter(|url| !url.is_empty()).map(parsed).transpose()
}
