
# --- Pools of EKS, GKE and AKS. A pool's minimum is kept in the folder `before`, and its maximum is never lowered.

# The first of these that is a whole number.
number() {
  local word
  for word; do case $word in '' | *[!0-9]*) ;; *) echo "$word" && return ;; esac done
}

larger() { echo $(($1 > $2 ? $1 : $2)); }
smaller() { echo $(($1 < $2 ? $1 : $2)); }

# The first record stands, so that a second run does not replace it: remember POOL WORD...
remember() {
  mkdir -p before
  [ -e "before/$1" ] || echo "${@:2}" >"before/$1"
}

# What `remember` kept, or else the plan's own figures: recall POOL WORD...
recall() { if [ -e "before/$1" ]; then cat "before/$1"; else echo "${@:2}"; fi; }

# confirm_unrecorded POOL FEWEST
confirm_unrecorded() {
  [ -e "before/$1" ] || confirm "This folder has no record that apply.sh changed pool $1. It would autoscale, with at least $2 nodes."
}

# require_resized CLOUD POOL FEWEST MOST FEWEST-BEFORE
require_resized() {
  local limits
  limits=$("$1_limits" "$2" "$5" "$4") || exit
  [ "${limits%% *}" -le "$3" ] || fail "pool $2 can't shrink to $3 nodes: it keeps at least ${limits%% *}."
}

# Whether a command that lists pools names this one: is_listed POOL COMMAND...
is_listed() {
  local all
  all=$("${@:2}") || exit
  tr '\t' '\n' <<<"$all" | grep -xF -e "$1" >/dev/null
}

# A pool of this name must be one that a step made, which has a step's label: require_own_pool CLOUD POOL
require_own_pool() {
  local labels
  "$1_has" "$2" || return 0
  labels=$("$1_labels" "$2") || exit
  case $labels in *gpuspend.io/pool*) ;; *) fail "pool $2 exists, and no step made it." ;; esac
}

# GKE and AKS replace a pool's list of taints, so it must have no other: require_no_other_taints CLOUD POOL KEY
require_no_other_taints() {
  local others
  others=$("$1_taints" "$2" | tr ';\t' '[\n*]' | awk -F'[=:]' -v key="$3" '/^[a-zA-Z0-9]/ && $1 != key { printf " %s", $1 }') || exit
  [ -z "$others" ] || fail "pool $2 has other taints, which this would remove:$others. Change the taint $3 by hand."
}

# eks VERB POOL ARGUMENT...
eks() { aws eks "$1" --cluster-name "$cluster" --nodegroup-name="$2" "${@:3}"; }
eks_field() { eks describe-nodegroup "$1" --output text --query "nodegroup.$2"; }
eks_labels() { eks describe-nodegroup "$1" --output json --query nodegroup.labels; }
eks_has() { is_listed "$1" aws eks list-nodegroups --cluster-name "$cluster" --output text --query nodegroups; }

# EKS takes one change of a group at a time: eks_update POOL ARGUMENT...
eks_update() {
  eks update-nodegroup-config "$@" >/dev/null
  aws eks wait nodegroup-active --cluster-name "$cluster" --nodegroup-name="$1"
}

# eks_require_sold TYPE ZONE...
eks_require_sold() {
  local zones="${*:2}" count
  count=$(aws ec2 describe-instance-type-offerings --location-type availability-zone --output text \
    --query 'length(InstanceTypeOfferings)' --filters "Name=instance-type,Values=$1" ${zones:+"Name=location,Values=${zones// /,}"}) || exit
  [ "$count" != 0 ] || fail "AWS does not offer $1 in ${zones:-this region}."
}

