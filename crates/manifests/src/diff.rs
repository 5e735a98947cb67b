//! The JSON Patch (RFC 6902) that turns one object into another. What it removes, it tests first.

use serde_json::{Value, json};

pub(crate) fn patch(from: &Value, to: &Value) -> Vec<Value> {
    let mut operations = Vec::new();
    compare("", from, to, &mut operations);
    operations
}

fn compare(path: &str, from: &Value, to: &Value, operations: &mut Vec<Value>) {
    let below = |key: &str| format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"));
    let remove = |path: String, old: &Value| {
        [json!({ "op": "test", "path": path, "value": old }), json!({ "op": "remove", "path": path })]
    };
    match (from, to) {
        _ if from == to => {}
        (Value::Object(from), Value::Object(to)) => {
            operations.extend(
                from.iter().filter(|(key, _)| !to.contains_key(*key)).flat_map(|(key, old)| remove(below(key), old)),
            );
            for (key, new) in to {
                match from.get(key) {
                    Some(old) => compare(&below(key), old, new, operations),
                    None => operations.push(json!({ "op": "add", "path": below(key), "value": new })),
                }
            }
        }
        (Value::Array(from), Value::Array(to)) => {
            for (index, (old, new)) in from.iter().zip(to).enumerate().filter(|(_, (old, new))| old != new) {
                // An entry is found by its place, so make sure that it is still the one that was meant.
                let named = old
                    .get("name")
                    .map(|name| json!({ "op": "test", "path": format!("{path}/{index}/name"), "value": name }));
                operations.extend(named);
                compare(&format!("{path}/{index}"), old, new, operations);
            }
            let surplus = from.iter().enumerate().skip(to.len()).rev();
            operations.extend(surplus.flat_map(|(index, old)| remove(format!("{path}/{index}"), old)));
            operations.extend(
                to.iter().skip(from.len()).map(|new| json!({ "op": "add", "path": format!("{path}/-"), "value": new })),
            );
        }
        // `add` also replaces, and unlike `replace` it works on a file that leaves the field to its default.
        _ if !path.ends_with(|letter: char| letter.is_ascii_digit()) => {
            operations.push(json!({ "op": "add", "path": path, "value": to }))
        }
        _ => operations.extend(
            [("test", from), ("replace", to)].map(|(op, value)| json!({ "op": op, "path": path, "value": value })),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_added_to_and_never_written_anew() {
        let (short, long) = (json!({ "a/b": [1] }), json!({ "a/b": [1, 2] }));
        assert_eq!(patch(&short, &long), [json!({ "op": "add", "path": "/a~1b/-", "value": 2 })]);
        assert_eq!(patch(&long, &short)[0], json!({ "op": "test", "path": "/a~1b/1", "value": 2 }));
    }
}
