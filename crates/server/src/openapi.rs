//! The API as OpenAPI 3.1, made from the endpoints and the documents themselves.

use request::parameters::MANIFESTS;
use request::{ENDPOINTS, Endpoint, Parameter};
use serde_json::{Map, Value, json};

use crate::api::WITH_CSV;

const ERRORS: [(&str, &str); 7] = [
    ("400", "A parameter can't be used"),
    ("401", "The token is missing or wrong"),
    ("403", "The caller may see only some teams, and this is about all"),
    ("404", "Nothing has that name"),
    ("429", "Too much is being asked at once"),
    ("502", "The source failed, and there is no earlier answer"),
    ("503", "The window is still being read"),
];
/// The routes that take no parameter, each with its media type.
const OTHERS: [(&str, &str, &str); 5] = [
    ("api/v1/status", "application/json", "When the main window was read, and any error since"),
    ("api/v1/openapi.json", "application/json", "This document"),
    ("metrics", "text/plain", "The main window, for Prometheus"),
    ("healthz", "text/plain", "Whether the server runs. It needs no token"),
    ("readyz", "text/plain", "503 until the main window has been read. It needs no token"),
];

pub(crate) fn document() -> Value {
    let (mut schemas, documents) = report::documents::components();
    let error = json!({ "error": { "type": "string" }, "parameter": { "type": ["string", "null"] } });
    schemas.insert("Error".to_owned(), json!({ "type": "object", "properties": error, "required": ["error"] }));
    let route = |endpoint: &Endpoint| {
        let name = endpoint.name;
        let schema = documents
            .iter()
            .find(|(schema_name, _)| schema_name.starts_with(&format!("gpuspend.{name}/")) && name != "manifests");
        let content = schema.map_or(
            json!({ "application/zip": {} }),
            |(_, schema)| json!({ "application/json": { "schema": schema } }),
        );
        let mut responses = Map::from_iter(ERRORS.map(|(status, words)| {
            let content = json!({ "application/json": { "schema": { "$ref": "#/components/schemas/Error" } } });
            (status.to_owned(), json!({ "description": words, "content": content }))
        }));
        let age = json!({ "description": "The seconds since its history was read", "schema": { "type": "integer" } });
        responses.insert(
            "200".to_owned(),
            json!({ "description": "The answer", "content": content, "headers": { "gpuspend-age": age } }),
        );
        let (summary, parameters) = (endpoint.summary, endpoint.parameters().map(parameter).collect::<Value>());
        let mut methods = json!({ "get": { "operationId": name, "summary": summary, "parameters": parameters, "responses": responses } });
        if endpoint.parameters().any(|parameter| parameter.name == MANIFESTS.name) {
            let others: Value =
                endpoint.parameters().filter(|other| other.name != MANIFESTS.name).map(parameter).collect();
            let body = json!({ "description": MANIFESTS.description(), "required": true, "content": { "application/yaml": {} } });
            methods["post"] =
                json!({ "summary": summary, "parameters": others, "requestBody": body, "responses": responses });
        }
        (format!("/api/v1/{name}"), methods)
    };
    let as_csv = |endpoint: &Endpoint| {
        let (path, mut methods) = route(endpoint);
        methods["get"]["operationId"] = format!("{}_csv", endpoint.name).into();
        methods["get"]["responses"]["200"]["content"] = json!({ "text/csv": {} });
        (format!("{path}.csv"), methods)
    };
    let with_csv = ENDPOINTS.iter().filter(|endpoint| WITH_CSV.contains(&endpoint.name));
    let other = |(path, kind, words): (&str, &str, &str)| {
        (
            format!("/{path}"),
            json!({ "get": { "summary": words, "responses": { "200": { "description": words, "content": { kind: {} } } } } }),
        )
    };
    json!({
        "openapi": "3.1.0",
        "info": { "title": "gpuspend", "version": env!("CARGO_PKG_VERSION") },
        "servers": [{ "url": "../.." }],
        "security": [{}, { "token": [] }],
        "paths": ENDPOINTS.iter().map(route).chain(with_csv.map(as_csv)).chain(OTHERS.map(other)).collect::<Map<_, _>>(),
        "components": { "schemas": schemas, "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
    })
}

fn parameter(parameter: Parameter) -> Value {
    json!({
        "name": parameter.name,
        "in": "query",
        "description": parameter.description(),
        "required": parameter.is_required(),
        "schema": parameter.schema(),
    })
}
