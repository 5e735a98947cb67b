//! A map of every GPU, pool by pool.

use maud::{Markup, html};

use super::PageContent;
use crate::documents::{Amount, GpuMap, GpuStatus, NodeGpus, Subject};
use crate::html::Link;
use crate::html::charts::{bucket_bar, legend, ramp, strength, swatch};
use crate::html::parts::{Context, Width, gaps, nothing, panel, tiles};
use crate::words::{counted, number, percent};

/// Above this many nodes, they go without their names and bars.
const MOST_NAMED: usize = 150;
/// Spot nodes come and go by the thousand.
const MOST_GONE: usize = 40;
const IN_A_ROW: usize = 4;
const BARELY_USED: f64 = 0.05;

/// The map.
pub fn gpus(GpuMap { header, nodes }: &GpuMap, current_url: &Link) -> PageContent {
    let context = Context::new(header, sum(nodes), Some(current_url));
    let present = || nodes.iter().filter(|node| node.present);
    let count = |is_it: fn(&GpuStatus) -> bool| {
        number(present().flat_map(|node| &node.cards).filter(|gpu| is_it(gpu)).count() as f64, 0)
    };
    let is_named = present().count() <= MOST_NAMED;
    let buckets = nodes.first().into_iter().flat_map(|node| node.buckets.keys().copied());
    let body = html! {
        (tiles([
            ("GPUs", count(|_| true), format!("In {}, as the window ends", counted(present().count(), "node"))),
            ("Above 70%", count(|gpu| gpu.utilization.is_some_and(|ratio| ratio > 0.7)), "Utilized, on average".to_owned()),
            ("Under 5%", count(|gpu| gpu.utilization.is_some_and(|ratio| ratio < BARELY_USED)), "Held or not".to_owned()),
            ("No telemetry", count(|gpu| gpu.utilization.is_none()), "Not known to be idle".to_owned()),
        ]))
        ul.legend { li { "A square is a GPU, and leads to its holder. Its mean utilization:" } (ramp("0%", "100%")) li { (swatch("unmeasured")) "no telemetry" } }
        @if is_named { (legend(buckets)) }
        div.grid.packed {
            @if nodes.is_empty() { (panel(Width::Whole, "", "", nothing("No node matches."))) }
            @for of_pool in nodes.chunk_by(|a, b| (&a.cluster, &a.pool) == (&b.cluster, &b.pool)) { (pool(of_pool, is_named, context)) }
            (gaps(&header.gaps))
        }
    };
    PageContent::new("GPUs", header, body)
}

fn sum(nodes: &[NodeGpus]) -> Amount {
    nodes.iter().fold(Amount::default(), |sum, node| sum + node.amount)
}

fn pool(nodes: &[NodeGpus], is_named: bool, context: Context) -> Markup {
    let (present, gone): (Vec<&NodeGpus>, Vec<&NodeGpus>) = nodes.iter().partition(|node| node.present);
    let mut models: Vec<&str> = nodes.iter().map(|node| &*node.gpu_model).collect();
    models.sort_unstable();
    models.dedup();
    let note = format!(
        "{} · {} · {} · {}",
        nodes[0].cluster,
        models.join(", "),
        counted(present.len(), "node")
            + &if gone.is_empty() { String::new() } else { format!(", and {} that went", gone.len()) },
        context.money_format.cost(sum(nodes))
    );
    let map = |nodes: &[&NodeGpus]| html! { div.nodes.named[is_named] { @for one_node in nodes { (node(one_node, is_named, context)) } } };
    let body = html! {
        (map(&present))
        @if !gone.is_empty() {
            details {
                summary { (counted(gone.len(), "node")) " that went" @if gone.len() > MOST_GONE { ", of which " (MOST_GONE) " are shown" } }
                (map(&gone[..gone.len().min(MOST_GONE)]))
            }
        }
    };
    let width = match present.len() * if is_named { 3 } else { 1 } {
        ..=12 => Width::Third,
        13..=30 => Width::TwoThirds,
        _ => Width::Whole,
    };
    panel(width, &nodes[0].pool, &note, body)
}

fn node(node: &NodeGpus, is_named: bool, context: Context) -> Markup {
    let subject =
        Subject { kind: "Node".to_owned(), name: node.name.clone(), namespace: None, cluster: node.cluster.clone() };
    let (side, count) = (if is_named { 22 } else { 9 }, node.cards.len());
    let link = |subject: &Subject| context.current_url.and_then(|current_url| current_url.about(subject));
    let square = |place: usize, gpu: &GpuStatus| {
        let shape = html! {
            rect.(if gpu.utilization.is_some() { "used" } else { "unmeasured" }) fill-opacity=[gpu.utilization.map(strength)]
                x=(place % IN_A_ROW * side) y=(place / IN_A_ROW * side) width=(side - 1 - side / 11) height=(side - 1 - side / 11) rx=(side / 7) {}
        };
        let holder = match (&gpu.holder, &gpu.uuid) {
            (Some(holder), _) => format!("Held by {}", holder.path()),
            (None, Some(_)) => "No pod is known to hold it".to_owned(),
            (None, None) => "No telemetry".to_owned(),
        };
        // In a large fleet only the GPUs that somebody will ask about have a link of their own.
        let is_linked = is_named || place == 0 || gpu.utilization.is_some_and(|ratio| ratio < BARELY_USED);
        html! {
            @if is_linked {
                a href=[link(gpu.holder.as_ref().unwrap_or(&subject))] aria-label={ (node.name) "\n" (percent(gpu.utilization)) " utilized\n" (holder) } { (shape) }
            } @else { (shape) }
        }
    };
    html! {
        div.node {
            svg.squares width=(count.min(IN_A_ROW) * side) height=(count.div_ceil(IN_A_ROW) * side) {
                @for (place, gpu) in node.cards.iter().enumerate() { (square(place, gpu)) }
            }
            @if is_named {
                (bucket_bar(&node.buckets, node.amount.gpu_hours, |amount| amount.gpu_hours))
                small { a href=[link(&subject)] title=(context.money_format.cost(node.amount)) { (node.name) } }
            }
        }
    }
}
