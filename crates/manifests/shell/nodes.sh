
# --- Nodes

# Sets an annotation to true on the nodes that still exist, and marks those that did not have it:
# keep_nodes ANNOTATION NODE...
keep_nodes() {
  local node state
  for node in "${@:2}"; do
    state=$(kube get "node/$node" --ignore-not-found --output="jsonpath={.kind}{.metadata.annotations.${1//./\\.}}") || exit
    case $state in '' | *true) ;; *) kube annotate "node/$node" --overwrite "$1=true" gpuspend.io/kept=true ;; esac
  done
}

# release_nodes ANNOTATION NODE...
release_nodes() {
  local node mark
  for node in "${@:2}"; do
    mark=$(kube get "node/$node" --ignore-not-found --output='jsonpath={.metadata.annotations.gpuspend\.io/kept}') || exit
    [ -z "$mark" ] || kube annotate "node/$node" "$1-" gpuspend.io/kept-
  done
}

# Keeps the autoscaler off each node of a pool that has data on it. An undo leaves these annotations:
# keep_nodes_with_data SELECTOR ANNOTATION
keep_nodes_with_data() {
  local with_data nodes node
  with_data=$(nodes_with_data) || exit
  nodes=$(names '' nodes --selector="$1") || exit
  for node in $nodes; do
    if grep -qxF -e "${node#node/}" <<<"$with_data"; then
      say "$node keeps data, in a local volume or a hostPath, so it stays."
      kube annotate "$node" --overwrite "$2=true" gpuspend.io/kept-
    fi
  done
}

# An autoscaler also drains a node that is partly used. This keeps it off the jobs and notebooks that run now:
# protect_jobs SELECTOR ANNOTATION=VALUE
protect_jobs() {
  local nodes jobs namespace pod
  nodes=$(names '' nodes --selector="$1" | cut -d/ -f2) || exit
  jobs=$(pods --all-namespaces |
    awk_with "$nodes" '($3 in listed) && $10 !~ /^(DaemonSet|Node)$/ && ($9 != "" || $10 !~ /^(ReplicaSet|StatefulSet)$/) { print $1, $2 }') || exit
  [ -n "$jobs" ] || return 0
  while read -r namespace pod; do kube annotate --namespace="$namespace" "pod/$pod" --overwrite "$2"; done <<<"$jobs"
}

# cordon NODE...
cordon() {
  local node state
  for node; do
    state=$(kube get "node/$node" --ignore-not-found --output='jsonpath={.kind}{.spec.unschedulable}') || exit
    [ -n "$state" ] || say "Node $node is gone already."
    [ "$state" != Node ] || kube patch "node/$node" --type=merge \
      --patch='{"metadata": {"annotations": {"gpuspend.io/cordoned": "true"}}, "spec": {"unschedulable": true}}'
  done
}

# Only the nodes that `cordon` closed: uncordon NODE...
uncordon() {
  local node mark
  for node; do
    mark=$(kube get "node/$node" --ignore-not-found --output='jsonpath={.metadata.annotations.gpuspend\.io/cordoned}') || exit
    [ -z "$mark" ] || kube patch "node/$node" --type=merge \
      --patch='{"metadata": {"annotations": {"gpuspend.io/cordoned": null}}, "spec": {"unschedulable": null}}'
  done
  take_back_replaced
}

# The lines of `pods` for what runs on a node and does not belong to it: pods_on NODE
pods_on() { pods --all-namespaces --field-selector="spec.nodeName=$1" | awk -F'|' '$4 != "leaving" && $10 != "DaemonSet" && $10 != "Node"'; }

# Moves the replicas off these nodes, one at a time. Jobs, notebooks and bare pods stay until they end: drain NODE...
drain() {
  local node all line namespace pod claims hash stays kind owner budget strategy
  take_back_replaced
  for node; do
    all=$(pods_on "$node") || exit
    [ -n "$all" ] || continue
    while read -r -u 3 line; do
      IFS='|' read -r namespace pod _ _ _ _ claims hash stays kind owner _ <<<"$line"
      if [ -n "$stays" ] || { [ "$kind" != ReplicaSet ] && [ "$kind" != StatefulSet ]; }; then
        say "Pod $namespace/$pod would lose its work, or must not be evicted. Node $node stays until it has ended."
        continue
      fi
      budget=$(exhausted_budgets "$namespace" "$(tr '[:upper:]' '[:lower:]' <<<"$kind").apps/$owner") || exit
      strategy=$(kube get --namespace="$namespace" "deployment.apps/${owner%-"$hash"}" --ignore-not-found --output='jsonpath={.spec.strategy.type}') || exit
      if [ -n "$budget" ]; then
        say "PodDisruptionBudget $budget lets pod $namespace/$pod not stop, so node $node stays."
      elif [ -n "$hash" ] && [ "$strategy" = RollingUpdate ] && [ -z "$claims" ] && [ "${IN_PLACE:-}" != 1 ]; then
        replace_pod "$namespace" "$pod" "$owner" "$hash"
      else
        evict_pod "$namespace" "$pod" "$kind" "$owner" "$line"
      fi
    done 3<<<"$all"
  done
}

# Whether an owner has as many ready pods as it wants, without this one: is_whole NAMESPACE KIND OWNER [POD]
is_whole() {
  local wanted ready
  wanted=$(field "$1" "$2.apps/$3" '{.spec.replicas}') || exit
  ready=$(pods --namespace="$1" | awk -F'|' -v kind="$2" -v owner="$3" -v pod="${4:-}" \
    '$10 == kind && $11 == owner && $2 != pod && $4 == "ready" { count++ } END { print count + 0 }') || exit
  [ "$ready" -ge "$wanted" ]
}

