use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::{gaps, opening};
use crate::documents::{Amount, Catalog, Listing, NodePrice, NodePrices};
use crate::page::{Block, Page, Table, Text, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::MoneyFormat;
use crate::{Detail, Render};

const ESTIMATE: &str = "~";

impl Render for NodePrices {
    /// One row for each kind of machine, or for each node in full detail.
    fn page(&self, detail: Detail) -> Page {
        let money_format = |decimals| MoneyFormat { currency: &self.header.currency, decimals };
        let mut groups: IndexMap<Vec<String>, (usize, Amount)> = IndexMap::new();
        for node in &self.nodes {
            let marked = |price| {
                format!("{}{}", if node.estimate.is_some() { ESTIMATE } else { "" }, money_format(3).money(price))
            };
            let machine = [
                node.instance_type.clone(),
                Some(format!("{}×{}", node.gpus, node.gpu_model)),
                (node.capacity_type != "on-demand").then(|| node.capacity_type.to_owned()),
            ];
            let name = if detail == Detail::Full {
                node.node.clone()
            } else {
                machine.into_iter().flatten().collect::<Vec<_>>().join(" ")
            };
            let (count, sum) = groups
                .entry(vec![name, node.source_detail.clone(), node.node_hour.map_or("-".to_owned(), marked)])
                .or_default();
            *count += 1;
            (sum.cost, sum.unpriced_gpu_hours) =
                (sum.cost + node.amount.cost, sum.unpriced_gpu_hours + node.amount.unpriced_gpu_hours);
        }
        groups.sort_by(|_, a, _, b| b.1.cost.total_cmp(&a.1.cost));
        let row = |(cells, (count, sum)): (Vec<String>, (usize, Amount))| {
            cells.into_iter().chain([count.to_string(), money_format(2).cost(sum)]).map(Text::from).collect()
        };

        let mut page = opening("Node prices", &self.header);
        let titles = [if detail == Detail::Full { "node" } else { "machine" }, "source", ">an hour", ">nodes", ">cost"];
        page.add(Block::Table(Table::new(titles, groups.into_iter().map(row))));
        let mut notes: Vec<Text> = self
            .nodes
            .iter()
            .any(|node| node.estimate.is_some())
            .then(|| Tone::Faint.of("~ marks an estimate."))
            .into_iter()
            .collect();
        notes.extend((detail == Detail::Brief).then(|| Tone::Faint.of("For each node by name, add --all.")));
        if !notes.is_empty() {
            page.add(Block::Lines(notes));
        }
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let row = |node: &NodePrice| -> Vec<(&str, Field)> {
            vec![
                ("cluster", (&node.cluster).into()),
                ("node", (&node.node).into()),
                ("pool", node.pool.as_ref().into()),
                ("provider", node.provider.into()),
                ("region", node.region.as_ref().into()),
                ("instance_type", node.instance_type.as_ref().into()),
                ("capacity_type", node.capacity_type.into()),
                ("gpu_model", (&node.gpu_model).into()),
                ("gpus", f64::from(node.gpus).into()),
                ("node_hour", node.node_hour.into()),
                ("gpu_hour", node.gpu_hour.into()),
                ("source", node.source.into()),
                ("source_detail", (&node.source_detail).into()),
                ("estimate", node.estimate.into()),
                ("as_of", node.as_of.as_ref().into()),
                ("committed", node.committed.into()),
                ("gpu_hours", node.amount.gpu_hours.into()),
                ("cost", node.node_hour.map(|_| node.amount.cost).into()),
                ("currency", (&self.header.currency).into()),
                ("complete", self.header.complete.into()),
            ]
        };
        Sheet::of(&["cluster", "node"], self.nodes.iter().map(row))
    }
}

impl Render for Catalog {
    fn page(&self, _: Detail) -> Page {
        let money_format = MoneyFormat { currency: &self.header.currency, decimals: 3 };
        let price = |price: Option<f64>, is_estimate| {
            price.map_or("-".to_owned(), |price| {
                format!("{}{}", if is_estimate { ESTIMATE } else { "" }, money_format.money(price))
            })
        };
        let row = |listing: &Listing| {
            let gpus = listing
                .gpus
                .zip(listing.gpu_model.as_ref())
                .map(|(count, model)| format!("{count}×{model}"))
                .unwrap_or_default();
            let prices = [price(listing.node_hour, false), price(listing.spot_node_hour, listing.spot_is_estimate)];
            [listing.instance_type.to_owned(), gpus, listing.region.to_owned()]
                .into_iter()
                .chain(prices)
                .map(Text::from)
                .collect()
        };
        let mut page = opening("List prices for an hour", &self.header);
        for listings in self.listings.chunk_by(|a, b| a.provider == b.provider) {
            let dates: BTreeSet<&str> = listings.iter().map(|listing| &*listing.as_of).collect();
            page.heading(format!("{}, as of {}", listings[0].provider, Vec::from_iter(dates).join(" or ")));
            page.add(Block::Table(Table::new(
                ["instance type", "GPUs", "region", ">on demand", ">spot"],
                listings.iter().map(row),
            )));
        }
        page.line(Tone::Faint.of(match self.listings.len() {
            0 => "No listing matches.",
            _ => "~ marks an estimate. Narrow the list with --provider, --region, --gpu-model or --instance-type. For your own nodes' prices, add --prometheus URL.",
        }));
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let row = |listing: &Listing| -> Vec<(&str, Field)> {
            vec![
                ("provider", listing.provider.into()),
                ("region", (&listing.region).into()),
                ("instance_type", (&listing.instance_type).into()),
                ("gpu_model", listing.gpu_model.as_ref().into()),
                ("gpus", listing.gpus.into()),
                ("vcpus", listing.vcpus.into()),
                ("memory_gib", listing.memory_gib.into()),
                ("node_hour", listing.node_hour.into()),
                ("spot_node_hour", listing.spot_node_hour.into()),
                ("spot_is_estimate", listing.spot_is_estimate.into()),
                ("as_of", (&listing.as_of).into()),
                ("currency", (&self.header.currency).into()),
            ]
        };
        Sheet::of(&["provider", "region", "instance_type"], self.listings.iter().map(row))
    }
}
