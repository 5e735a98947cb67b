//! `gpuspend.toml`. Every key is optional, and every value is checked as it is read, so an error can show its line.

mod access;
mod budgets;
mod closed_month;
mod clusters;
mod commitments;
mod digest;
mod guard;
mod intended;
mod kept_prices;
mod model_config;
mod operations;
mod prices;
mod resources;
mod serving;
mod settings;
mod shared;
mod storage;
mod teams;
mod term;
mod thresholds;
mod training;
mod values;

pub use self::access::{TeamAccess, Viewer};
pub use self::budgets::Budget;
pub use self::clusters::{Access, Cloud, Cluster};
pub use self::commitments::Commitment;
pub use self::digest::Digest;
pub use self::guard::Guard;
pub use self::intended::{Intended, IntendedMatch, Reason};
pub use self::kept_prices::KeptPrices;
pub use self::operations::Operations;
pub use self::prices::{Basis, MachineMatch, Offering, PriceRule};
pub use self::resources::Resource;
pub use self::serving::{LatencyOf, Model, Serving};
pub use self::settings::Settings;
pub use self::shared::Shared;
pub use self::storage::{Medium, Retention};
pub use self::teams::Teams;
pub use self::term::Term;
pub use self::thresholds::{Assumptions, Fit, RuleName, Thresholds};
pub use self::training::Training;
pub use self::values::{Amount, Currency, Day, Hours, Pattern, Positive, Ratio, Zone, nearest};

/// Settings that can't be used. The message shows the line.
#[derive(Debug, thiserror::Error)]
#[error("{}{}", .message.trim_end(), .suggestion.as_ref().map(|key| format!("\nDid you mean `{key}`?")).unwrap_or_default())]
pub struct SettingsError {
    message: String,
    suggestion: Option<String>,
}

/// The error with its line, or with only the line's number where that may hold a password, a token or a header.
pub(crate) fn without_secrets(error: &toml::de::Error, text: &str) -> String {
    let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
    let number = before.matches('\n').count() + 1;
    let (line, table) = (
        text.lines().nth(number - 1),
        text.lines().take(number).filter(|line| line.trim_start().starts_with('[')).last(),
    );
    let is_sensitive = |line: &str| {
        let line = line.to_ascii_lowercase().replace("tokens", "").replace("per_token", "").replace("first-token", "");
        ["://", "token", "password", "header", "authorization"].iter().any(|word| line.contains(word))
    };
    if !line.is_some_and(is_sensitive) && !table.is_some_and(|table| table.contains("cluster")) {
        return error.to_string();
    }
    let unquoted: Vec<&str> = error.message().split('"').step_by(2).collect();
    format!("line {number}, which is not shown since it may hold a secret: {}", unquoted.join("…"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        Settings::parse(text).unwrap_err().to_string()
    }

    #[test]
    fn a_mistyped_key_shows_its_line_and_the_nearest_key() {
        let message = error("currency = \"EUR\"\n\n[[price]]\nnode_huor = 3\n");
        assert!(message.contains("line 4") && message.ends_with("Did you mean `node_hour`?"), "{message}");
    }

    #[test]
    fn a_line_that_may_hold_a_secret_is_not_shown() {
        for line in [
            "promethus = 'https://me:hunter2@x'",
            "token = 'hunter2'",
            "access = 'hunter2'",
            "access.headers.x = hunter2",
        ] {
            let message = error(&format!("[[cluster]]\nname = 'a'\n{line}"));
            assert!(message.contains("line 3") && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn values_that_would_give_a_wrong_bill_are_refused() {
        let cases = [
            ("[[price]]\nnode_hour = -1", "not a price"),
            ("[[price]]\nnode_hour = nan", "not a price"),
            ("[[price]]\nnode_hour = 1\ngpu_hour = 1", "only one of"),
            ("[[price]]\nmatch = { pool = \"a\" }", "needs"),
            ("[[price]]\ndiscount = 30", "0.3 or \"30%\""),
            ("[[price]]\nmatch = { capacity_type = \"cheap\" }\nnode_hour = 1", "on-demand, spot or reserved"),
            ("[[offering]]\ninstance_type = \"x\"\ngpu_model = \"Z9\"", "not a GPU model"),
            ("timezone = \"Mars/Olympus\"", "not a time zone"),
            ("currency = \"euros\"", "three letters"),
            ("[[price]]\nnode_hour = 1\nfrom = 2026-07-01\nuntil = 2026-06-30", "before it starts"),
            ("[[commitment]]\nhourly = 1\nfrom = 2026-07-01\nuntil = 2026-06-30", "before it starts"),
            ("[[commitment]]\nhourly = 1\ndiscount = 1", "One percent"),
            ("[[price]]\nowned = { purchase = 1, years = 0 }", "above zero"),
            ("[[price]]\nowned = { purchase = 1, years = 1, kilowatts = 9 }", "`kwh`"),
            ("[[price]]\nowned = { purchase = 1, years = 1, kilowatts = 2, gpu_kilowatts = 3, kwh = 1 }", "a part of"),
            ("[[price]]\nowned = { purchase = 1, years = 1, pue = 0.4 }", "at least 1"),
            ("usd_rate = 0", "above zero"),
            ("[operations]\noperations_hours = 50\nengineering_hours = 40", "a part of"),
            ("[checkpoints]\nkeep_last = 0", "nonzero"),
            ("[[intended]]\nmatch = { rule = \"idle-gpus\" }\nreason = \"other\"", "Did you mean `idle-gpu`?"),
            ("[[intended]]\nmatch = {}\nreason = \"other\"", "would excuse every finding"),
        ];
        for (text, expected) in cases {
            assert!(error(text).contains(expected), "{text}: {}", error(text));
        }
    }

    #[test]
    fn dates_and_ratios_are_read_as_people_type_them() {
        for (until, discount) in [("2027-03-31", "0.3"), ("\"2027-03-31\"", "\"30%\"")] {
            let text = format!(
                "[[intended]]\nmatch = {{ pool = \"a\" }}\nreason = \"other\"\nuntil = {until}\n[[price]]\ndiscount = {discount}"
            );
            let settings = Settings::parse(&text).unwrap();
            assert_eq!(settings.intended[0].until.unwrap().0.to_string(), "2027-03-31");
            assert_eq!(settings.prices[0].basis, Basis::Discount(0.3));
        }
    }
}
