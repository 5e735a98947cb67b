//! A statement's lines as FOCUS 1.4, with its columns for split costs.

use jiff::Timestamp;
use serde_json::json;
use tables::{Kind, Value, Writer};

use crate::documents::{Line, LineKind, Statement};
use crate::render::csv::{Field, Sheet};

/// How shares are worked out. `docs/statements.md` describes it.
const METHOD: &str = "gpuspend-gpu-hours";
const UNIT: &str = "GPU-Hours";

/// One cell, which may be null. Its variant is the type of its column.
#[derive(Clone, Debug, PartialEq)]
enum FocusCell {
    /// A string, or JSON.
    Text(Option<String>),
    /// A time in RFC 3339, to the second.
    Time(String),
    /// A decimal.
    Decimal(Option<f64>),
}

/// Each column's name with its cell.
type Row = Vec<(&'static str, FocusCell)>;

impl Statement {
    /// The columns, each with a cell of its type, and then the rows.
    fn focus(&self) -> (Row, impl Iterator<Item = Row>) {
        let (team, period, charge) = (String::new(), self.period.clone(), LineKind::Direct);
        let blank =
            Line { team, charge, period, gpu_hours: 0.0, unpriced_gpu_hours: 0.0, cost: 0.0, item: None, node: None };
        (self.focus_row(&blank), self.lines.iter().map(|line| self.focus_row(line)))
    }

    /// The same as CSV.
    pub fn focus_csv(&self) -> std::io::Result<String> {
        let field = |(name, cell): (&'static str, FocusCell)| -> (&str, Field) {
            match cell {
                FocusCell::Text(text) => (name, text.as_ref().into()),
                FocusCell::Time(time) => (name, (&time).into()),
                FocusCell::Decimal(number) => (name, number.into()),
            }
        };
        let (columns, rows) = self.focus();
        let names: Vec<&str> = columns.iter().map(|(name, _)| *name).collect();
        Sheet::of(&names, rows.map(|row| row.into_iter().map(field).collect())).write()
    }

    fn focus_row(&self, line: &Line) -> Row {
        use FocusCell::{Decimal, Text, Time};
        let (node, item) = (line.node.as_ref(), line.item.as_deref().unwrap_or_default());
        let text = |text: &str| Text(Some(text.to_owned()));
        let provider = match node.and_then(|node| node.provider.as_deref()) {
            Some("aws") => "AWS",
            Some("gcp") => "Google Cloud",
            Some("azure") => "Microsoft",
            Some("lambda") => "Lambda",
            _ => "Platform team",
        };
        let (charge, description) = match line.charge {
            LineKind::Direct => ("direct", format!("GPU time held by {item}")),
            LineKind::Shared => ("shared", "A share of GPU time that no pod held".to_owned()),
            LineKind::Unallocated => ("unallocated", "GPU time that no pod held".to_owned()),
            LineKind::UnusedCommitment => ("unused-commitment", format!("Unused commitment {item}")),
            LineKind::Adjustment => ("adjustment", format!("Correction of {item}")),
        };
        let receiver = node.filter(|_| line.charge == LineKind::Direct);
        let details = node.map(|node| json!({ "Elements": [{ "AllocatedRatio": node.share, "UsageQuantity": line.gpu_hours, "UsageUnit": UNIT }] }));
        vec![
            // Only the party that issues the invoice bills.
            ("BilledCost", Decimal(Some(0.0))),
            ("EffectiveCost", Decimal(Some(line.cost))),
            ("ContractedCost", Decimal(Some(line.cost))),
            ("ListCost", Decimal(node.and_then(|node| node.list_cost).or(Some(line.cost)))),
            ("BillingCurrency", text(&self.header.currency)),
            ("BillingAccountId", text(node.map_or("gpuspend", |node| &node.cluster))),
            ("BillingAccountName", Text(node.map(|node| node.cluster.clone()))),
            ("BillingPeriodStart", Time(self.period[0].clone())),
            ("BillingPeriodEnd", Time(self.period[1].clone())),
            ("ChargePeriodStart", Time(line.period[0].clone())),
            ("ChargePeriodEnd", Time(line.period[1].clone())),
            ("ChargeCategory", text("Usage")),
            ("ChargeClass", Text((line.charge == LineKind::Adjustment).then(|| "Correction".to_owned()))),
            ("ChargeDescription", Text(Some(description))),
            ("ChargeFrequency", text("Usage-Based")),
            ("InvoiceIssuerName", text(provider)),
            ("ServiceProviderName", text(provider)),
            ("HostProviderName", text(provider)),
            ("ServiceCategory", text("Compute")),
            ("ServiceName", text("Kubernetes GPU nodes")),
            ("PricingQuantity", Decimal(Some(line.gpu_hours))),
            ("PricingUnit", text(UNIT)),
            ("RegionId", Text(node.and_then(|node| node.region.clone()))),
            (
                "ResourceId",
                Text(node.map(|node| node.provider_id.clone().unwrap_or(format!("{}/{}", node.cluster, node.name)))),
            ),
            ("ResourceName", Text(node.map(|node| node.name.clone()))),
            ("AllocatedMethodId", Text(node.map(|_| METHOD.to_owned()))),
            ("AllocatedMethodDetails", Text(details.map(|details| details.to_string()))),
            ("AllocatedResourceId", Text(receiver.map(|node| format!("{}/{item}", node.cluster)))),
            ("AllocatedResourceName", Text(receiver.map(|_| item.to_owned()))),
            ("AllocatedTags", Text(receiver.map(|_| json!({ "team": line.team }).to_string()))),
            ("x_Team", text(&line.team)),
            ("x_Charge", text(charge)),
            ("x_GpuModel", Text(node.map(|node| node.gpu_model.clone()))),
            ("x_UnpricedGpuHours", Decimal(Some(line.unpriced_gpu_hours))),
        ]
    }
}

impl Statement {
    /// The lines as FOCUS, in Parquet.
    pub fn focus_parquet(&self) -> Result<Vec<u8>, tables::Error> {
        fn typed(cell: &FocusCell) -> (Kind, Value<'_>) {
            match cell {
                FocusCell::Text(text) => (Kind::Text, text.as_deref().into()),
                FocusCell::Time(text) => {
                    (Kind::Time, text.parse::<Timestamp>().map_or(Value::Null, |time| Value::Time(time.into())))
                }
                FocusCell::Decimal(number) => (Kind::Money, (*number).into()),
            }
        }
        let (columns, rows) = self.focus();
        let mut writer = Writer::new(&columns.iter().map(|(name, cell)| (*name, typed(cell).0)).collect::<Vec<_>>())?;
        rows.for_each(|row| writer.push(&row.iter().map(|(name, cell)| (*name, typed(cell).1)).collect::<Vec<_>>()));
        writer.finish(&[])
    }
}
