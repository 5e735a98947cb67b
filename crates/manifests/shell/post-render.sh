#!/usr/bin/env bash
# Helm's post-renderer: applies the Kustomize component in this folder to the manifests on standard input.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "$0")" "$work/component"
cat >"$work/rendered.yaml"
printf 'resources: [rendered.yaml]\ncomponents: [component]\n' >"$work/kustomization.yaml"
kubectl kustomize "$work"
