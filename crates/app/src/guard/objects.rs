//! The objects that a verdict rests on, whole and as they are now.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use guard::{Objects, PAUSED_LABEL, Pausable, Target};
use kubernetes::Api;
use objects::ApiKind;
use serde_json::Value;

use crate::error::Result;

type List = Result<Rc<[Value]>, String>;

/// Each list is asked for once.
#[derive(Default)]
struct Lists(RefCell<BTreeMap<(String, ApiKind, String), List>>);

impl Lists {
    fn once(&self, cluster: &str, kind: &ApiKind, namespace: &str, list: impl FnOnce() -> List) -> List {
        self.0.borrow_mut().entry((cluster.to_owned(), kind.clone(), namespace.to_owned())).or_insert_with(list).clone()
    }
}

pub(super) struct Live<'a>(Option<&'a Api>, Lists);

impl<'a> Live<'a> {
    pub fn of(api: Option<&'a Api>) -> Self {
        Self(api, Lists::default())
    }
}

impl Objects for Live<'_> {
    fn list(&self, cluster: &str, kind: &ApiKind, namespace: &str) -> List {
        let api = self.0.ok_or("No cluster was read, so its object is not known. Add --context")?;
        self.1.once(cluster, kind, namespace, || listed(api, kind, Some(namespace), "").map(Rc::from))
    }
}

pub(super) struct Demo<'a>(&'a synth::Fleet, Lists);

impl<'a> Demo<'a> {
    pub fn of(fleet: &'a synth::Fleet) -> Self {
        Self(fleet, Lists::default())
    }
}

impl Objects for Demo<'_> {
    fn list(&self, cluster: &str, kind: &ApiKind, namespace: &str) -> List {
        let all = self.1.once(cluster, &ApiKind::new("", ""), "", || Ok(self.0.objects(cluster).into()))?;
        let is_it = |object: &&Value| {
            object["kind"] == *kind.kind && object["metadata"]["namespace"].as_str().unwrap_or_default() == namespace
        };
        Ok(all.iter().filter(is_it).cloned().collect())
    }
}

/// Every workload that was ever paused.
pub(super) fn with_record(api: &Api) -> Result<Vec<Target>, String> {
    let mut all = Vec::new();
    for kind in Pausable::all().filter(Pausable::keeps_object) {
        all.extend(
            listed(api, &kind.row.api_kind(), None, PAUSED_LABEL)?.into_iter().map(|object| Target { kind, object }),
        );
    }
    Ok(all)
}

fn listed(api: &Api, kind: &ApiKind, namespace: Option<&str>, selector: &str) -> Result<Vec<Value>, String> {
    let all = api
        .resource(kind)
        .and_then(|resource| resource.map_or(Ok(Vec::new()), |resource| api.whole(&resource, namespace, selector)));
    all.map_err(|error| format!("Asked for each {}, the API server {error}", kind.kind))
}
