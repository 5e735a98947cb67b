//! Rows of cost, each with its buckets as a bar.

use maud::{Markup, html};

use super::Link;
use super::charts::{bucket_bar, bucket_legend};
use super::parts::{Context, WASTE_AND_UNUSED, nothing, on_page, ordered_table, pager, table, text};
use crate::documents::{Cost, Row, Subject};
use crate::pages::cost::energy;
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

/// The columns of a table of cost, each with the order that the server can put the rows in.
const COLUMNS: [(&str, Option<&str>); 10] = [
    ("~", None),
    (">Cost", Some("cost")),
    (">Share", None),
    (">GPU-hours", Some("hours")),
    (">Waste", Some("waste")),
    (">Unused", Some("unused")),
    (">Utilized", Some("utilization")),
    (">Peak GPUs", Some("peak")),
    (">P95", None),
    (">Energy, kWh", Some("energy")),
];

/// One page of the rows of `cost`. Each leads where `target` says.
pub(crate) fn cost_table(
    cost: &Cost,
    context: Context,
    current_url: &Link,
    target: impl Fn(&Link, &Row) -> Option<Link>,
) -> Markup {
    if cost.rows.is_empty() {
        return nothing("Nothing matches.");
    }
    let most = cost.rows.iter().map(|row| context.weight(&row.total.amount)).fold(0.0, f64::max);
    let whole = context.weight(&cost.total.amount);
    let columns = &COLUMNS[..COLUMNS.len() - usize::from(cost.total.energy_kwh.is_none())];
    let extra = cost.ordered_by.as_ref().filter(|(title, _)| *title != "waste");
    let cells = |(place, row): &(usize, &Row)| {
        let total = &row.total;
        let cells = [
            name(row, context, |current_url| target(current_url, row)),
            bucket_bar(&total.buckets, most, |amount| context.weight(amount)),
            html! { strong { (context.money_format.cost(total.amount)) } },
            text(percent((whole > 0.0).then(|| context.weight(&total.amount) / whole))),
            text(hours(total.amount.gpu_hours)),
            text(context.waste(total)),
            text(context.unused(total)),
            text(percent(total.utilization)),
            text(total.peak_gpus.map(gpus).unwrap_or_default()),
            text(total.p95_gpus.map(gpus).unwrap_or_default()),
            text(energy(total)),
        ];
        let mut cells: Vec<Markup> = cells.into_iter().take(1 + columns.len()).collect();
        cells.extend(extra.map(|(_, amounts)| html! { strong { (context.money_format.cost(amounts[*place])) } }));
        cells
    };
    let chosen = current_url.values("sort").next().or((!cost.is_of_time()).then_some("cost"));
    let order = |column: usize| {
        let (_, sort) = *columns.get(column.checked_sub(1)?)?;
        let (link, is_chosen) = (current_url.without(&["reverse", "page"]).set("sort", sort?), sort == chosen);
        let turns = is_chosen && current_url.values("reverse").next().is_none();
        let way = is_chosen.then_some(if cost.is_least_first { "ascending" } else { "descending" });
        Some((if turns { link.with("reverse", "true") } else { link }, way))
    };
    let (by, is_cut) = (cost.by.join(", "), current_url.values("limit").next().is_some());
    let (rows, last) = (Vec::from_iter(cost.rows.iter().enumerate()), extra.map(|(title, _)| format!(">{title}")));
    let titles: Vec<&str> =
        [&*by].into_iter().chain(columns.iter().map(|(title, _)| *title)).chain(last.as_deref()).collect();
    html! {
        div.rows { (ordered_table(&titles, order, on_page(&rows, current_url).iter().map(cells))) }
        (pager(cost.rows.len() + if is_cut { 0 } else { cost.omitted_rows }, current_url))
        @if is_cut && cost.omitted_rows > 0 {
            p.note { "The totals include " (counted(cost.omitted_rows, "more row")) ". " a href=(current_url.without(&["limit"])) { "Show all" } }
        }
        (bucket_legend(&cost.total.buckets))
        p.note { (WASTE_AND_UNUSED) }
    }
}
