
# --- Hazards. Each `require_` function takes NAMESPACE OBJECT, and changes nothing.

require_volumes_retained() {
  local policy
  policy=$(field "$1" "$2" '{.spec.persistentVolumeClaimRetentionPolicy.whenScaled}') || exit
  [ "$policy" != Delete ] || fail "$2 in $1 has whenScaled: Delete, so scaling it down would delete its volumes."
}

require_no_autoscaler() {
  local kinds=horizontalpodautoscalers.autoscaling found
  found=$(kube api-resources --api-group=keda.sh --output=name 2>/dev/null) || true
  [ -z "$found" ] || kinds+=,scaledobjects.keda.sh
  # KEDA copies a ScaledObject's labels to its HorizontalPodAutoscaler, so this leaves out both of a step's own.
  found=$(kube get --namespace="$1" "$kinds" --selector='gpuspend.io/made-by!=plan' \
    --output='jsonpath={range .items[*]}{.kind}/{.metadata.name}|{.spec.scaleTargetRef.kind}|{.spec.scaleTargetRef.name}{"\n"}{end}' |
    awk -F'|' -v kind="${2%%[./]*}" -v name="${2#*/}" '$3 == name && tolower($2 == "" ? "deployment" : $2) == kind { print $1 }') || exit
  [ -z "$found" ] || fail "$found sets the replicas of $2 in $1. It may be a standby, which nothing would wake."
}

require_suspendable_ray_job() {
  local spec queued
  spec=$(field "$1" "$2" '{.spec.shutdownAfterJobFinishes}{.spec.clusterSelector.*}') || exit
  queued=$(kueue_workload "$1" "$2") || exit
  [ "$spec" = true ] || [ -n "$queued" ] ||
    fail "$2 in $1 can be suspended only with shutdownAfterJobFinishes, and a cluster of its own."
}

require_not_queued() {
  local queued
  queued=$(kueue_workload "$1" "$2") || exit
  [ -z "$queued" ] || fail "Kueue admits $2 in $1 now, and would resume it. Make a new plan."
}

# The Workload by which Kueue admits a job, if there is one.
kueue_workload() {
  local found uid
  found=$(kube api-resources --api-group=kueue.x-k8s.io --output=name 2>/dev/null) || true
  [ -n "$found" ] || return 0
  uid=$(field "$1" "$2" '{.metadata.uid}') || exit
  kube get --namespace="$1" workloads.kueue.x-k8s.io \
    --output='jsonpath={range .items[*]}{.metadata.name} {.metadata.ownerReferences[*].uid}{"\n"}{end}' |
    awk -v uid="$uid" '{ for (i = 2; i <= NF; i++) if ($i == uid) print "workload.kueue.x-k8s.io/" $1 }'
}

# A line for each PodDisruptionBudget that covers a pod of the workload: NAME MIN-AVAILABLE DISRUPTIONS-ALLOWED
budgets_of() {
  local row='{{.metadata.name}} {{if eq (printf "%v" .spec.maxUnavailable) "0" "0%"}}100%{{else}}{{or .spec.minAvailable 0}}{{end}} '
  row+='{{or .status.disruptionsAllowed 0}} {{with .spec.selector}}'
  row+='{{range $key, $value := .matchLabels}},{{$key}}={{$value}}{{end}}{{range .matchExpressions}},'
  row+='{{if eq .operator "DoesNotExist"}}!{{end}}{{.key}}{{if .values}} {{if eq .operator "In"}}in{{else}}notin{{end}} ('
  row+='{{range $index, $value := .values}}{{if $index}},{{end}}{{$value}}{{end}}){{end}}{{end}}{{end}}'
  local budgets members covered name minimum allowed selector
  budgets=$(kube get --namespace="$1" poddisruptionbudgets.policy --output="go-template={{range .items}}$row{{\"\\n\"}}{{end}}") || exit
  [ -n "$budgets" ] || return 0
  members=$(pods_of "$1" "$2" | cut -d'|' -f2 | sed 's|^|pod/|') || exit
  [ -n "$members" ] || return 0
  while read -r name minimum allowed selector; do
    covered=$(names "$1" pods --selector="${selector#,}") || exit
    if grep -qxF "$members" <<<"$covered"; then echo "$name $minimum $allowed"; fi
  done <<<"$budgets"
}

require_no_minimum() {
  local found
  found=$(budgets_of "$1" "$2" | awk '$2 == "100%" || ($2 !~ /%/ && $2 > 0) { print $1 }') || exit
  [ -z "$found" ] || fail "PodDisruptionBudget $found asks that pods of $2 in $1 stay available."
}

# At its minimum the workload must still have a pod to spare: require_budgets_below NAMESPACE OBJECT REPLICAS
require_budgets_below() {
  local found
  found=$(budgets_of "$1" "$2" | awk -v replicas="$3" '($2 ~ /%/ ? $2 * replicas / 100 : $2) > replicas - 1 { print $1 }') || exit
  [ -z "$found" ] || fail "with $3 replicas of $2 in $1, PodDisruptionBudget $found would let no node drain. Make a new plan."
}

# The budgets that let no pod of the workload stop now. A budget's status follows its pods by a moment.
exhausted_budgets() {
  local found pause
  for pause in 0 1 2; do
    sleep "$pause"
    found=$(budgets_of "$1" "$2" | awk '$3 == 0 { print $1 }') || exit
    [ -n "$found" ] || break
  done
  echo "$found"
}

require_disruption_allowed() {
  local found
  found=$(exhausted_budgets "$1" "$2") || exit
  [ -z "$found" ] || fail "PodDisruptionBudget $found lets no pod of $2 in $1 stop now."
}

