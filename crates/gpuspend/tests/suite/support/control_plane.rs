//! A real etcd and kube-apiserver on loopback, with RBAC.

use std::collections::BTreeMap;
use std::fs;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::blocking::Client;
use reqwest::{Certificate, Method};
use serde_json::{Value, json};
use synth::Fleet;
use tempfile::TempDir;

use super::certificates::{CERTIFICATES, write_certificates};
use super::network::Network;
use super::prometheus::client_builder;
use super::repository;
use super::server::{Server, free_port};

/// Each user's token is their name and `-secret`. Only `admin` has permissions of their own.
const USERS: [&str; 4] = ["admin", "tenant", "forwarder", "viewer"];

pub struct ControlPlane {
    pub url: String,
    pub client: Client,
    _servers: [Server; 2],
    pub network: Network,
    _folder: TempDir,
}

impl ControlPlane {
    pub fn start() -> Self {
        let (folder, [etcd_port, peer_port, port]) = (TempDir::new().unwrap(), [(); 3].map(|()| free_port()));
        let (etcd_url, peer_url) = (format!("http://127.0.0.1:{etcd_port}"), format!("http://127.0.0.1:{peer_port}"));
        let flags = format!(
            "--data-dir=etcd --unsafe-no-fsync --listen-client-urls={etcd_url} --advertise-client-urls={etcd_url} \
             --listen-peer-urls={peer_url} --initial-advertise-peer-urls={peer_url} --initial-cluster=default={peer_url}"
        );
        let etcd = Server::start("etcd", &flags, folder.path());

        let socket = folder.path().join("network");
        let connection = json!({ "proxyProtocol": "HTTPConnect", "transport": { "uds": { "udsName": socket } } });
        let egress = json!({
            "apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration",
            "egressSelections": [{ "name": "cluster", "connection": connection }],
        });
        let tokens = USERS.map(|user| {
            format!("{user}-secret,{user},{user},{}\n", if user == "admin" { "system:masters" } else { "staff" })
        });
        fs::write(folder.path().join("egress.json"), egress.to_string()).unwrap();
        fs::write(folder.path().join("tokens.csv"), tokens.concat()).unwrap();
        write_certificates(folder.path());
        let client = client_builder()
            .tls_certs_only([Certificate::from_pem(CERTIFICATES.authority.as_bytes()).unwrap()])
            .build()
            .unwrap();
        let network = Network::start(&socket);
        let flags = format!(
            "--etcd-servers={etcd_url} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} \
             --endpoint-reconciler-type=none --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=ca.crt \
             --token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-key-file=server.crt \
             --service-account-signing-key-file=server.key --service-account-issuer=https://kubernetes.default.svc \
             --service-cluster-ip-range=10.96.0.0/24 --disable-admission-plugins=ServiceAccount,TaintNodesByCondition \
             --egress-selector-config-file=egress.json"
        );
        let (mut api, url) =
            (Server::start("kube-apiserver", &flags, folder.path()), format!("https://127.0.0.1:{port}"));
        api.wait_for(|_| {
            client.get(format!("{url}/readyz")).bearer_auth("admin-secret").send().ok()?.error_for_status().ok()
        });
        Self { url, client, _servers: [api, etcd], network, _folder: folder }
    }