# A new group inherits nothing, so it gets the role, subnets, image and disk of the old one:
# eks_create POOL OLD-POOL AMI-TYPE ARGUMENT...
eks_create() {
  local role subnets image template version disk launch
  if ! eks_has "$1"; then
    role=${NODE_ROLE:-$(eks_field "$2" nodeRole)} || exit
    subnets=${SUBNETS:-$(eks_field "$2" subnets)} || exit
    image=$(eks_field "$2" amiType) || exit
    template=$(eks_field "$2" launchTemplate.id) || exit
    # EKS refuses a disk size beside a launch template.
    if [ "${template#lt-}" != "$template" ]; then
      version=$(eks_field "$2" launchTemplate.version) || exit
      launch=(--launch-template "id=$template,version=$version")
    else
      disk=$(eks_field "$2" diskSize) || exit
      launch=(--disk-size "$(number "$disk" 200)")
    fi
    case $image in CUSTOM) ;; *NVIDIA* | *GPU*) launch+=(--ami-type "$image") ;; *) launch+=(--ami-type "$3") ;; esac
    # shellcheck disable=SC2086 # each subnet is a word
    eks create-nodegroup "$1" --node-role "$role" --subnets $subnets "${launch[@]}" "${@:4}" >/dev/null
  fi
  aws eks wait nodegroup-active --cluster-name "$cluster" --nodegroup-name="$1"
}

eks_delete() { eks delete-nodegroup "$1" >/dev/null || ! eks_has "$1"; }

# The limits and the size of a group, or else these figures: eks_limits POOL FEWEST MOST
eks_limits() {
  local sizes fewest most desired
  sizes=$(eks_field "$1" 'scalingConfig.[minSize,maxSize,desiredSize]') || exit
  read -r fewest most desired <<<"$sizes"
  echo "$(number "$fewest" "$2") $(number "$most" "$3") $(number "$desired" "$2")"
}

# eks_resize POOL FEWEST MOST FEWEST-BEFORE
eks_resize() {
  local limits fewest most desired
  limits=$(eks_limits "$1" "$4" "$3") || exit
  read -r fewest most desired <<<"$limits"
  remember "$1" "$fewest" "$desired"
  eks_update "$1" --scaling-config "minSize=$(smaller "$2" "$fewest"),maxSize=$(larger "$3" "$most")"
}

# EKS refuses a minimum above the desired size, so both are sent. Neither removes a node.
eks_restore() {
  local limits fewest most desired now
  limits=$(eks_limits "$1" "$4" "$3") || exit
  read -r fewest most now <<<"$limits"
  confirm_unrecorded "$1" "$(larger "$4" "$fewest")"
  read -r fewest desired <<<"$(recall "$1" "$(larger "$4" "$fewest")" "$now")"
  desired=$(larger "$(larger "$desired" "$fewest")" "$now")
  eks_update "$1" --scaling-config "minSize=$fewest,maxSize=$(larger "$most" "$desired"),desiredSize=$desired"
  rm -f "before/$1"
}

# gke VERB POOL ARGUMENT...
gke() { gcloud container node-pools "$1" "$2" --cluster="$cluster" --location="$location" --quiet "${@:3}"; }
gke_labels() { gke describe "$1" --format='value(config.labels)'; }
gke_taints() { gke describe "$1" --format='value(config.taints[].key)'; }
gke_has() { is_listed "$1" gcloud container node-pools list --cluster="$cluster" --location="$location" --format='value(name)'; }

# Those of the zones that offer an accelerator, between commas: gke_zones ACCELERATOR ZONE...
gke_zones() {
  local zone found=
  for zone in "${@:2}"; do
    if gcloud compute accelerator-types describe "$1" --zone="$zone" >/dev/null; then found+=,$zone; fi
  done
  echo "${found#,}"
}

# gke_require_sold ACCELERATOR ZONE...
gke_require_sold() { [ $# = 1 ] || [ -n "$(gke_zones "$@")" ] || fail "Google does not offer $1 in ${*:2}."; }

# With the service account and the disk of the old pool: gke_create POOL OLD-POOL ACCELERATOR ZONES ARGUMENT...
gke_create() {
  local account disk zones
  ! gke_has "$1" || return 0
  account=$(gke describe "$2" --format='value(config.serviceAccount)') || exit
  disk=$(gke describe "$2" --format='value(config.diskSizeGb)') || exit
  # shellcheck disable=SC2086 # each zone is a word
  zones=$(gke_zones "$3" $4 2>/dev/null)
  case $account in *@*) ;; *) account= ;; esac
  gke create "$1" --disk-size="$(number "$disk" 100)" ${account:+"--service-account=$account"} ${zones:+"--node-locations=$zones"} "${@:5}"
}

