
# --- Latency

# A line for each ready pod of a workload that shows the latency of its KIND, which is `request` or `first-token`. It
# has the pod's name, the seconds of all its requests and their number: latency_counters NAMESPACE OBJECT KIND
latency_counters() {
  local ready pod ports port page line
  ready=$(pods_of "$1" "$2" | awk -F'|' '$4 == "ready" { print $2 }') || exit
  for pod in $ready; do
    ports=$(field "$1" "pod/$pod" '{.spec.containers[*].ports[*].containerPort}' 2>/dev/null) || continue
    # The last three are the usual ports of vLLM, Triton and SGLang.
    for port in ${METRICS_PORT:-$ports 8000 8002 30000}; do
      page=$(kube get --request-timeout=10s --raw="/api/v1/namespaces/$1/pods/$pod:$port/proxy${METRICS_PATH:-/metrics}" 2>/dev/null) || continue
      line=$(awk -v pod="$pod" -v kind="$3" '
        BEGIN { histogram = kind == "request" ? "(e2e_request_latency_seconds|tgi_request_duration)" : "time_to_first_token_seconds" }
        /^#/ { next }
        { name = $1; sub(/[{].*/, "", name); rest = $0; if (!sub(/.*[}]/, "", rest)) rest = $2; value = rest + 0 }
        name ~ histogram "_sum$" { seconds += value; found = 1 }
        name ~ histogram "_count$" { count += value }
        # Triton counts a request for an ensemble, and again for each of its members.
        { is_whole = tolower($0) ~ /model="([^"]*ensemble[^"]*|[^"]*_bls)"/ }
        kind == "request" && name == "nv_inference_request_duration_us" { triton_seconds[is_whole] += value / 1e6; found = 1 }
        kind == "request" && name == "nv_inference_request_success" { triton_count[is_whole] += value; if (is_whole) has_whole = 1 }
        END { seconds += triton_seconds[has_whole + 0]; count += triton_count[has_whole + 0] }
        END { if (found) printf "%s|%.6f|%.0f\n", pod, seconds, count }' <<<"$page")
      [ -z "$line" ] || { printf '%s\n' "$line" && break; }
    done
  done
}

# The mean seconds of the requests that ended since the counters were EARLIER, once those are enough:
# latency_since NAMESPACE OBJECT KIND EARLIER
latency_since() {
  { printf '%s\n\n' "$4" && latency_counters "$1" "$2" "$3"; } | awk -F'|' -v enough="${REQUESTS:-50}" '
    !is_later { is_later = $0 == ""; old_seconds[$1] = $2; old_count[$1] = $3; next }
    ($1 in old_count) && $3 >= old_count[$1] { seconds += $2 - old_seconds[$1]; count += $3 - old_count[$1] }
    END { if (count < enough || count == 0) exit 1; printf "%.3f", seconds / count }'
}

# Measures the latency of a workload's pods now. It must be at most LIMIT seconds, and was BEFORE in the plan's window:
# require_latency NAMESPACE OBJECT KIND BEFORE LIMIT
require_latency() {
  local earlier now comparison
  earlier=$(latency_counters "$1" "$2" "$3") || exit
  if [ -z "$earlier" ]; then
    confirm "No pod of $2 in $1 shows its latency. Reading it needs the right to get pods/proxy, and perhaps METRICS_PORT. Check by hand that the mean is at most $5 s. It was $4 s."
    return
  fi
  say "Waiting for ${REQUESTS:-50} requests to $2 in $1."
  if ! now=$(eventually latency_since "$1" "$2" "$3" "$earlier"); then
    confirm "$2 in $1 got too few requests to measure. Check by hand that its mean latency is at most $5 s. It was $4 s."
    return
  fi
  comparison="The mean $3 latency of $2 in $1 is $now s. It was $4 s, and may be $5 s."
  awk -v now="$now" -v limit="$5" 'BEGIN { exit now + 0 > limit + 0 }' || fail "$comparison Run undo.sh to go back."
  say "$comparison"
}
