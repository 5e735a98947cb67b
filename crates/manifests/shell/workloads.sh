
# --- Workloads

# Whether a rollout ends within TIMEOUT. A Deployment gives up after its own deadline, which a new GPU node and a large
# model often miss: rolls_out NAMESPACE OBJECT
rolls_out() {
  local deadline=$((SECONDS + timeout)) error
  until { error=$(kube rollout status --namespace="$1" "$2" --timeout="$((deadline - SECONDS))s" 2>&1 >&4); } 4>&1; do
    case $error in *'progress deadline'*) sleep 5 ;; *) say "$error" && return 1 ;; esac
    [ "$SECONDS" -lt "$deadline" ] || return 1
  done
}

# await_rollout NAMESPACE OBJECT
await_rollout() {
  local strategy
  strategy=$(field "$1" "$2" '{.spec.updateStrategy.type}') || exit
  [ "$strategy" != OnDelete ] || { say "$2 replaces a pod only when that is deleted." && return; }
  rolls_out "$1" "$2" ||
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
  canary_namespace=$1
  trap 'remove "$canary_namespace" pod/gpuspend-canary' EXIT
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
  trap - EXIT
  remove "$1" pod/gpuspend-canary
  [ "$outcome" = 0 ] || fail "a canary pod did not become ready in $1, so nothing was moved. If the pool is full and can't grow, set IN_PLACE=1."
}

canary_image=${CANARY_IMAGE:-registry.k8s.io/pause:3.10}

# The JSONPath that prints a canary which is placed as the pod spec at PATH is: canary_like PATH
canary_like() {
  local security='{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}'
  printf 'jsonpath=  nodeSelector: {%s.nodeSelector}\n  tolerations: {%s.tolerations}\n' "$1" "$1"
  printf '  affinity: {%s.affinity}\n  topologySpreadConstraints: {%s.topologySpreadConstraints}\n  containers:\n' "$1" "$1"
  printf '{range %s.containers[*]}  - name: {.name}\n    image: %s\n    securityContext: {"%s"}\n    resources: {.resources}\n{end}' \
    "$1" "$canary_image" "$security"
}

# A volume may hold a pod in its zone. So there is a canary for each zone in which one of these `pods` has a claim:
# canaries NAMESPACE SPEC PODS
canaries() {
  local nodes zones zone
  [ "${IN_PLACE:-}" != 1 ] || return 0
  nodes=$(awk -F'|' '$7 != "" { print $3 }' <<<"$3")
  zones=$(kube get nodes --output='jsonpath={range .items[*]}{.metadata.name}|{.metadata.labels.topology\.kubernetes\.io/zone}{"\n"}{end}' |
    awk_with "$nodes" '($1 in listed) && $2 != "" && !seen[$2]++ { print $2 }') || exit
  [ -n "$zones" ] || canary "$1" "$2"
  for zone in $zones; do
    canary "$1" "$(sed -e '1s/: *$/: {}/' -e "1s|}\$|, \"topology.kubernetes.io/zone\": \"$zone\"}|" -e '1s/{, /{/' <<<"$2")"
  done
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
    restart "$@" 0 .spec.template.spec
    return
  fi
  if [ "${IN_PLACE:-}" = 1 ]; then
    # A rollout that is under way has used the budget, and must be able to go on or back.
    [ -n "$saved" ] || require_disruption_allowed "$1" "$2"
    room='"maxSurge": 0, "maxUnavailable": 1'
  fi
  if [ -n "$saved" ] || accepts "$1" "$2" "$3" 2>/dev/null; then
    saved=${saved:-$strategy}
    kube annotate --namespace="$1" "$2" --overwrite "gpuspend.io/rolling-update=$saved" >/dev/null
    kube patch --namespace="$1" "$2" --type=merge --patch="{\"spec\": {\"strategy\": {\"rollingUpdate\": {$room}}}}" >/dev/null
  fi
  patch_once "$@"
  rolls_out "$1" "$2" ||
    fail "a new pod of $2 in $1 did not become ready, and the old pods still run. Run this again to go on waiting, or go back with the other script. If the pool is full and can't grow, set IN_PLACE=1."
  [ -z "$saved" ] || kube patch --namespace="$1" "$2" --type=merge >/dev/null \
    --patch="{\"metadata\": {\"annotations\": {\"gpuspend.io/rolling-update\": null}}, \"spec\": {\"strategy\": {\"rollingUpdate\": $saved}}}"
}

