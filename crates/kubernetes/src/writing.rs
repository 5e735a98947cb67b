//! The only requests that change a cluster. None is sent twice, and only an eviction removes anything.

use http::header::CONTENT_TYPE;
use http::{Method, Request};
use serde_json::Value;

use crate::{Api, ApiError, Resource, escaped};

/// A field that the server does not know would be dropped, and the write would seem to have worked.
const OPTIONS: &str = "fieldManager=gpuspend-guard&fieldValidation=Strict";
const MERGE: &str = "application/merge-patch+json";

/// A connection that may write.
pub struct Writer(pub Api);

impl Writer {
    /// Makes `object`, and returns it as it is stored.
    pub fn create(&self, resource: &Resource, namespace: &str, object: &Value) -> Result<Value, ApiError> {
        self.send(Method::POST, &format!("{}?{OPTIONS}", resource.path(Some(namespace))), "application/json", object)
    }

    /// Merges `patch` into an object, and returns that. A `resourceVersion` in it is a condition.
    pub fn patch(&self, resource: &Resource, namespace: &str, name: &str, patch: &Value) -> Result<Value, ApiError> {
        self.send(Method::PATCH, &format!("{}?{OPTIONS}", path_of(resource, namespace, name)), MERGE, patch)
    }

    /// The same, with all the server's checks, and nothing stored.
    pub fn rehearse(&self, resource: &Resource, namespace: &str, name: &str, patch: &Value) -> Result<Value, ApiError> {
        self.send(Method::PATCH, &format!("{}?{OPTIONS}&dryRun=All", path_of(resource, namespace, name)), MERGE, patch)
    }

    /// Sends an `Eviction` of a pod.
    pub fn evict(&self, pods: &Resource, namespace: &str, name: &str, eviction: &Value) -> Result<Value, ApiError> {
        self.send(Method::POST, &format!("{}/eviction", path_of(pods, namespace, name)), "application/json", eviction)
    }

    /// The same, with all the server's checks, and no pod evicted.
    pub fn rehearse_eviction(
        &self,
        pods: &Resource,
        namespace: &str,
        name: &str,
        eviction: &Value,
    ) -> Result<Value, ApiError> {
        self.send(
            Method::POST,
            &format!("{}/eviction?dryRun=All", path_of(pods, namespace, name)),
            "application/json",
            eviction,
        )
    }

    fn send(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Result<Value, ApiError> {
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, content_type);
        let request =
            request.body(body.to_string().into_bytes()).map_err(|error| ApiError::Other(error.to_string()))?;
        serde_json::from_slice(&self.0.body_of(request)?).map_err(|error| ApiError::unreadable(&error))
    }
}

fn path_of(resource: &Resource, namespace: &str, name: &str) -> String {
    format!("{}/{}", resource.path(Some(namespace)), escaped(name))
}
