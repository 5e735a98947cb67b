//! An audit as one table. The column `record` says what each row is.

use crate::documents::{Amount, Audit, Subject};
use crate::render::csv::{Field, Sheet};

#[derive(Default)]
struct Record<'a> {
    kind: &'a str,
    name: &'a str,
    subject: Option<&'a Subject>,
    amount: Option<Amount>,
    value: Option<f64>,
    intended: Option<&'a str>,
    note: Option<&'a str>,
}

pub(super) fn sheet(audit: &Audit) -> Sheet {
    let amount = |kind, name, amount: &Amount| Record { kind, name, amount: Some(*amount), ..Record::default() };
    let mut records = vec![amount("total", "all", &audit.total), amount("total", "waste", &audit.waste)];
    records.extend(audit.buckets.iter().map(|(name, paid)| amount("bucket", name, paid)));
    records.extend(audit.kpis.iter().map(|(name, kpi)| Record {
        kind: "kpi",
        name,
        value: kpi.value,
        note: kpi.needs,
        ..Record::default()
    }));
    records.extend(audit.findings.iter().map(|finding| Record {
        subject: Some(&finding.subject),
        intended: finding.intended.as_deref(),
        note: Some(&finding.summary),
        ..amount("finding", finding.rule, &finding.at_stake)
    }));
    let money = |kind, name, cost| Record { kind, name, value: Some(cost), ..Record::default() };
    records.extend(
        audit.unused_commitments.iter().map(|commitment| money("unused-commitment", &commitment.name, commitment.cost)),
    );
    records.extend(audit.header.gaps.iter().map(|gap| Record {
        kind: "gap",
        name: &gap.code,
        note: Some(&gap.message),
        ..Record::default()
    }));

    let row = |record: Record| -> Vec<(&str, Field)> {
        let Record { subject, amount, .. } = record;
        vec![
            ("record", record.kind.into()),
            ("name", record.name.into()),
            ("cluster", subject.map(|subject| &subject.cluster).into()),
            ("namespace", subject.and_then(|subject| subject.namespace.as_ref()).into()),
            ("kind", subject.map(|subject| &subject.kind).into()),
            ("subject", subject.map(|subject| &subject.name).into()),
            ("gpu_hours", amount.map(|amount| amount.gpu_hours).into()),
            ("cost", amount.map(|amount| amount.cost).into()),
            ("unpriced_gpu_hours", amount.map(|amount| amount.unpriced_gpu_hours).into()),
            ("value", record.value.into()),
            ("intended", record.intended.into()),
            ("note", record.note.into()),
            ("currency", (&audit.header.currency).into()),
            ("complete", audit.header.complete.into()),
        ]
    };
    Sheet::of(&[], records.into_iter().map(row))
}
