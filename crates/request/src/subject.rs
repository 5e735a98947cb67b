use std::str::FromStr;

const SHORT_KINDS: [(&str, &str); 6] = [
    ("deploy", "deployment"),
    ("sts", "statefulset"),
    ("ds", "daemonset"),
    ("cj", "cronjob"),
    ("po", "pod"),
    ("no", "node"),
];

/// A workload, pod or node, named as `KIND/NAME` or `KIND/NAMESPACE/NAME`.
#[derive(Clone, Debug, PartialEq)]
pub struct SubjectName {
    /// The kind: singular, and in lower case.
    pub kind: String,
    /// The namespace, if one was typed.
    pub namespace: Option<String>,
    /// The name.
    pub name: String,
    pub(crate) text: String,
}

impl FromStr for SubjectName {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, &'static str> {
        let (kind, namespace, name) = match text.trim().split('/').collect::<Vec<_>>()[..] {
            [kind, name] if !kind.is_empty() && !name.is_empty() => (kind, None, name),
            [kind, namespace, name] if !name.is_empty() => (kind, Some(namespace.to_owned()), name),
            _ => {
                return Err(
                    "write KIND/NAME, such as deployment/chat, pod/chat-0 or node/gpu-1. workload/NAME takes any kind",
                );
            }
        };
        // kubectl prints a kind with its group.
        let kind = kind.split('.').next().unwrap_or(kind).to_ascii_lowercase();
        let long = SHORT_KINDS.iter().find(|(short, _)| *short == kind).map(|(_, long)| *long);
        let kind = long.unwrap_or(kind.trim_end_matches('s')).to_owned();
        Ok(Self { kind, namespace, name: name.to_owned(), text: text.to_owned() })
    }
}
