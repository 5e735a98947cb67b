//! One cluster with its Prometheus, which the tests that only read it share while they overlap.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use serde_json::{Value, json};
use synth::Fleet;

use super::control_plane::{ControlPlane, kubeconfig};
use super::prometheus::Prometheus;
use super::{Sandbox, fleet, window_flags};

/// 6 GPUs for 2 hours. Only the API has the labels of the namespace and of the custom owner.
const FLEET: &str = r#"
    hours = 2
    node = [{ gpus = 4, provider_id = "metal://1" }, { name = "n2", gpus = 2 }, { name = "web", gpus = 0 }]
    pod = [
      { name = "search/api", gpus = [0, 1], util = 40, labels = { team = "search" } },
      { name = "lab/notebook", gpus = [2], util = 0, kind = "StatefulSet" },
      { name = "lab/sweep", gpus = [3], kind = "CronJob", hours = [0, 1], ends = "Failed" },
      { name = "vision/train", node = "n2", kind = "PyTorchJob" },
      { name = "shop/web", node = "web", gpus = [] },
    ]
    [[object]]
    apiVersion = "v1"
    kind = "Namespace"
    metadata = { name = "lab", labels = { cost-center = "research" } }
    [[object]]
    apiVersion = "kubeflow.org/v1"
    kind = "PyTorchJob"
    metadata = { namespace = "vision", name = "train", uid = "uid-vision/PyTorchJob/train", labels = { cost-center = "vision" } }
"#;

pub struct Lab {
    pub plane: ControlPlane,
    pub prometheus: Prometheus,
    /// A Prometheus that is preferred by its labels, and has no GPU series.
    _decoy: Prometheus,
    pub fleet: Fleet,
}

impl Lab {
    pub fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Lab>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        let lab = shared.upgrade().unwrap_or_else(|| Arc::new(Self::start()));
        *shared = Arc::downgrade(&lab);
        lab
    }

    pub fn start() -> Self {
        let (plane, mut fleet) = (ControlPlane::start(), fleet(FLEET));
        plane.define("kubeflow.org", "PyTorchJob", "Namespaced");
        plane.apply("apiVersion: v1\nkind: Namespace\nmetadata: { name: monitoring }");
        plane.apply_shipped("rbac.yaml");
        let list = |resources: &[&str]| json!({ "apiGroups": [""], "resources": resources, "verbs": ["list"] });
        plane.populate(&mut fleet);
        plane.grant(
            "tenant",
            Some("lab"),
            json!([{ "apiGroups": ["", "apps", "batch"], "resources": ["*"], "verbs": ["get", "list"] }]),
        );
        plane.grant("viewer", None, json!([list(&["nodes", "pods", "services"])]));
        let forward = json!({ "apiGroups": [""], "resources": ["pods/portforward"], "verbs": ["get", "create"] });
        plane.grant("forwarder", None, json!([{ "apiGroups": ["*"], "resources": ["*"], "verbs": ["list"] }, forward]));

        let (prometheus, decoy) = (Prometheus::of(&fleet), Prometheus::start("", &[]));
        plane.serve(
            "monitoring",
            "apps",
            json!({ "app": "kube-prometheus-stack-prometheus" }),
            &[(decoy.port(), json!({}))],
        );
        plane.serve("monitoring", "gpus", json!({ "operated-prometheus": "true" }), &[(prometheus.port(), json!({}))]);
        Self { plane, prometheus, _decoy: decoy, fleet }
    }

    /// A home whose kubeconfig has one context, `default`, and where a GPU-hour costs 1.
    pub fn home(&self, user: Value) -> Sandbox {
        let sandbox = Sandbox::with_settings("[[price]]\ngpu_hour = 1");
        sandbox.write(".kube/config", kubeconfig(&[("default", &self.plane.url, user)]));
        sandbox
    }

    /// `command` for the fleet's window, as JSON.
    pub fn line(&self, command: &str) -> String {
        format!("{command} {} -o json", window_flags(self.fleet.window()))
    }

    /// The audit of its Prometheus alone.
    pub fn direct(&self) -> Value {
        let audit = self.home(json!({})).run(&self.line(&format!("audit --prometheus {}", self.prometheus.url))).json();
        // All else is the same with the API and without.
        audit.to_string().replace(" The API's field managers: manual-operations.", "").parse().unwrap()
    }
}
