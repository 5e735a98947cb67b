//! Domain values as the parts that documents share.

use ledger::{Bucket, Totals};
use model::{Gap, Money, rounded};
use report::documents::{self, Amount, Buckets, Header};
use settings::Settings;

/// The header of a document that reads no history.
pub(crate) fn bare_header(schema: &'static str, settings: &Settings) -> Header {
    let (schema, currency) = (schema.into(), settings.currency.0.clone());
    Header { schema, window: None, currency, complete: true, synthetic: false, filters: Vec::new(), gaps: Vec::new() }
}

pub(crate) fn gap(Gap { code, message, remedy, affects }: Gap) -> documents::Gap {
    documents::Gap { code: code.as_str().into(), message, remedy, affects: affects.map(amount) }
}

pub(crate) fn money(amount: Money) -> f64 {
    rounded(amount.amount())
}

pub(crate) fn amount(amount: ledger::Amount) -> Amount {
    Amount {
        gpu_hours: rounded(amount.time.hours()),
        cost: rounded(amount.cost.amount()),
        unpriced_gpu_hours: rounded(amount.unpriced.hours()),
    }
}

pub(crate) fn subject(subject: &rules::Subject) -> documents::Subject {
    documents::Subject {
        kind: subject.kind.to_string(),
        name: subject.name.to_string(),
        namespace: subject.namespace.as_deref().map(str::to_owned),
        cluster: subject.cluster.to_string(),
    }
}

pub(crate) fn buckets(totals: &Totals) -> Buckets {
    Bucket::ALL.into_iter().map(|bucket| (bucket.as_str(), amount(totals[bucket]))).collect()
}