# Patches a workload whose old pods stop before its new ones start. A canary first proves that these find a node. If
# they do not become ready even so, the patch is taken back. PODS is how many pods a custom kind will replace:
# restart NAMESPACE OBJECT PATCH INVERSE PODS SPEC-PATH...
restart() {
  local kind=${2%%[./]*} old ready=0 spec path state strategy current next
  old=$(pods_of "$1" "$2") || exit
  if accepts "$1" "$2" "$3" 2>/dev/null; then
    ready=$(awk -F'|' '$4 == "ready" { count++ } END { print count + 0 }' <<<"$old")
    state=$(field "$1" "$2" '{.spec.strategy.type}|{.status.currentRevision}|{.status.updateRevision}') || exit
    IFS='|' read -r strategy current next <<<"$state"
    # A rollout that is stuck has used the budget, and must be able to go back.
    if [ "$current" = "$next" ] || has_ready_pods "$1" "$2"; then
      for path in "${@:6}"; do
        spec=$(kube patch --namespace="$1" "$2" --type=json --patch-file="$3" --dry-run=server --output="$(canary_like "$path")") || exit
        canaries "$1" "$spec" "$old"
      done
      [ "$ready" = 0 ] || require_disruption_allowed "$1" "$2"
      [ "$ready" = 0 ] || [ "$strategy" != Recreate ] || require_no_minimum "$1" "$2"
      if [ "$ready" = 1 ] || { [ "$ready" != 0 ] && [ "$kind" != statefulset ]; }; then
        confirm "$2 in $1 may be down while it restarts, and loses what is only in its memory."
      fi
    fi
  fi
  patch_once "$1" "$2" "$3" "$4"
  [ "$kind" != statefulset ] || remove_stuck_pods "$1" "$2"
  case $kind in
    deployment | statefulset) (await_rollout "$1" "$2") 2>/dev/null && return ;;
    *) eventually has_ready_pods "$1" "$2" "$(cut -d'|' -f12 <<<"$old")" $((ready < $5 ? ready : $5)) && return ;;
  esac
  patch_once "$1" "$2" "$4" "$3"
  [ "$kind" != statefulset ] || remove_stuck_pods "$1" "$2"
  fail "the new pods of $2 in $1 did not become ready, so its patch was taken back. \`kubectl events\` shows why."
}

# Whether all pods of a workload are ready, and so many of them are new: has_ready_pods NAMESPACE OBJECT [OLD-UIDS NEW]
has_ready_pods() {
  local all
  all=$(pods_of "$1" "$2") || exit
  awk_with "${3:-}" '$0 != "" && $4 == "" { waits = 1 } $4 == "ready" && !($12 in listed) { new++ } END { exit waits || new < '"${4:-0}"' }' <<<"$all"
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

# An annotation, whose paused value has quotes, pauses with any text: is_paused VALUE PAUSED-VALUE
is_paused() { case $2 in \"*) [ -n "$1" ] ;; *) [ "$1" = "$2" ] ;; esac; }

# Pauses a workload whose object the plan did not read. What the field was waits in an annotation. PATCH is a merge
# patch with the word VALUE in it: pause NAMESPACE OBJECT JSONPATH PATCH VALUE
pause() {
  local was
  was=$(field "$1" "$2" "$3") || exit
  if is_paused "$was" "$5"; then say "$2 is paused already." && return; fi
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
  ! is_paused "$now" "$5" || kube patch --namespace="$1" "$2" --type=merge --patch="${4/VALUE/$was}"
  kube annotate --namespace="$1" "$2" gpuspend.io/before-pause- >/dev/null
}

# require_paused NAMESPACE OBJECT JSONPATH PATCH VALUE
require_paused() {
  local now
  now=$(field "$1" "$2" "$3") || exit
  is_paused "$now" "$5" || fail "$2 in $1 is not paused."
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
