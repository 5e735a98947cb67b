# The functions that apply.sh, verify.sh and undo.sh call. Each can be run twice, and ends the script if it fails.
#
#   TIMEOUT=1200   how many seconds each wait may take
#   YES=1          answers yes to every question
#   IN_PLACE=1     lets one old pod stop before its successor is ready, for a pool that has no room for both
#   REQUESTS=50    how many requests a latency is measured on
#   METRICS_PORT, METRICS_PATH   where a model server has its metrics, if the script does not find them
#
# The calling script sets `context`, and the variables of its cloud. In Go templates, `$` starts no shell variable.
# shellcheck disable=SC2154,SC2016

timeout=${TIMEOUT:-1200}

fail() {
  printf 'Stopped: %s\n' "$*" >&2
  exit 1
}

say() { printf '%s\n' "$*" >&2; }

case $timeout in *[!0-9]* | 0*) fail "TIMEOUT is a number of seconds, such as 1200, and not $timeout." ;; esac

kube() { kubectl --context="$context" "$@"; }

# field NAMESPACE OBJECT JSONPATH
field() { kube get --namespace="$1" "$2" --output="jsonpath=$3"; }

# The names that match, and nothing if there is none: names NAMESPACE ARGUMENT...
names() { kube get --namespace="$1" "${@:2}" --ignore-not-found --output=name; }

confirm() {
  local answer=
  say "$1"
  [ "${YES:-}" != 1 ] || return 0
  printf 'Go on? [y/N] ' >&2
  read -r answer || say
  case $answer in y | Y | yes) ;; *) fail "the answer was not yes. Run this again when you are ready. YES=1 answers for you." ;; esac
}

# Whether a workload is still idle can't be seen in the API: confirm_if_old DATE SECONDS-SINCE-1970
confirm_if_old() {
  [ "$(date +%s)" -lt $(($2 + 3 * 86400)) ] || confirm "The plan's data ends on $1. What it stops may be in use again."
}

# A context's name may mean another cluster in this kubeconfig: require_cluster UID-OF-KUBE-SYSTEM
require_cluster() {
  local found
  found=$(field '' namespace/kube-system '{.metadata.uid}' 2>/dev/null) || return 0
  [ "$found" = "$1" ] || [ -z "$found" ] || fail "context $context is not the cluster that the plan read."
}

# The same where the plan has no UID: require_namespace NAME
require_namespace() {
  local error
  error=$(kube get "namespace/$1" --output=name 2>&1) || true
  case $error in *NotFound*) fail "context $context has no namespace $1, so it is not the cluster that the plan read." ;; esac
}

# Repeats a command until it succeeds, and fails after TIMEOUT.
eventually() {
  local deadline=$((SECONDS + timeout))
  until "$@"; do
    [ "$SECONDS" -lt "$deadline" ] || return 1
    sleep 1
  done
}

# A line for each pod that has not ended, with these columns between bars:
#   1 namespace  2 name  3 node  4 ready or leaving  5 the pool that it selects  6 hostPath or scratch  7 claims
#   8 pod-template-hash  9 whether it must not be evicted  10 its owner's kind  11 its owner's name  12 its UID
pods() {
  local row='{{.metadata.namespace}}|{{.metadata.name}}|{{or .spec.nodeName ""}}|'
  row+='{{if .metadata.deletionTimestamp}}leaving{{else}}{{range .status.conditions}}'
  row+='{{if and (eq .type "Ready") (eq .status "True")}}ready{{end}}{{end}}{{end}}|'
  row+='{{with .spec.nodeSelector}}{{or (index . "gpuspend.io/pool") ""}}{{end}}|'
  row+='{{range .spec.volumes}}{{if .hostPath}}hostPath{{end}}{{if .ephemeral}}scratch{{end}}'
  row+='{{if eq (printf "%v" .emptyDir) "map[]"}}scratch{{end}}{{with .emptyDir}}{{if not .medium}}scratch{{end}}{{end}}{{end}}|'
  row+='{{range .spec.volumes}}{{with .persistentVolumeClaim}}{{.claimName}} {{end}}{{end}}|'
  row+='{{with .metadata.labels}}{{or (index . "pod-template-hash") ""}}{{end}}|'
  row+='{{range $key, $value := .metadata.labels}}{{if or (eq $key "notebook-name") (eq $value "singleuser-server")}}stays{{end}}{{end}}'
  row+='{{range $key, $value := .metadata.annotations}}{{$pair := printf "%s=%s" $key $value}}'
  row+='{{if eq $pair "karpenter.sh/do-not-disrupt=true" "cluster-autoscaler.kubernetes.io/safe-to-evict=false"}}stays{{end}}{{end}}|'
  row+='{{range .metadata.ownerReferences}}{{if .controller}}{{urlquery .kind}}{{end}}{{end}}|'
  row+='{{range .metadata.ownerReferences}}{{if .controller}}{{urlquery .name}}{{end}}{{end}}|{{.metadata.uid}}'
  kube get pods "$@" --output="go-template={{range .items}}{{if and (ne .status.phase \"Succeeded\") (ne .status.phase \"Failed\")}}$row{{\"\\n\"}}{{end}}{{end}}" |
    awk -F'|' -v OFS='|' '$10 == "StatefulSet" && ("-" $11 "-") ~ /-(notebooks?|nb|jupyter|jupyterlab|vscode|rstudio)-/ { $9 = "stays" } 1'
}

