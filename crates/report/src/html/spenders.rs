//! Rows of cost, each with its buckets as a bar.

use maud::{Markup, html};

use super::Link;
use super::charts::{bucket_bar, bucket_legend};
use super::parts::{Context, nothing, table, text};
use crate::documents::{Cost, Row, Subject};
use crate::words::{counted, gpus, hours, percent};

/// The value of its first key, and under it those that tell it from others.
fn name(row: &Row, context: Context, target: impl FnOnce(&Link) -> Option<Link>) -> Markup {
    let (first, others) = (row.key.values().next().map_or("", String::as_str), row.key.values().skip(1));
    let others: Vec<&str> = others.map(String::as_str).collect();
    html! { span.name { (context.link(first, target)) } @if !others.is_empty() { small.muted { (others.join(" · ")) } } }
}

/// The workload, pod or node that `row` is, if it is one.
pub(crate) fn subject(Row { key, .. }: &Row) -> Option<Subject> {
    let (first, name) = key.first()?;
    let (kind, namespace) = match first.as_str() {
        "workload" => (key.get("kind")?.as_str(), Some(key.get("namespace")?)),
        "pod" => ("Pod", Some(key.get("namespace")?)),
        "node" => ("Node", None),
        _ => return None,
    };
    Some(Subject {
        kind: kind.to_owned(),
        name: name.clone(),
        namespace: namespace.cloned(),
        cluster: key.get("cluster")?.clone(),
    })
}

pub(crate) fn least_used(rows: &[Row], context: Context) -> Markup {
    let most = rows.iter().map(|row| row.total.amount.gpu_hours).fold(0.0, f64::max);
    let cells = |row: &Row| {
        let total = &row.total;
        vec![
            name(row, context, |current_url| current_url.about(&subject(row)?)),
            bucket_bar(&total.buckets, most, |amount| amount.gpu_hours),
            text(format!("{} h", hours(total.amount.gpu_hours))),
            text(format!("{} h", hours(total.buckets["used"].gpu_hours))),
        ]
    };
    if rows.is_empty() {
        return nothing("No workload is known to have left any of its GPUs unused.");
    }
    table(&["Workload", "~", ">Requested", ">Used"], rows.iter().map(cells))
}

/// All rows of `cost`. Each leads where `target` says.
pub(crate) fn cost_table(cost: &Cost, context: Context, target: impl Fn(&Link, &Row) -> Option<Link>) -> Markup {
    if cost.rows.is_empty() {
        return nothing("Nothing matches.");
    }
    let most = cost.rows.iter().map(|row| context.weight(&row.total.amount)).fold(0.0, f64::max);
    let whole = context.weight(&cost.total.amount);
    let cells = |row: &Row| {
        let total = &row.total;
        vec![
            name(row, context, |current_url| target(current_url, row)),
            bucket_bar(&total.buckets, most, |amount| context.weight(amount)),
            html! { strong { (context.money_format.cost(total.amount)) } },
            text(percent((whole > 0.0).then(|| context.weight(&total.amount) / whole))),
            text(hours(total.amount.gpu_hours)),
            text(context.unused(total)),
            text(percent(total.utilization)),
            text(total.peak_gpus.map(gpus).unwrap_or_default()),
            text(total.p95_gpus.map(gpus).unwrap_or_default()),
        ]
    };
    let by = cost.by.join(", ");
    html! {
        div.rows { (table(&[&by, "~", ">Cost", ">Share?", ">GPU-hours?", ">Unused?", ">Utilized", ">Peak GPUs?", ">P95?"], cost.rows.iter().map(cells))) }
        @if cost.omitted_rows > 0 { p.note { "The totals include " (counted(cost.omitted_rows, "smaller row")) "." } }
        (bucket_legend(&cost.total.buckets))
    }
}
