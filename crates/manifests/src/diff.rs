//! The JSON Patch (RFC 6902) that turns one object into another. What it removes, it tests first.

use serde_json::{Value, json};

/// What a patch is applied to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    /// The live object. The patch tests all that it changes, so that it fails on an object which has changed since.
    Cluster,
    /// A file, which may leave fields to their defaults.
    Git,
}

pub(crate) fn patch(from: &Value, to: &Value, target: Target) -> Vec<Value> {
    let mut operations = Vec::new();
    compare("", from, to, target, &mut operations);
    operations
}

fn compare(path: &str, from: &Value, to: &Value, target: Target, operations: &mut Vec<Value>) {
    // A test for null passes where the field is absent.
    let guard = |path: &str, old: &Value| {
        (target == Target::Cluster).then(|| json!({ "op": "test", "path": path, "value": old }))
    };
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
                    Some(old) => compare(&below(key), old, new, target, operations),
                    None => operations.extend(
                        guard(&below(key), &Value::Null)
                            .into_iter()
                            .chain([json!({ "op": "add", "path": below(key), "value": new })]),
                    ),
                }
            }
        }
        (Value::Array(from), Value::Array(to)) => {
            // Of a container's arguments only a few were read.
            operations.extend(
                guard(path, &from.clone().into()).filter(|_| from.len() != to.len() && !path.ends_with("/args")),
            );
            for (index, (old, new)) in from.iter().zip(to).enumerate().filter(|(_, (old, new))| old != new) {
                // An entry is found by its place, so make sure that it is still the one that was meant.
                let named = old
                    .get("name")
                    .map(|name| json!({ "op": "test", "path": format!("{path}/{index}/name"), "value": name }));
                operations.extend(named);
                compare(&format!("{path}/{index}"), old, new, target, operations);
            }
            let surplus = from.iter().enumerate().skip(to.len()).rev();
            operations.extend(surplus.flat_map(|(index, old)| remove(format!("{path}/{index}"), old)));
            operations.extend(
                to.iter().skip(from.len()).map(|new| json!({ "op": "add", "path": format!("{path}/-"), "value": new })),
            );
        }
        // `add` also replaces, and unlike `replace` it works on a file that leaves the field to its default.
        _ if !path.ends_with(|letter: char| letter.is_ascii_digit()) => {
            operations.extend(guard(path, from).into_iter().chain([json!({ "op": "add", "path": path, "value": to })]))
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
        assert_eq!(patch(&short, &long, Target::Git), [json!({ "op": "add", "path": "/a~1b/-", "value": 2 })]);
        assert_eq!(patch(&long, &short, Target::Git)[0], json!({ "op": "test", "path": "/a~1b/1", "value": 2 }));
    }

    #[test]
    fn a_patch_for_the_cluster_tests_all_that_it_changes() {
        let (old, new) = (json!({ "list": [1], "n": 1 }), json!({ "added": 2, "list": [1, 2], "n": 2 }));
        let mut tests = patch(&old, &new, Target::Cluster);
        tests.retain(|operation| operation["op"] == "test");
        let tested: Vec<_> = tests.iter().map(|test| (test["path"].as_str().unwrap(), &test["value"])).collect();
        assert_eq!(tested, [("/added", &Value::Null), ("/list", &json!([1])), ("/n", &json!(1))]);
    }
}
