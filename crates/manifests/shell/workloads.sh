
# --- Workloads

# await_rollout NAMESPACE OBJECT
await_rollout() {
  local strategy
  strategy=$(field "$1" "$2" '{.spec.updateStrategy.type}') || exit
  [ "$strategy" != OnDelete ] || { say "$2 replaces a pod only when that is deleted." && return; }
  kube rollout status --namespace="$1" "$2" --timeout="${timeout}s" ||
    fail "the pods of $2 in $1 did not become ready. Run this again to go on waiting. \`kubectl describe pod\` shows why."
}

is_stopped() {
  local left
  left=$(pods_of "$1" "$2" | awk -F'|' '$4 != "leaving"') || exit
  [ -z "$left" ]
}

# await_stopped NAMESPACE OBJECT
await_stopped() { eventually is_stopped "$@" || fail "$2 in $1 still has pods. A GitOps tool may have set its replicas back."; }

# Starts a pod from the YAML of a spec, waits until it is ready, and removes it. It mounts and serves nothing:
# canary NAMESPACE SPEC
canary() {
  local outcome=0
  remove "$1" pod/gpuspend-canary
  kube create --namespace="$1" --filename=- <<YAML
apiVersion: v1
kind: Pod
metadata: {name: gpuspend-canary, labels: {gpuspend.io/made-by: plan}}
spec:
  activeDeadlineSeconds: $((timeout + 60))
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 0
  securityContext: {runAsNonRoot: true, runAsUser: 65535, seccompProfile: {type: RuntimeDefault}}
$2
YAML
  kube wait --namespace="$1" pod/gpuspend-canary --for=condition=Ready --timeout="${timeout}s" || outcome=$?
  [ "$outcome" = 0 ] || kube events --namespace="$1" --for=pod/gpuspend-canary >&2 || true
  remove "$1" pod/gpuspend-canary
  [ "$outcome" = 0 ] || fail "a canary pod did not become ready in $1, so nothing was moved. If the pool is full and can't grow, set IN_PLACE=1."
}

canary_image=${CANARY_IMAGE:-registry.k8s.io/pause:3.10}

# The JSONPath that prints a canary which is placed as the pod spec at PATH is: canary_like PATH
canary_like() {
  local security='{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}'
  printf 'jsonpath=  nodeSelector: {%s.nodeSelector}\n  tolerations: {%s.tolerations}\n' "$1" "$1"
  printf '  affinity:\n    nodeAffinity: {%s.affinity.nodeAffinity}\n  containers:\n' "$1"
  printf '{range %s.containers[*]}  - name: {.name}\n    image: %s\n    securityContext: {"%s"}\n    resources: {.resources}\n{end}' \
    "$1" "$canary_image" "$security"
}

# Proves that a new pool starts a node which offers this resource: canary_in_pool NAMESPACE POOL RESOURCE
canary_in_pool() {
  canary "$1" "  nodeSelector: {gpuspend.io/pool: \"$2\"}
  tolerations: [{operator: Exists, effect: NoSchedule}]
  containers:
  - name: canary
    image: $canary_image
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    resources: {limits: {$3: 1, cpu: 100m, memory: 64Mi}}"
}

# Patches a Deployment so that each new pod is ready before an old one stops. The first new pod is the canary. The
# Deployment's own strategy waits in an annotation, and comes back once the rollout is whole:
# roll NAMESPACE OBJECT PATCH INVERSE
roll() {
  local state strategy saved room='"maxSurge": 1, "maxUnavailable": 0'
  state=$(field "$1" "$2" '{.spec.strategy.type}|{.spec.strategy.rollingUpdate}|{.metadata.annotations.gpuspend\.io/rolling-update}') || exit
  IFS='|' read -r state strategy saved <<<"$state"
  if [ "$state" = Recreate ]; then
    restart "$@" .spec.template.spec
    return
  fi
  if [ "${IN_PLACE:-}" = 1 ]; then
    require_disruption_allowed "$1" "$2"
    room='"maxSurge": 0, "maxUnavailable": 1'
  fi
  if [ -n "$saved" ] || accepts "$1" "$2" "$3" 2>/dev/null; then
    saved=${saved:-$strategy}
    kube annotate --namespace="$1" "$2" --overwrite "gpuspend.io/rolling-update=$saved" >/dev/null
    kube patch --namespace="$1" "$2" --type=merge --patch="{\"spec\": {\"strategy\": {\"rollingUpdate\": {$room}}}}" >/dev/null
  fi
  patch_once "$@"
  kube rollout status --namespace="$1" "$2" --timeout="${timeout}s" ||
    fail "a new pod of $2 in $1 did not become ready, and the old pods still run. Run this again to go on waiting, or go back with the other script. If the pool is full and can't grow, set IN_PLACE=1."
  [ -z "$saved" ] || kube patch --namespace="$1" "$2" --type=merge >/dev/null \
    --patch="{\"metadata\": {\"annotations\": {\"gpuspend.io/rolling-update\": null}}, \"spec\": {\"strategy\": {\"rollingUpdate\": $saved}}}"
}

