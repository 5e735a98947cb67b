//! The S3 lifecycle rules that archive checkpoints. A write replaces all of a bucket's rules, so its own are kept.
//!
//! No rule deletes. A rule stays, and would also expire what a run writes under the same name later.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use model::{Millis, fingerprint};
use serde_json::{Value, json};

use crate::{Survey, Verdict};

/// The most rules that a bucket takes.
pub const MOST_RULES: usize = 1000;
const OURS: &str = "gpuspend-";
const UNFINISHED_UPLOAD_DAYS: u32 = 7;
const ARCHIVE_CLASS: &str = "GLACIER_IR";

/// A bucket's rules, as `aws s3api put-bucket-lifecycle-configuration` takes them.
pub struct Lifecycle {
    /// The configuration.
    pub json: Value,
    /// How many checkpoints to archive have no rule, for want of room.
    pub left_out: usize,
}

impl Lifecycle {
    /// The bucket's `own` rules, less those of an earlier survey of `prefix`, and then one for each checkpoint to archive.
    pub fn merged(existing: Vec<Value>, survey: &Survey, prefix: &str) -> Self {
        let is_outdated = |rule: &Value| {
            rule["ID"].as_str().is_some_and(|id| id.starts_with(OURS))
                && rule["Filter"]["Prefix"].as_str().unwrap_or_default().starts_with(prefix)
        };
        let mut rules: Vec<Value> = existing.into_iter().filter(|rule| !is_outdated(rule)).map(with_filter).collect();
        let uploads = json!({ "DaysAfterInitiation": UNFINISHED_UPLOAD_DAYS });
        rules.extend((rules.len() < MOST_RULES).then(|| rule(prefix, "AbortIncompleteMultipartUpload", uploads)));

        let (room, mut largest, mut left_out) = (MOST_RULES.saturating_sub(rules.len()), BinaryHeap::new(), 0);
        for (path, checkpoint) in
            survey.checkpoints().filter(|(_, checkpoint)| checkpoint.fate.verdict() == Verdict::Archive)
        {
            largest.push(Reverse((checkpoint.bytes, path, checkpoint.modified)));
            left_out += usize::from(largest.len() > room && largest.pop().is_some());
        }
        for Reverse((_, path, modified)) in largest.into_sorted_vec() {
            // By its present age, so that what a run writes there anew is safe for as long.
            let days = ((survey.now - modified).0 / Millis::DAY.0).max(1);
            let transition = json!([{ "Days": days, "StorageClass": ARCHIVE_CLASS }]);
            rules.push(rule(&format!("{prefix}{path}"), "Transitions", transition));
        }
        Self { json: json!({ "Rules": rules }), left_out }
    }
}

fn rule(prefix: &str, action: &str, detail: Value) -> Value {
    let id = format!("{OURS}{:016x}", fingerprint(prefix.as_bytes()));
    json!({ "ID": id, "Status": "Enabled", "Filter": { "Prefix": prefix }, action: detail })
}

/// S3 refuses a mix of rules with a bare `Prefix` and rules with a `Filter`.
fn with_filter(mut rule: Value) -> Value {
    if let Some(fields) = rule.as_object_mut()
        && let Some(prefix) = fields.remove("Prefix")
    {
        fields.entry("Filter").or_insert_with(|| json!({ "Prefix": prefix }));
    }
    rule
}