    /// The answer's body. A kind or a right that was just made takes a moment to be known, so a failure is tried again.
    pub fn send(&self, method: Method, path: &str, body: &Value) -> Value {
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        for attempts_left in (0..100).rev() {
            let request =
                self.client.request(method.clone(), format!("{}{path}", self.url)).bearer_auth("admin-secret");
            let response = request.header("Content-Type", content_type).body(body.to_string()).send().unwrap();
            let (status, text) = (response.status(), response.text().unwrap());
            if status.is_success() {
                return serde_json::from_str(&text).unwrap();
            }
            assert!(attempts_left > 0 && [404, 429].contains(&status.as_u16()), "{method} {path}: {text}");
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        unreachable!()
    }

    /// Creates `object` with its status, and returns the UID that it got.
    pub fn create(&self, object: &Value) -> String {
        let (version, kind) = (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap().to_lowercase());
        let namespace =
            object["metadata"]["namespace"].as_str().map(|name| format!("/namespaces/{name}")).unwrap_or_default();
        let path = format!("/api{}/{version}{namespace}/{}", if version == "v1" { "" } else { "s" }, plural(&kind));
        let mut new = object.clone();
        new["metadata"].as_object_mut().unwrap().retain(|key, _| key != "uid" && key != "creationTimestamp");
        let metadata = self.send(Method::POST, &path, &new)["metadata"].take();
        if object.get("status").is_some() && kind != "node" {
            let path = format!("{path}/{}/status", metadata["name"].as_str().unwrap());
            self.send(Method::PATCH, &path, &json!({ "status": object["status"] }));
        }
        metadata["uid"].as_str().unwrap().to_owned()
    }

    /// Creates each object of a YAML text.
    pub fn apply(&self, yaml: &str) {
        serde_saphyr::from_multiple::<Value>(yaml).unwrap().iter().for_each(|object| drop(self.create(object)));
    }

    pub fn apply_shipped(&self, name: &str) {
        self.apply(&fs::read_to_string(repository().join("deploy").join(name)).unwrap());
    }

    /// Creates the objects of `fleet`, whose pods then have the UIDs that the server gave them.
    pub fn populate(&self, fleet: &mut Fleet) {
        self.populate_as("", fleet);
    }

    /// The same for one of its clusters.
    pub fn populate_as(&self, cluster: &str, fleet: &mut Fleet) {
        let mut uids: BTreeMap<String, String> = BTreeMap::new();
        for mut object in fleet.objects(cluster) {
            if object["kind"] == "Node" {
                object["status"]["addresses"] = json!([{ "type": "InternalIP", "address": "192.0.2.1" }]);
            }
            let text =
                uids.iter().fold(object.to_string(), |text, (old, new)| text.replace(old, &format!("\"{new}\"")));
            let (uid, metadata) = (self.create(&serde_json::from_str(&text).unwrap()), &object["metadata"]);
            let name = format!(
                "{}/{}",
                metadata["namespace"].as_str().unwrap_or_default(),
                metadata["name"].as_str().unwrap()
            );
            if let Some(pod) = fleet.pods.iter_mut().rfind(|pod| object["kind"] == "Pod" && pod.name == name) {
                pod.uid = Some(uid.clone());
            }
            uids.extend(metadata["uid"].is_string().then(|| (metadata["uid"].to_string(), uid)));
        }
    }

    /// Puts the server at `port` behind a service on port 9090, with a pod for each set of `labels`.
    pub fn serve(&self, namespace: &str, name: &str, service_labels: Value, pods: &[(u16, Value)]) {
        let metadata = |name: &str, labels: &Value| json!({ "namespace": namespace, "name": name, "labels": labels });
        let mut endpoints = Vec::new();
        for (number, (port, labels)) in pods.iter().enumerate() {
            let (pod, mut labels) = (format!("{name}-{number}"), labels.clone());
            let address = self.network.attach(&pod, *port);
            labels["serves"] = name.into();
            let container =
                json!({ "name": "main", "image": "none", "ports": [{ "name": "web", "containerPort": 19090 }] });
            self.create(&json!({
                "apiVersion": "v1", "kind": "Pod", "metadata": metadata(&pod, &labels),
                "spec": { "nodeName": "web", "containers": [container] }, "status": { "phase": "Running", "podIP": address },
            }));
            endpoints
                .push(json!({ "ip": address, "targetRef": { "kind": "Pod", "namespace": namespace, "name": pod } }));
        }
        let port = if name == "thanos-querier" { 9091 } else { 9090 };
        self.create(&json!({
            "apiVersion": "v1", "kind": "Service", "metadata": metadata(name, &service_labels),
            "spec": { "selector": { "serves": name }, "ports": [{ "name": "web", "port": port, "targetPort": "web" }] },
        }));
        let subsets = Vec::from_iter(
            (!pods.is_empty()).then(|| json!({ "addresses": endpoints, "ports": [{ "name": "web", "port": 19090 }] })),
        );
        self.create(&json!({ "apiVersion": "v1", "kind": "Endpoints", "metadata": metadata(name, &json!({})), "subsets": subsets }));
    }

    /// Installs a custom resource that takes any fields. Its version is `v1`, unless one follows the group.
    pub fn define(&self, group: &str, kind: &str, scope: &str) {
        let (group, version) = group.split_once('/').unwrap_or((group, "v1"));
        let plural = plural(kind);
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        self.create(&json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": { "name": format!("{plural}.{group}") },
            "spec": {
                "group": group, "scope": scope, "names": { "kind": kind, "plural": plural },
                "versions": [{ "name": version, "served": true, "storage": true, "schema": schema }],
            },
        }));
    }

    /// Gives `user` the `rules`, in `namespace` or else everywhere.
    pub fn grant(&self, user: &str, namespace: Option<&str>, rules: Value) {
        let (kind, version) =
            (if namespace.is_some() { "Role" } else { "ClusterRole" }, "rbac.authorization.k8s.io/v1");
        let metadata = json!({ "name": user, "namespace": namespace });
        self.create(&json!({ "apiVersion": version, "kind": kind, "metadata": metadata, "rules": rules }));
        self.create(&json!({
            "apiVersion": version, "kind": format!("{kind}Binding"), "metadata": metadata,
            "roleRef": { "kind": kind, "name": user }, "subjects": [{ "kind": "User", "name": user }],
        }));
    }

    /// A token of the service account in the shipped RBAC.
    pub fn shipped_token(&self) -> String {
        let answer = self.send(
            Method::POST,
            "/api/v1/namespaces/gpuspend/serviceaccounts/gpuspend/token",
            &json!({ "spec": {} }),
        );
        answer["status"]["token"].as_str().unwrap().to_owned()
    }
}

pub fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    kind.strip_suffix('y').map_or_else(|| format!("{}s", kind.trim_end_matches('s')), |stem| format!("{stem}ies"))
}

/// A kubeconfig with a context for each name, server and user. The first is current, and all have the namespace `lab`.
pub fn kubeconfig(contexts: &[(&str, &str, Value)]) -> String {
    let authority = BASE64_STANDARD.encode(&CERTIFICATES.authority);
    let each = |part: &dyn Fn(&(&str, &str, Value)) -> Value| contexts.iter().map(part).collect::<Value>();
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": contexts[0].0,
        "clusters": each(&|(name, server, _)| json!({ "name": name, "cluster": { "server": server, "certificate-authority-data": authority } })),
        "users": each(&|(name, _, user)| json!({ "name": name, "user": user })),
        "contexts": each(&|(name, ..)| json!({ "name": name, "context": { "cluster": name, "user": name, "namespace": "lab" } })),
    });
    serde_saphyr::to_string(&config).unwrap()
}

pub fn user(name: &str) -> Value {
    json!({ "token": format!("{name}-secret") })
}
