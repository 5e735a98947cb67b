//! From the bill to those who paid, and on to what it was spent on.

use maud::{Markup, html};

use super::stacked;
use crate::documents::Profile;
use crate::html::parts::Context;
use crate::words::shortened;

/// The pixels of the whole bill, the least of a label, and those between two nodes.
const WHOLE: f64 = 220.0;
const LINE: f64 = 15.0;
const APART: f64 = 7.0;
/// Where the payers stand, in percent.
const MIDDLE: f64 = 46.0;
const LONGEST_NAME: usize = 15;

pub(crate) fn flow(Profile { total, payers, .. }: &Profile, context: Context) -> Markup {
    let scale = WHOLE / context.weight(&total.amount).max(f64::MIN_POSITIVE);
    let size = |amount| context.weight(amount) * scale;
    let payers: Vec<_> = payers.iter().filter(|row| size(&row.total.amount) > 0.0).collect();
    let buckets: Vec<_> = total.buckets.iter().filter(|(_, amount)| size(amount) > 0.0).collect();
    let sizes: Vec<f64> = payers.iter().map(|row| size(&row.total.amount)).collect();
    let bucket_sizes: Vec<f64> = buckets.iter().map(|(_, amount)| size(amount)).collect();
    let height = length(&sizes).max(length(&bucket_sizes)).max(WHOLE);
    let (tops, bucket_tops, bill_top) = (column(&sizes, height), column(&bucket_sizes, height), (height - WHOLE) / 2.0);
    let figures = context.figures(buckets.iter().map(|(_, amount)| *amount));
    let name = |place: usize| payers[place].key.values().next().map_or("", String::as_str);

    let (mut ribbons, mut filled) = (Vec::new(), bucket_tops.clone());
    for (place, start, whole) in stacked(sizes.iter().copied().enumerate()) {
        let total = &payers[place].total;
        let tip = format!("{} {}", name(place), context.figure(&total.amount));
        ribbons.push(ribbon("paid", [(0.0, bill_top + start), (MIDDLE, tops[place])], whole, &tip));
        let parts = buckets.iter().enumerate().map(|(number, (bucket, _))| (number, size(&total.buckets[**bucket])));
        for (number, start, part) in stacked(parts).filter(|(_, _, part)| *part > 0.0) {
            let bucket = *buckets[number].0;
            let tip = format!("{}: {bucket} {}", name(place), context.figure(&total.buckets[bucket]));
            ribbons.push(ribbon(bucket, [(MIDDLE, tops[place] + start), (100.0, filled[number])], part, &tip));
            filled[number] += part;
        }
    }
    let node = |class: &str, x: f64, top: f64, size: f64, name: &str, figure: String| {
        html! {
            rect.(class) x={ (x) "%" } y=(pixels(top)) width="8" height=(pixels(size.max(1.0))) transform="translate(-8)" {}
            text x={ (x) "%" } dx="-14" y=(pixels(top + size / 2.0 + 4.0)) { (shortened(name, LONGEST_NAME)) " " tspan { (figure) } }
        }
    };
    html! {
        svg.flow height=(pixels(height)) role="img" aria-label="The flow from the bill to payers to buckets" {
            svg.ribbons viewBox={ "0 0 100 " (pixels(height)) } preserveAspectRatio="none" { @for ribbon in ribbons { (ribbon) } }
            rect.ink y=(pixels(bill_top)) width="8" height=(WHOLE) { title { "The bill: " (context.figure(&total.amount)) } }
            @for (place, row) in payers.iter().enumerate() {
                (node("ink", MIDDLE, tops[place], sizes[place], name(place), context.figure(&row.total.amount)))
            }
            @for (place, (bucket, _)) in buckets.iter().enumerate() {
                (node(bucket, 100.0, bucket_tops[place], bucket_sizes[place], bucket, figures[place].clone()))
            }
        }
    }
}

fn length(sizes: &[f64]) -> f64 {
    sizes.iter().map(|size| size.max(LINE) + APART).sum()
}

/// The top of each node, with room for its label.
fn column(sizes: &[f64], height: f64) -> Vec<f64> {
    let (margin, slots) = ((height - length(sizes)) / 2.0, sizes.iter().map(|size| (*size, size.max(LINE) + APART)));
    stacked(slots).map(|(size, start, slot)| margin + start + (slot - size) / 2.0).collect()
}

fn ribbon(class: &str, [(left, from), (right, to)]: [(f64, f64); 2], size: f64, tip: &str) -> Markup {
    let (bend, from_end, to_end) = ((left + right) / 2.0, from + size, to + size);
    let path = format!(
        "M{left} {from:.1}C{bend} {from:.1} {bend} {to:.1} {right} {to:.1}\
         V{to_end:.1}C{bend} {to_end:.1} {bend} {from_end:.1} {left} {from_end:.1}Z"
    );
    html! { path.(class) d=(path) { title { (tip) } } }
}

fn pixels(length: f64) -> String {
    format!("{length:.1}")
}
