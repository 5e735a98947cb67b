use report::documents::{Explanation, Rules};
use rules::Rule;
use settings::Settings;

use crate::convert::bare_header;

/// What `rules` find, and what to do about it.
pub(crate) fn explain(rules: &[Rule], settings: &Settings) -> Rules {
    let explanation = |rule: &Rule| {
        let Rule { title, subject, action, fires_when, why, at_stake, fix, settings, .. } = *rule;
        Explanation {
            rule: rule.name.as_str(),
            category: rule.category.as_str(),
            title,
            subject,
            action,
            fires_when,
            why,
            at_stake,
            fix,
            settings,
        }
    };
    Rules { header: bare_header(Rules::SCHEMA, settings), rules: rules.iter().map(explanation).collect() }
}
