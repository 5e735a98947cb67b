//! Lists objects a page at a time, so that only one page is ever held.

use std::collections::HashSet;

use model::{Limit, Name};
use objects::{ApiKind, Object};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Api, ApiError, escaped};

const PAGE_SIZE: usize = 500;
const MOST_RESTARTS: usize = 3;
const OBJECTS: Limit = Limit::count("a list", 2_000_000, "objects");
const PAGES: Limit = Limit::count("a list", 100_000, "pages");

/// A kind, as the server names it in paths and in RBAC.
#[derive(Clone, Debug)]
pub struct Resource {
    /// The kind and its group.
    pub kind: ApiKind,
    /// Its plural.
    pub name: Name,
    /// Whether its objects are in namespaces.
    pub is_namespaced: bool,
    /// `/api/v1`, or `/apis/GROUP/VERSION`.
    base: String,
}

impl Resource {
    /// A kind of the core group, all of whose plurals are regular.
    pub fn core(kind: &str) -> Self {
        let (name, is_namespaced) =
            (format!("{}s", kind.to_ascii_lowercase()).into(), !matches!(kind, "Node" | "Namespace"));
        Self { kind: ApiKind::new("", kind), name, is_namespaced, base: "/api/v1".to_owned() }
    }

    fn api_version(&self) -> &str {
        self.base.splitn(3, '/').last().unwrap_or_default()
    }

    pub(crate) fn path(&self, namespace: Option<&str>) -> String {
        let within = namespace.filter(|_| self.is_namespaced).map(|name| format!("/namespaces/{}", escaped(name)));
        format!("{}{}/{}", self.base, within.unwrap_or_default(), escaped(&self.name))
    }
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Continuation,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Continuation {
    r#continue: Option<String>,
}

impl Api {
    /// The resource of `kind`, in the version that the server prefers. None if it is not installed.
    pub fn resource(&self, kind: &ApiKind) -> Result<Option<Resource>, ApiError> {
        if kind.group.is_empty() {
            return Ok(Some(Resource::core(&kind.kind)));
        }
        let groups = self.discovered("/apis")?;
        let Some(group) = items(&groups["groups"]).find(|group| group["name"] == *kind.group) else { return Ok(None) };
        for version in [&group["preferredVersion"]].into_iter().chain(items(&group["versions"])) {
            let base =
                format!("/apis/{}/{}", escaped(&kind.group), escaped(version["version"].as_str().unwrap_or_default()));
            let served = self.discovered(&base)?;
            let mut resources = items(&served["resources"]).filter(|resource| resource["kind"] == *kind.kind);
            let found = resources
                .find_map(|listed| Some((listed["name"].as_str().filter(|name| !name.contains('/'))?, listed)));
            if let Some((name, listed)) = found {
                return Ok(Some(Resource {
                    kind: kind.clone(),
                    name: name.into(),
                    is_namespaced: listed["namespaced"] == true,
                    base,
                }));
            }
        }
        Ok(None)
    }

    fn discovered(&self, path: &str) -> Result<Value, ApiError> {
        let mut known = self.shared.discovered.lock();
        if !known.contains_key(path) {
            known.insert(path.to_owned(), self.json(path)?);
        }
        Ok(known[path].clone())
    }

    /// One object that is in no namespace.
    pub fn get(&self, resource: &Resource, name: &str) -> Result<Object, ApiError> {
        let json = self.json(&format!("{}/{}", resource.path(None), escaped(name)))?;
        Object::of(&resource.kind, json).map_err(|error| ApiError::unreadable(&error))
    }

    /// One object in a namespace, with all its fields.
    pub fn read(&self, resource: &Resource, namespace: &str, name: &str) -> Result<Value, ApiError> {
        self.json(&format!("{}/{}", resource.path(Some(namespace)), escaped(name)))
    }

    /// The objects of `resource` whose labels match `selector`, with all their fields.
    pub fn whole(&self, resource: &Resource, namespace: Option<&str>, selector: &str) -> Result<Vec<Value>, ApiError> {
        let mut all = Vec::new();
        self.list_json(resource, namespace, selector, &mut |mut json| {
            if json.is_object() {
                (json["apiVersion"], json["kind"]) = (resource.api_version().into(), (*resource.kind.kind).into());
                all.push(json);
            }
        })?;
        Ok(all)
    }

    /// Hands each object of `resource` to `each`, once. What was handed over stands even if the list then fails.
    ///
    /// Returns whether the continue token expired, so that the list is not of one moment.
    pub fn list(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        each: &mut dyn FnMut(Object),
    ) -> Result<bool, ApiError> {
        let mut unreadable = None;
        let has_expired = self.list_json(resource, namespace, "", &mut |mut json| {
            // The items of a built-in kind's list don't repeat it.
            if let Some(fields) = json.as_object_mut() {
                fields.insert("apiVersion".to_owned(), resource.api_version().into());
            }
            let name = json["metadata"]["name"].clone();
            match Object::of(&resource.kind, json) {
                Ok(object) => each(object),
                Err(error) => unreadable = Some(ApiError::Other(format!("{} {name}: {error}", resource.kind.kind))),
            }
        })?;
        unreadable.map_or(Ok(has_expired), Err)
    }

    /// Like [`Self::list`], with a label selector, and with each object as JSON.
    pub fn list_json(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        selector: &str,
        each: &mut dyn FnMut(Value),
    ) -> Result<bool, ApiError> {
        let (mut token, mut seen, mut tokens) = (String::new(), HashSet::new(), HashSet::new());
        let (mut has_expired, mut restarts) = (false, 0);
        loop {
            let query = format!("limit={PAGE_SIZE}&labelSelector={}&continue={}", escaped(selector), escaped(&token));
            let body = match self.bytes(&format!("{}?{query}", resource.path(namespace))) {
                Err(ApiError::Expired(next)) if restarts < MOST_RESTARTS => {
                    // The server may offer to go on in its newer state. Else the list starts over.
                    let next = next.filter(|next| !next.is_empty() && tokens.insert(next.clone()));
                    if next.is_none() {
                        restarts += 1;
                        tokens.clear();
                    }
                    (token, has_expired) = (next.unwrap_or_default(), true);
                    continue;
                }
                body => body?,
            };
            let page: Page = serde_json::from_slice(&body).map_err(|error| ApiError::unreadable(&error))?;
            for item in page.items.unwrap_or_default() {
                let json: Value = serde_json::from_str(item.get()).map_err(|error| ApiError::unreadable(&error))?;
                if seen.insert(format!("{}/{}", json["metadata"]["namespace"], json["metadata"]["name"])) {
                    each(json);
                }
            }
            token = page.metadata.r#continue.unwrap_or_default();
            if token.is_empty() {
                return Ok(has_expired);
            }
            OBJECTS.check(seen.len()).and(PAGES.check(tokens.len())).map_err(|limit| ApiError::Other(limit.into()))?;
            if !tokens.insert(token.clone()) {
                return Err(ApiError::Other("the pages of a list go round in a circle".to_owned()));
            }
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
