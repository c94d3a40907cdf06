# shellcheck shell=bash
# k3s's flags, from its files and its command line. This shares no code with the installer, which it checks.

k3s_config=/etc/rancher/k3s/config.yaml
imitated_flags='["cluster-cidr", "disable", "disable-cloud-controller", "flannel-iface", "kubelet-arg",
  "node-ip", "server", "service-cidr"]'

config_files_as_json() {
  local file
  for file in "$k3s_config" "$k3s_config.d"/*; do
    [[ -f $file && $file == *.y?(a)ml ]] || continue
    /usr/bin/python3 -c 'import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin) or {}, sys.stdout)' <"$file"
  done
}

# read_flags ROLE [--FLAG VALUE]...: sets $node_args to the JSON that k3s puts in the Node's annotation.
# A later file replaces a key, unless it ends the key with a plus. The command line comes after the files.
read_flags() {
  local unknown
  node_args=$(config_files_as_json | jq --compact-output --slurp '
    reduce (.[] | to_entries[]) as {$key, $value} ({};
      ($key | rtrimstr("+")) as $flag | .[$flag] = (if $flag == $key then [] else .[$flag] end) + ([$value] | flatten))
    | $ARGS.positional[:1] + [to_entries[] | .value[] as $value | "--\(.key)", "\($value)"] + $ARGS.positional[1:]
  ' --args -- "$@")
  unknown=$(jq -r --argjson known "$imitated_flags" '[.[range(1; length; 2)][2:]] - $known | .[]' <<<"$node_args")
  [[ -z $unknown ]] || die "the imitation of k3s does not know: $unknown"
}

# flag NAME: prints each of its values.
flag() { jq -r --arg flag "--$1" '.[indices($flag)[] + 1]' <<<"$node_args"; }

# flag_or NAME DEFAULT: its values, joined by commas.
flag_or() { flag "$1" | paste -sd , | grep . || echo "$2"; }