gke_delete() { gke delete "$1" || ! gke_has "$1"; }

# A pool has limits for each zone or for all of them. One that does not autoscale has none: gke_limits POOL FEWEST MOST
gke_limits() {
  local limits enabled fewest most zone_fewest zone_most zones
  limits=$(gke describe "$1" --format='csv[no-heading](autoscaling.enabled,autoscaling.totalMinNodeCount,autoscaling.totalMaxNodeCount,autoscaling.minNodeCount,autoscaling.maxNodeCount,locations.len())') || exit
  IFS=, read -r enabled fewest most zone_fewest zone_most zones <<<"$limits"
  [ "$enabled" = True ] || { echo "$2 $3" && return; }
  zones=$(number "$zones" 1)
  echo "$(number "$fewest" $(($(number "$zone_fewest" 0) * zones))) $(number "$most" $(($(number "$zone_most" 0) * zones)))"
}

# gke_limit POOL FEWEST MOST
gke_limit() { gke update "$1" --enable-autoscaling --total-min-nodes="$2" --total-max-nodes="$3"; }

# aks VERB POOL ARGUMENT...
aks() { az aks nodepool "$1" --resource-group "$resource_group" --cluster-name "$cluster" --name="$2" "${@:3}"; }
aks_labels() { aks show "$1" --output json --query nodeLabels; }
aks_taints() { aks show "$1" --output tsv --query nodeTaints; }
aks_has() { is_listed "$1" az aks nodepool list --resource-group "$resource_group" --cluster-name "$cluster" --output tsv --query '[].name'; }

# aks_require_sold SIZE
aks_require_sold() {
  local region count
  region=$(az aks show --resource-group "$resource_group" --name "$cluster" --output tsv --query location) || exit
  count=$(az vm list-skus --location "$region" --size "$1" --output tsv --query 'length(@)') || exit
  [ "$count" != 0 ] || fail "Azure does not offer $1 to this subscription in $region."
}

aks_create() { aks_has "$1" || aks add "$@" >/dev/null; }
aks_delete() { aks delete "$1" || ! aks_has "$1"; }

# On a pool that autoscales, `--enable-cluster-autoscaler` changes nothing and exits 0. So the update is tried first:
# aks_limit POOL FEWEST MOST
aks_limit() {
  local enabled
  aks update "$1" --update-cluster-autoscaler --min-count "$2" --max-count "$3" >/dev/null && return
  enabled=$(aks show "$1" --output tsv --query enableAutoScaling) || exit
  [ "$enabled" != true ] || fail "the limits of pool $1 could not be changed."
  aks update "$1" --enable-cluster-autoscaler --min-count "$2" --max-count "$3" >/dev/null
}

# aks_limits POOL FEWEST MOST
aks_limits() {
  local sizes count fewest most
  sizes=$(aks show "$1" --output tsv --query '[[count, minCount, maxCount]]') || exit
  read -r count fewest most <<<"$sizes"
  echo "$(number "$fewest" "$count" "$2") $(number "$most" "$count" "$3")"
}

# For GKE and AKS: resize CLOUD POOL FEWEST MOST FEWEST-BEFORE
resize() {
  local limits fewest most
  limits=$("$1_limits" "$2" "$5" "$4") || exit
  read -r fewest most <<<"$limits"
  remember "$2" "$fewest"
  "$1_limit" "$2" "$(smaller "$3" "$fewest")" "$(larger "$4" "$most")"
}

# Autoscaling stays on, since it is what starts nodes for the pods that come back.
restore() {
  local limits fewest most
  limits=$("$1_limits" "$2" "$5" "$4") || exit
  read -r fewest most <<<"$limits"
  confirm_unrecorded "$2" "$(larger "$5" "$fewest")"
  fewest=$(recall "$2" "$(larger "$5" "$fewest")")
  "$1_limit" "$2" "$fewest" "$(larger "$fewest" "$most")"
  rm -f "before/$2"
}

gke_resize() { resize gke "$@"; }
gke_restore() { restore gke "$@"; }
aks_resize() { resize aks "$@"; }
aks_restore() { restore aks "$@"; }
