# shellcheck shell=bash
# Unpacks our OCI images and runs them under runc, on the suite's network.

: "${work:?}"

declare -A container_pids

# unpack_image ARCHIVE ARCH BUNDLE
unpack_image() {
  skopeo --insecure-policy --override-arch "$(go_architecture "$2")" copy --quiet "oci-archive:$1" "oci:$3.oci:image"
  umoci unpack --image "$3.oci:image" "$3"
}

# start_container NAME: runs the bundle of that name, with its output in NAME.log.
start_container() {
  runc run --bundle "$work/$1" "$1" </dev/null >>"$work/$1.log" 2>&1 &
  container_pids[$1]=$!
  await 20 container_runs "$1"
}

container_runs() { runc state "$1" | jq -e '.status == "running"' >/dev/null; }

container_is_gone() { ! kill -0 "${container_pids[$1]}"; }

# Fails unless the process ends well before it would be killed, and with status 0.
stop_container() {
  runc kill "$1" TERM
  await 5 container_is_gone "$1"
  wait "${container_pids[$1]}"
}