# Without its hash a pod leaves its ReplicaSet, which starts another. It stays behind its Service until that is ready:
# replace_pod NAMESPACE POD REPLICA-SET HASH
replace_pod() {
  say "Replacing pod $1/$2."
  kube label --namespace="$1" "pod/$2" pod-template-hash- "gpuspend.io/replaced=$4" >/dev/null
  trap take_back_replaced EXIT
  eventually is_whole "$1" ReplicaSet "$3" "$2" ||
    fail "no successor of pod $1/$2 became ready, so that pod stays. Run this again, or undo.sh to open the nodes."
  remove "$1" "pod/$2"
  trap - EXIT
}

# Gives each pod that `replace_pod` took back to its ReplicaSet, which then removes the successor that is not ready.
take_back_replaced() {
  local taken namespace pod hash
  taken=$(kube get pods --all-namespaces --selector=gpuspend.io/replaced \
    --output='jsonpath={range .items[*]}{.metadata.namespace} {.metadata.name} {.metadata.labels.gpuspend\.io/replaced}{"\n"}{end}') || exit
  [ -n "$taken" ] || return 0
  while read -r namespace pod hash; do
    kube label --namespace="$namespace" "pod/$pod" "pod-template-hash=$hash" gpuspend.io/replaced- >/dev/null
  done <<<"$taken"
}

# For a pod that can't run twice, by its name, its volume or its strategy. The eviction asks its disruption budget:
# evict_pod NAMESPACE POD KIND OWNER LINE-OF-PODS
evict_pod() {
  local spec replicas uid
  eventually is_whole "$1" "$3" "$4" || fail "$3 $1/$4 has pods that are not ready, so pod $2 stays."
  spec=$(kube get --namespace="$1" "pod/$2" --output="$(canary_like .spec)") || exit
  canaries "$1" "$spec" "$5"
  replicas=$(field "$1" "$3.apps/$4" '{.spec.replicas}') || exit
  [ "$replicas" != 1 ] || confirm "Pod $1/$2 is the only one of its $3, which is down while it moves."
  uid=$(field "$1" "pod/$2" '{.metadata.uid}') || exit
  kube create --raw "/api/v1/namespaces/$1/pods/$2/eviction" --filename=- >/dev/null <<JSON || fail "pod $1/$2 may not be evicted now."
{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "$2"}, "deleteOptions": {"preconditions": {"uid": "$uid"}}}
JSON
  eventually is_whole "$1" "$3" "$4" || fail "the successor of pod $1/$2 did not become ready. undo.sh opens its old node again."
}

# require_drained NODE...
require_drained() {
  local node left
  for node; do
    left=$(pods_on "$node" | awk -F'|' '{ printf " %s/%s", $1, $2 }') || exit
    [ -z "$left" ] || fail "node $node still runs$left."
  done
}

# The pods that run in a new pool, or wait for it: users_of_pool POOL
users_of_pool() {
  local nodes node
  nodes=$(names '' nodes --selector="gpuspend.io/pool=$1") || exit
  {
    pods --all-namespaces --field-selector=spec.nodeName= | awk -F'|' -v pool="$1" '$5 == pool' || exit
    for node in $nodes; do pods --all-namespaces --field-selector="spec.nodeName=${node#node/}" || exit; done
  } | awk -F'|' '$10 != "DaemonSet" && $10 != "Node" { printf " %s/%s", $1, $2 }'
}

is_pool_unused() {
  local users
  users=$(users_of_pool "$1") || exit
  [ -z "$users" ]
}

# A pool's nodes go with it, and so does what is on them: await_unused_pool POOL
await_unused_pool() {
  local nodes
  kube delete pods --all-namespaces --field-selector=metadata.name=gpuspend-canary --selector=gpuspend.io/made-by=plan >/dev/null
  eventually is_pool_unused "$1" || fail "pool $1 stays, because these pods still need it:$(users_of_pool "$1")"
  nodes=$(names '' nodes --selector="gpuspend.io/pool=$1" | cut -d/ -f2) || exit
  # shellcheck disable=SC2086 # the names of nodes have no spaces
  [ -z "$nodes" ] || require_no_data_on $nodes
}

# Without the taint in its template, a NodePool replaces the nodes that have it: confirm_drift POOL TAINT
confirm_drift() {
  local taints
  taints=$(kube get nodes --selector="karpenter.sh/nodepool=$1" --output='jsonpath={range .items[*].spec.taints[*]}{.key}{"\n"}{end}') || exit
  ! grep -qxF -e "$2" <<<"$taints" ||
    confirm "NodePool $1 has made nodes with the taint $2. Once that is taken back, Karpenter replaces them, and evicts their jobs."
}

# Karpenter needs no CLI, and the canary is the gate. Where AWS can be asked, this fails sooner: ask_if_sold REGION TYPE ZONES
ask_if_sold() {
  local count
  count=$(aws ec2 describe-instance-type-offerings --region "$1" --location-type availability-zone --output text \
    --query 'length(InstanceTypeOfferings)' --filters "Name=instance-type,Values=$2" ${3:+"Name=location,Values=$3"} 2>/dev/null) || return 0
  [ "$count" != 0 ] || fail "AWS does not offer $2 in ${3:-$1}."
}