# Patches a workload whose old pods stop before its new ones start. A canary first proves that these find a node:
# restart NAMESPACE OBJECT PATCH INVERSE SPEC-PATH...
restart() {
  local ready spec path strategy
  if accepts "$1" "$2" "$3" 2>/dev/null; then
    ready=$(pods_of "$1" "$2" | awk -F'|' '$4 == "ready" { count++ } END { print count + 0 }') || exit
    strategy=$(field "$1" "$2" '{.spec.strategy.type}') || exit
    for path in "${@:5}"; do
      spec=$(kube patch --namespace="$1" "$2" --type=json --patch-file="$3" --dry-run=server --output="$(canary_like "$path")") || exit
      [ "${IN_PLACE:-}" = 1 ] || canary "$1" "$spec"
    done
    if [ "$ready" != 0 ]; then
      require_disruption_allowed "$1" "$2"
      [ "$strategy" != Recreate ] || require_no_minimum "$1" "$2"
      if [ "$ready" = 1 ] || [ "${2%%[./]*}" != statefulset ]; then
        confirm "$2 in $1 is down while it restarts, and loses what is only in its memory."
      fi
    fi
  fi
  patch_once "$1" "$2" "$3" "$4"
  [ "${2%%[./]*}" != statefulset ] || remove_stuck_pods "$1" "$2"
  case ${2%%[./]*} in deployment | statefulset) await_rollout "$1" "$2" ;; esac
}

# A StatefulSet waits for a pod that is not ready, even once that pod's template is taken back.
remove_stuck_pods() {
  local generation revision stuck pod
  generation=$(field "$1" "$2" '{.metadata.generation}') || exit
  kube wait --namespace="$1" "$2" --for="jsonpath={.status.observedGeneration}=$generation" --timeout="${timeout}s" >/dev/null
  revision=$(field "$1" "$2" '{.status.updateRevision}') || exit
  stuck=$(pods --namespace="$1" --selector="controller-revision-hash,controller-revision-hash!=$revision" |
    awk -F'|' -v name="${2#*/}" '$10 == "StatefulSet" && $11 == name && $4 == "" { print $2 }') || exit
  for pod in $stuck; do remove "$1" "pod/$pod"; done
}

# Pauses a workload whose object the plan did not read. What the field was waits in an annotation. PATCH is a merge
# patch with the word VALUE in it: pause NAMESPACE OBJECT JSONPATH PATCH VALUE
pause() {
  local was
  was=$(field "$1" "$2" "$3") || exit
  [ "$was" != "${5//\"/}" ] || { say "$2 is paused already." && return; }
  kube annotate --namespace="$1" "$2" --overwrite "gpuspend.io/before-pause=${was:-null}" >/dev/null
  kube patch --namespace="$1" "$2" --type=merge --patch="${4/VALUE/$5}"
}

# unpause NAMESPACE OBJECT JSONPATH PATCH VALUE
unpause() {
  local was now
  was=$(field "$1" "$2" '{.metadata.annotations.gpuspend\.io/before-pause}') || exit
  now=$(field "$1" "$2" "$3") || exit
  [ -n "$was" ] || { say "$2 was not paused by this step." && return; }
  case $was in null | true | false) ;; *[!0-9]*) fail "the annotation gpuspend.io/before-pause of $2 in $1 was changed." ;; esac
  [ "$now" != "${5//\"/}" ] || kube patch --namespace="$1" "$2" --type=merge --patch="${4/VALUE/$was}"
  kube annotate --namespace="$1" "$2" gpuspend.io/before-pause- >/dev/null
}

# require_paused NAMESPACE OBJECT JSONPATH PATCH VALUE
require_paused() {
  local now
  now=$(field "$1" "$2" "$3") || exit
  [ "$now" = "${5//\"/}" ] || fail "$2 in $1 is not paused."
}

# Kueue resumes a job that is suspended. So where it admits the job, one of the three functions above is called on the
# job's Workload instead: on_job FUNCTION NAMESPACE OBJECT JSONPATH PATCH VALUE
on_job() {
  local workloads workload queue
  workloads=$(kueue_workload "$2" "$3") || exit
  for workload in $workloads; do "$1" "$2" "$workload" '{.spec.active}' '{"spec": {"active": VALUE}}' false; done
  [ -z "$workloads" ] || return 0
  queue=$(field "$2" "$3" '{.metadata.labels.kueue\.x-k8s\.io/queue-name}') || exit
  [ -z "$queue" ] || fail "$3 in $2 is in Kueue's queue $queue, and no Workload of it was found."
  "$@"
}