# Runs an awk program on standard input, with each line of LIST as a key of the array `listed`: awk_with LIST PROGRAM
awk_with() {
  { printf '%s\n|\n' "$1" && cat; } | awk -F'|' '!started { started = $0 == "|"; if ($0 != "") listed[$0]; next } '"$2"
}

# The pods of a workload. A custom kind's are told by their owner's name: pods_of NAMESPACE OBJECT
pods_of() {
  pods --namespace="$1" | awk -F'|' -v kind="${2%%[./]*}" -v name="${2#*/}" '
    { below = index($11, name "-") == 1; rest = substr($11, length(name) + 2) }
    kind == "deployment" { if ($10 == "ReplicaSet" && below && rest !~ /-/) print; next }
    kind ~ /^(statefulset|daemonset|replicaset|job)$/ { if (tolower($10) == kind && $11 == name) print; next }
    $11 == name || below'
}

# Whether the server would take a patch. Each starts by testing the values that were read: accepts NAMESPACE OBJECT FILE
accepts() { kube patch --namespace="$1" "$2" --type=json --patch-file="$3" --dry-run=server >/dev/null; }

# The object must be as it was read, or as the patch leaves it: require_unchanged NAMESPACE OBJECT PATCH INVERSE
require_unchanged() {
  accepts "$1" "$2" "$4" 2>/dev/null || accepts "$1" "$2" "$3" ||
    fail "$2${1:+ in $1} is not as the plan read it: it fails a test in $3. Apply earlier steps first and undo later ones first. If somebody changed it, make a new plan, or undo it by hand."
}

# patch_once NAMESPACE OBJECT PATCH INVERSE
patch_once() {
  if accepts "$1" "$2" "$3" 2>/dev/null; then
    kube patch --namespace="$1" "$2" --type=json --patch-file="$3"
  else
    require_unchanged "$@"
    say "$2 needs no change."
  fi
}

# An undo passes over an object that was deleted since: unless_gone FUNCTION NAMESPACE OBJECT ARGUMENT...
unless_gone() {
  local error
  error=$(kube get --namespace="$2" "$3" --output=name 2>&1) || true
  case $error in *NotFound*) say "$3${2:+ in $2} is gone." ;; *) "$@" ;; esac
}

# An owner may have started a stopped workload again. That must not keep the others stopped:
# start_again NAMESPACE OBJECT PATCH INVERSE
start_again() {
  if accepts "$1" "$2" "$4" 2>/dev/null || accepts "$1" "$2" "$3"; then patch_once "$@"; else left_alone+=" $2 in $1,"; fi
}

left_alone=

require_none_left_alone() {
  [ -z "$left_alone" ] || fail "the rest is undone, but these were changed after the step:${left_alone%,}. Set them back by hand."
}

# require_patched NAMESPACE OBJECT PATCH INVERSE
require_patched() { accepts "$1" "$2" "$4" 2>/dev/null || fail "$2${1:+ in $1} does not have the change in $3."; }

# An object of that name must not be somebody else's: require_free_name NAMESPACE OBJECT
require_free_name() {
  local found
  found=$(kube get --namespace="$1" "$2" --ignore-not-found --output='jsonpath={.metadata.name} {.metadata.labels.gpuspend\.io/made-by}') || exit
  case $found in '' | ' ' | *' plan') ;; *) fail "$2${1:+ in $1} exists, and no step made it." ;; esac
}

# A later step may have changed it, so one that exists is left as it is: create_once NAMESPACE OBJECT FILE
create_once() {
  local found
  found=$(names "$1" "$2") || exit
  [ -n "$found" ] || kube create --filename="$3"
}

# The same for a ScaledObject, with the address of its Prometheus: create_scaler NAMESPACE OBJECT FILE URL
create_scaler() {
  case $4 in *[\"\\]*) fail "$4 is no URL." ;; esac
  kube patch --local --filename="$3" --type=json --output=yaml \
    --patch="[{\"op\": \"replace\", \"path\": \"/spec/triggers/0/metadata/serverAddress\", \"value\": \"$4\"}]" |
    kube apply --filename=-
}

# remove NAMESPACE OBJECT
remove() { kube delete --namespace="$1" "$2" --ignore-not-found --timeout="${timeout}s"; }

# require_present NAMESPACE OBJECT
require_present() { kube get --namespace="$1" "$2" --output=name >/dev/null || fail "$2${1:+ in $1} is missing."; }

# await_condition NAMESPACE OBJECT CONDITION
await_condition() {
  kube wait --namespace="$1" "$2" --for="condition=$3" --timeout="${timeout}s" ||
    fail "$2 in $1 is not $3. \`kubectl describe\` shows why."
}
