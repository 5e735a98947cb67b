# scripts/krew-manifest adds the version and the archives of a release to this.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: gpuspend
spec:
  shortDescription: Audit GPU spend, and price each fix
  description: |
    Reads the history in a cluster's Prometheus, and puts every GPU-hour with a
    payer and a cause. It replays that history to price each fix, and writes the
    fix as manifests. It installs nothing in the cluster.