# require_replicas_within NAMESPACE OBJECT MOST
require_replicas_within() {
  local replicas
  replicas=$(field "$1" "$2" '{.spec.replicas}') || exit
  [ "${replicas:-0}" -le "$3" ] || fail "$2 in $1 has $replicas replicas now, and the autoscaler would allow only $3. Make a new plan."
}

# A line for each claimed volume that is on one node: NAMESPACE/CLAIM NODE...
local_volumes() {
  local row='{{.namespace}}/{{.name}} {{if or $spec.local $spec.hostPath}}local{{else}}other{{end}}'
  row+='{{with $spec.nodeAffinity}}{{range .required.nodeSelectorTerms}}{{range .matchExpressions}}{{$key := .key}}'
  row+='{{if eq .operator "In"}}{{range .values}} {{$key}}={{.}}{{end}}{{end}}{{end}}{{end}}{{end}}'
  kube get persistentvolumes --output="go-template={{range .items}}{{\$spec := .spec}}{{with .spec.claimRef}}$row{{\"\\n\"}}{{end}}{{end}}" |
    awk '{ nodes = ""; for (i = 3; i <= NF; i++) if (split($i, rule, "=") && tolower(rule[1]) ~ /(name|node|host|node[-_]?id)$/) nodes = nodes " " rule[2] }
         $2 == "local" || nodes != "" { print $1 nodes }'
}

# Keeps those lines of `pods` whose pod has data on its node.
with_local_data() {
  local all claims=
  all=$(awk -F'|' '$10 != "DaemonSet" && $10 != "Node" && ($6 ~ /hostPath/ || $7 != "")')
  if [ -n "$all" ]; then claims=$(local_volumes | cut -d' ' -f1) || exit; fi
  awk_with "$claims" '{ found = $6 ~ /hostPath/; for (i = split($7, claims, " "); i > 0; i--) if (($1 "/" claims[i]) in listed) found = 1 } found' <<<"$all"
}

require_no_local_data() {
  local all found
  all=$(pods_of "$1" "$2") || exit
  found=$(with_local_data <<<"$all" | cut -d'|' -f2 | tr '\n' ' ') || exit
  [ -z "$found" ] || fail "$2 in $1 keeps data on its nodes, in a local volume or a hostPath. These pods would leave it behind: $found"
}

# An emptyDir on disk and an ephemeral volume go with their pod. This asks once, for these lines of `pods`.
ask_about_scratch() {
  local found
  found=$(awk -F'|' '$6 ~ /scratch/ { print $1 "/" $2; exit }' <<<"$1")
  [ -n "$found" ] && [ -z "${has_asked:-}" ] || return 0
  confirm "Pods that this stops or moves, such as $found, have an emptyDir or an ephemeral volume. What is on those is deleted."
  has_asked=1
}

confirm_scratch() {
  local all
  all=$(pods_of "$1" "$2") || exit
  ask_about_scratch "$all"
}

# confirm_scratch_on NODE...
confirm_scratch_on() {
  local node all
  for node; do
    all=$(pods_on "$node" | awk -F'|' '$9 == "" && $10 ~ /^(ReplicaSet|StatefulSet)$/') || exit
    ask_about_scratch "$all"
  done
}

# A new template must reach every pod.
require_rolling() {
  local state
  state=$(field "$1" "$2" '{.spec.paused}|{.spec.updateStrategy.type}|{.spec.updateStrategy.rollingUpdate.partition}') || exit
  case $state in
    true*) fail "the rollout of $2 in $1 is paused. Resume it with \`kubectl rollout resume\`." ;;
    *OnDelete* | *\|[1-9]*) fail "$2 in $1 would keep its old pods, because its updateStrategy is OnDelete or has a partition." ;;
  esac
}

# The nodes that have such data, whether a pod mounts it now or not.
nodes_with_data() {
  local hosts
  pods --all-namespaces | with_local_data | cut -d'|' -f3 || exit
  hosts=$(local_volumes | cut -s -d' ' -f2- | tr ' ' '\n') || exit
  kube get nodes --output='jsonpath={range .items[*]}{.metadata.name}|{.metadata.labels.kubernetes\.io/hostname}{"\n"}{end}' |
    awk_with "$hosts" '($1 in listed) || ($2 in listed) { print $1 }'
}

# require_no_data_on NODE...
require_no_data_on() {
  local with_data node
  with_data=$(nodes_with_data) || exit
  for node; do
    ! grep -qxF -e "$node" <<<"$with_data" || fail "node $node keeps data, in a local volume or a hostPath. Make a new plan, from the cluster."
  done
}

# The operator replaces its driver on each GPU node in turn, and for that it stops the GPU pods there.
confirm_driver_restart() {
  local driver
  accepts "$1" "$2" "$3" 2>/dev/null || return 0
  driver=$(field "$1" "$2" '{.spec.driver.enabled}') || exit
  [ "$driver" = false ] ||
    confirm "Changing $2 restarts the GPU Operator's driver. The operator then stops the GPU pods on every node in turn, running jobs included."
}

# `mixed` renames the resource of the MIG nodes that there are, and their next pods would stay pending.
require_no_single_mig() {
  local found
  found=$(names '' nodes --selector='nvidia.com/mig.strategy=single,nvidia.com/mig.config,nvidia.com/mig.config!=all-disabled') || exit
  [ -z "$found" ] || fail "these nodes offer MIG instances as nvidia.com/gpu, which the strategy mixed would rename: $found"
}
