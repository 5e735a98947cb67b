//! Keeps a result short by cutting its lists. Totals are never cut, and each cut is told.

use serde_json::{Map, Value, json};

const USUAL_COUNT: usize = 10;
const MOST_COUNT: usize = 200;
/// These are for charts, or tell what others do in more detail.
const ONLY_WHEN_ASKED: [&str; 6] =
    ["/days", "/plan/workloads", "/by_hour_of_day", "/breakdown", "/top_workloads", "/autoscaled_pools"];
/// So is this, of a document or of a row.
const TIMELINE: &str = "/timeline";
/// To cut these would hide what the figures lack, or are of.
const NEVER_CUT: [&str; 8] =
    ["/gaps", "/inputs", "/optional_inputs", "/filters", "/caveats", "/by", "/only", "/without"];

pub(crate) struct Paging {
    list: Option<String>,
    offset: usize,
    count: usize,
}

impl Paging {
    /// Takes its own arguments out.
    pub fn take(arguments: &mut Map<String, Value>) -> Result<Self, String> {
        let mut take = |name: &str| arguments.remove(name).filter(|value| !value.is_null());
        let list = take("list").map(|value| {
            value.as_str().map(|pointer| format!("/{}", pointer.trim_start_matches('/'))).ok_or("`list`: give text")
        });
        let mut number = |name: &str, most: usize| {
            let whole = |value: Value| {
                value.as_u64().or_else(|| value.as_str()?.parse().ok()).and_then(|number| usize::try_from(number).ok())
            };
            take(name)
                .map(|value| {
                    whole(value)
                        .filter(|number| *number <= most)
                        .ok_or(format!("`{name}`: give a whole number, at most {most}"))
                })
                .transpose()
        };
        let (offset, count) = (number("offset", u32::MAX as usize)?.unwrap_or(0), number("count", MOST_COUNT)?);
        if offset > 0 && list.is_none() {
            return Err("`offset`: also give the `list` that it is in, such as /rows".to_owned());
        } else if count == Some(0) && list.is_some() {
            return Err("`count`: a page has at least one item".to_owned());
        }
        Ok(Self { list: list.transpose()?, offset, count: count.unwrap_or(USUAL_COUNT) })
    }

    /// Cuts `document`, and returns the cuts.
    pub fn apply(&self, document: &mut Value) -> Result<Vec<Value>, String> {
        if let Some(list) = self.list.as_ref().filter(|list| !document.pointer(list).is_some_and(Value::is_array)) {
            return Err(format!("`list`: this result has no list at {list}"));
        }
        let mut cuts = Vec::new();
        self.cut(document, "", &mut cuts);
        Ok(cuts)
    }

    fn cut(&self, value: &mut Value, pointer: &str, cuts: &mut Vec<Value>) {
        match value {
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(name, field)| self.cut(field, &format!("{pointer}/{name}"), cuts))
            }
            Value::Array(items) if !NEVER_CUT.contains(&pointer) => {
                let (total, (offset, count)) = (items.len(), self.part_of(pointer));
                // A step's shell functions are long and always the same, so they come only when they are asked for.
                let is_library =
                    |file: &Value| file["path"].as_str().is_some_and(|path| path.ends_with(manifests::LIBRARY));
                let count = items
                    .iter()
                    .position(is_library)
                    .filter(|_| self.list.is_none())
                    .map_or(count, |place| count.min(place));
                *items = items.drain(..).skip(offset).take(count).collect();
                if items.len() < total {
                    let next = Some(offset + items.len()).filter(|next| *next < total);
                    cuts.push(json!({ "list": pointer, "total": total, "offset": offset, "next_offset": next }));
                }
                (offset..).zip(items).for_each(|(place, item)| self.cut(item, &format!("{pointer}/{place}"), cuts));
            }
            _ => {}
        }
    }

    /// The offset and the count.
    fn part_of(&self, pointer: &str) -> (usize, usize) {
        let below = |outer: &str, inner: &str| {
            inner.strip_prefix(outer)?.strip_prefix('/')?.split('/').next()?.parse::<usize>().ok()
        };
        match self.list.as_deref() {
            Some(list) if list == pointer => (self.offset, self.count),
            Some(list) if below(list, pointer).is_some() => (0, USUAL_COUNT),
            Some(list) => below(pointer, list).map_or((0, 0), |place| (place, 1)),
            None if ONLY_WHEN_ASKED.contains(&pointer) || pointer.ends_with(TIMELINE) => (0, 0),
            // Such as the subjects of a step.
            None if pointer.contains(|letter: char| letter.is_ascii_digit()) => (0, USUAL_COUNT),
            None => (0, self.count),
        }
    }
}

pub(crate) fn properties() -> [(String, Value); 3] {
    let whole = |words: String| json!({ "type": "integer", "minimum": 0, "description": words });
    [
        ("count", whole(format!("How many items of each list to give, at most {MOST_COUNT} [default: {USUAL_COUNT}]"))),
        ("list", json!({ "type": "string", "description": "To page: one `list` of an earlier result's `cut`, such as /findings. Only it is given" })),
        ("offset", whole("To page: that list's `next_offset`".to_owned())),
    ]
    .map(|(name, schema)| (name.to_owned(), schema))
}

pub(crate) fn cut_schema() -> Value {
    let properties = json!({
        "list": { "type": "string", "description": "Its JSON pointer in the whole document." },
        "total": { "type": "integer" },
        "offset": { "type": "integer" },
        "next_offset": { "type": ["integer", "null"] },
    });
    let words = "The lists of `document` that are cut short. Totals count all items.";
    json!({ "type": "array", "description": words, "items": { "type": "object", "properties": properties } })
}
