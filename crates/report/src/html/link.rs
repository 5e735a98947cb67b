use std::fmt;

use crate::documents::Subject;

/// A page and its parameters. It is relative, so the dashboard works under any prefix.
#[derive(Clone, Debug, Default)]
pub struct Link {
    /// Without its first slash.
    pub path: String,
    /// In order. A name may repeat.
    pub parameters: Vec<(String, String)>,
}

impl Link {
    /// The parameters of the window.
    pub const WINDOW: [&str; 3] = ["window", "from", "to"];
    /// Those of the filters.
    pub const FILTERS: [&str; 4] = ["where", "cluster", "namespace", "selector"];

    /// The values of the parameter `name`.
    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.parameters.iter().filter(move |(key, _)| key == name).map(|(_, value)| &**value)
    }

    /// Another page, for the same window and filters.
    pub fn to(&self, path: &str) -> Self {
        self.at(path).keeping(|name, _| Self::WINDOW.contains(&name) || Self::FILTERS.contains(&name))
    }

    /// Another page, with all the same parameters.
    pub fn at(&self, path: &str) -> Self {
        Self { path: path.to_owned(), parameters: self.parameters.clone() }
    }

    /// With one more parameter.
    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.parameters.push((name.to_owned(), value.into()));
        self
    }

    /// With `value` for `name`, unless it has one.
    pub fn with_default(self, name: &str, value: &str) -> Self {
        if self.values(name).next().is_some() { self } else { self.with(name, value) }
    }

    /// Without the parameters of these names.
    pub fn without(&self, names: &[&str]) -> Self {
        self.clone().keeping(|name, _| !names.contains(&name))
    }

    /// With the condition that `key` is `value`, in place of any that would be its alternative.
    pub fn narrowed(self, key: &str, value: &str) -> Self {
        let is_other = |condition: &str| {
            condition.split_once('=').is_none_or(|(other, _)| !other.trim().eq_ignore_ascii_case(key))
        };
        let others = self.keeping(|name, condition| if name == "where" { is_other(condition) } else { name != key });
        // A second `=` is part of the operator.
        others.with("where", format!("{key}={}{value}", if value.starts_with('=') { "=" } else { "" }))
    }

    /// With only the parameters whose name and value are kept.
    pub fn keeping(mut self, is_kept: impl Fn(&str, &str) -> bool) -> Self {
        self.parameters.retain(|(name, value)| is_kept(name, value));
        self
    }

    /// With `value` for `name`, in place of any other.
    pub fn set(&self, name: &str, value: impl Into<String>) -> Self {
        self.without(&[name]).with(name, value)
    }

    /// Without its window, and without what depends on that.
    pub(crate) fn without_window(&self) -> Self {
        self.without(&Self::WINDOW).without(&["against", "page"])
    }

    /// Which page of a long list it shows, from 1.
    pub fn page(&self) -> usize {
        self.values("page").find_map(|page| page.parse::<u32>().ok()).map_or(1, |page| page.max(1) as usize)
    }

    /// The page that tells most about `subject`.
    pub fn about(&self, Subject { kind, name, namespace, cluster }: &Subject) -> Option<Self> {
        let timeline = |subject| Some(self.to("timeline").with("subject", subject).with("in", cluster));
        match (&**kind, namespace) {
            ("Pool", _) => Some(self.to("cards").narrowed("cluster", cluster).narrowed("pool", name)),
            ("Model", _) => Some(self.to("explore").narrowed("model", name).with("by", "workload")),
            ("Team", _) => Some(self.to("team").with("name", name)),
            ("ClusterQueue" | "Queue", _) => Some(self.to("queues")),
            ("Volume", _) => None,
            (_, Some(namespace)) => timeline(format!("{kind}/{namespace}/{name}")),
            (_, None) => timeline(format!("{kind}/{name}")),
        }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.parameters).finish();
        let path = if self.path.is_empty() { "./" } else { &self.path };
        write!(f, "{path}{}{query}", if query.is_empty() { "" } else { "?" })
    }
}
