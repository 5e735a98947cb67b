use model::{Labels, Millis, Node, Pod, Span, Time};
use series::{Cell, Cells, Shape};
use tables::{Value, Writer};

use crate::columns::{self, COVERED_KEY, FORMAT_KEY, HOURS, LISTING_KEY, NAMES};
use crate::receipt::Period;
use crate::stretch::{SeriesKey, json};
use crate::{FORMAT, Stretch, seal};

/// The labels in one row group. The writer holds a group whole, and the reader refuses a column of 1 GiB.
const GROUP_BYTES: usize = 32 << 20;

/// The time of one payer on one node within one hour, for programs that read the store.
pub struct Usage<'a> {
    /// The node.
    pub node: &'a Node,
    /// The pod that pays; none for time that no pod held.
    pub pod: Option<&'a Pod>,
    /// A moment of that time.
    pub at: Time,
    /// The GPU-hours in each bucket, in the ledger's order.
    pub hours: [f64; HOURS.len()],
}

impl Stretch {
    /// Its file, with the `usage` that it comes to. A row group has one kind of record.
    pub fn encode<'a>(&self, usage: impl Iterator<Item = Usage<'a>>) -> Result<Vec<u8>, tables::Error> {
        let mut writer = Writer::new(&columns::all())?;
        usage.for_each(|usage| usage.write(&mut writer));
        for record in ["state", "device", "steps"] {
            writer.end_group()?;
            let of_record = self.series.iter().filter(|(_, shape)| record_of(shape) == record);
            let mut label_bytes = 0;
            for (key, shape) in of_record {
                label_bytes += key.labels.len() * self.write_series(key, shape, &mut writer);
                if label_bytes > GROUP_BYTES {
                    writer.end_group()?;
                    label_bytes = 0;
                }
            }
        }
        writer.end_group()?;
        for (seen, object) in self.objects.values() {
            let text = text(object);
            writer.push(&[
                ("record", "object".into()),
                ("end_time", Value::Time(*seen)),
                ("object", Value::Text(&text)),
            ]);
        }
        let covered: Vec<Period> = self.covered.iter().map(Into::into).collect();
        let mut bytes = writer.finish(&[
            (FORMAT_KEY, &FORMAT.to_string()),
            (COVERED_KEY, &text(&covered)),
            (LISTING_KEY, &text(&self.listing)),
            (seal::KEY, seal::BLANK),
        ])?;
        seal::seal(&mut bytes);
        Ok(bytes)
    }

    /// Returns how many rows it took.
    fn write_series(&self, key: &SeriesKey, shape: &Shape, writer: &mut Writer) -> usize {
        let mut rows = 0;
        let mut write = |span: Span, cells: &[(&str, Value)]| {
            rows += 1;
            let named = [("record", record_of(shape)), ("metric", &key.metric), ("labels", &key.labels)];
            writer.push(&[&named.map(|(name, text)| (name, text.into()))[..], &edges(span), cells].concat());
        };
        let all = shape.extent().unwrap_or_default();
        match shape {
            Shape::Runs(runs) => runs.iter().for_each(|(span, value)| write(*span, &[("value", (*value).into())])),
            Shape::Steps(steps) => {
                steps.within(all).for_each(|(span, values)| write(span, &[("steps", Value::Floats(values))]))
            }
            Shape::Cells(Cells { steps, scale_hints, dropped }) => {
                // A series of which every sample was dropped still has a row, to say so.
                let nothing = self
                    .covered
                    .hull()
                    .filter(|_| all.is_empty())
                    .map(|span| (Span::new(span.start, span.start), &[][..]));
                for (index, (span, cells)) in steps.within(all).chain(nothing).enumerate() {
                    let list = |of: fn(&Cell) -> i32| cells.iter().map(of).collect::<Vec<_>>();
                    let row = [
                        ("levels", Value::Integers(&list(|cell| cell.value.into()))),
                        ("peaks", Value::Integers(&list(|cell| cell.peak.into()))),
                        ("weights", Value::Integers(&list(|cell| cell.weight.into()))),
                        ("is_percent", Value::Flag(scale_hints.is_percent)),
                        ("has_fractions", Value::Flag(scale_hints.has_fractions)),
                        ("dropped", Value::Number(if index == 0 { *dropped as f64 } else { 0.0 })),
                    ];
                    write(span, &row);
                }
            }
        }
        rows
    }
}

impl Usage<'_> {
    fn write(&self, writer: &mut Writer) {
        let (machine, workload) = (&self.node.machine, self.pod.map(|pod| &pod.workload));
        let names = [
            Some(&*self.node.name),
            self.node.provider_id.as_deref(),
            machine.pool.as_deref(),
            machine.region.as_deref(),
            machine.instance_type.as_deref(),
            Some(machine.capacity_type().as_str()),
            Some(&*machine.gpu.name),
            workload.map(|workload| &*workload.namespace),
            workload.map(|workload| &*workload.kind),
            workload.map(|workload| &*workload.name),
            self.pod.map(|pod| &*pod.name),
        ];
        let labels = self.pod.map(|pod| {
            let nearest_first = pod.meta.iter().filter_map(|meta| meta.labels.at(self.at));
            json(&nearest_first.flat_map(Labels::iter).cloned().collect())
        });
        let hour = Span::starting(Time(self.at.0 - self.at.0.rem_euclid(Millis::HOUR.0)), Millis::HOUR);
        let mut row = vec![
            ("record", "usage".into()),
            ("labels", labels.as_deref().into()),
            ("node_gpus", f64::from(machine.gpu_count).into()),
        ];
        row.extend(edges(hour));
        row.extend(NAMES.into_iter().zip(names.map(Into::into)));
        row.extend(HOURS.into_iter().zip(self.hours.map(Into::into)));
        writer.push(&row);
    }
}

fn record_of(shape: &Shape) -> &'static str {
    match shape {
        Shape::Runs(_) => "state",
        Shape::Cells(_) => "device",
        Shape::Steps(_) => "steps",
    }
}

fn edges(span: Span) -> [(&'static str, Value<'static>); 2] {
    [("start_time", Value::Time(span.start)), ("end_time", Value::Time(span.end))]
}

/// These types have no part that JSON can't hold.
fn text(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
