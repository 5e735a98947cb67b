//! The tool that deploys an object, as its labels and annotations show.

use serde_json::Value;

use crate::text::code;

/// The outermost first: Flux runs Helm, so the change belongs in Flux's object.
const MARKS: [(&str, &str, &str); 5] = [
    ("annotations", "argocd.argoproj.io/tracking-id", "Argo CD application"),
    ("labels", "argocd.argoproj.io/instance", "Argo CD application"),
    ("labels", "helm.toolkit.fluxcd.io/name", "Flux HelmRelease"),
    ("labels", "kustomize.toolkit.fluxcd.io/name", "Flux Kustomization"),
    ("annotations", "meta.helm.sh/release-name", "Helm release"),
];

/// As Markdown.
pub(crate) fn deployer_of(object: &Value) -> Option<String> {
    let metadata = &object["metadata"];
    let marked =
        MARKS.iter().find_map(|(place, key, tool)| Some((*tool, metadata[place][key].as_str()?.split(':').next()?)));
    // Argo CD before version 3 marks by this label alone, as do some charts.
    let by_instance =
        || Some(("Argo CD application or Helm release", metadata["labels"]["app.kubernetes.io/instance"].as_str()?));
    marked.or_else(by_instance).map(|(tool, name)| format!("{tool} {}", code(name)))
}

/// The namespace and the name of the Helm release that `object` is in. Argo CD renders a chart without Helm's
/// annotations, and leaves only the chart's labels.
pub(crate) fn helm_release_of(object: &Value) -> Option<(&str, &str)> {
    let (metadata, labels) = (&object["metadata"], &object["metadata"]["labels"]);
    let labelled =
        labels["app.kubernetes.io/instance"].as_str().filter(|_| labels["app.kubernetes.io/managed-by"] == "Helm");
    let name = metadata["annotations"]["meta.helm.sh/release-name"].as_str().or(labelled)?;
    Some((metadata["namespace"].as_str().unwrap_or_default(), name))
}
