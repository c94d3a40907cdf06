# shellcheck shell=bash
# Writes multi-architecture OCI images of one layer. A work directory gathers an image's architectures.

: "${repository:?}"

readonly OCI_TYPE=application/vnd.oci.image

# add_plain_image ARCH BINARY WORK
add_plain_image() {
  local root=$3/root-$1
  install -D -m 0755 "$2" "$root/bin/hccmd"
  # For manifests that name HCCM's program in `command`.
  ln -s hccmd "$root/bin/hcloud-cloud-controller-manager"
  install -D -m 0644 "$repository/LICENSE" "$root/usr/share/doc/hccmd/copyright"
  # HCCM's chart expects the metrics on the pod's address; hccmd's own default is loopback.
  add_image "$1" "$root" "$3" '{
    "Entrypoint": ["/bin/hccmd"],
    "User": "65532:65532",
    "Env": ["PATH=/bin", "HCLOUD_METRICS_ADDRESS=:8233"],
    "ExposedPorts": {"8233/tcp": {}}
  }'
}

# stage_extension BINARY ROOT
stage_extension() {
  local root=$2 source=$repository/talos-extension service
  for service in hccmd hccmd-agent; do
    install -D -m 0755 "$1" "$root/rootfs/usr/local/lib/containers/$service/hccmd"
    install -D -m 0644 -t "$root/rootfs/usr/local/etc/containers" "$source/$service.yaml"
  done
  install -m 0644 -t "$root" "$source/manifest.yaml"
}

# add_extension_image ARCH BINARY WORK
add_extension_image() {
  local root=$3/root-$1
  stage_extension "$2" "$root"
  add_image "$1" "$root" "$3" '{}'
}

# add_image ARCH ROOT WORK CONFIG_JSON
add_image() {
  local root=$2 work=$3 config=$4 platform layer_id layer config_blob
  platform=$(jq -nc --arg architecture "$(go_architecture "$1")" '{$architecture, os: "linux"}')
  archive "$root" "$work/layer.tar"
  layer_id=sha256:$(sha256sum <"$work/layer.tar" | cut -d' ' -f1)
  layer=$(gzip --no-name <"$work/layer.tar" | store_blob "$work" layer.v1.tar+gzip)
  config_blob=$(
    jq -nc --argjson platform "$platform" --argjson config "$config" --arg layer_id "$layer_id" \
      --arg version "$(project_version)" --argjson date "$SOURCE_DATE_EPOCH" '
      $platform + {
        created: ($date | todate),
        config: ($config + {Labels: {
          "org.opencontainers.image.title": "hccmd",
          "org.opencontainers.image.version": $version,
          "org.opencontainers.image.licenses": "Apache-2.0"
        }}),
        rootfs: {type: "layers", diff_ids: [$layer_id]}
      }' | store_blob "$work" config.v1+json
  )
  jq -nc --arg mediaType "$OCI_TYPE.manifest.v1+json" --argjson config "$config_blob" --argjson layer "$layer" \
    '{schemaVersion: 2, $mediaType, $config, layers: [$layer]}' |
    store_blob "$work" manifest.v1+json |
    jq -c --argjson platform "$platform" '. + {$platform}' >>"$work/manifests.jsonl"
}

# finish_image WORK OUTPUT
finish_image() {
  local work=$1
  as_index <"$work/manifests.jsonl" |
    store_blob "$work" index.v1+json |
    jq -c --arg tag "v$(project_version)" '. + {annotations: {"org.opencontainers.image.ref.name": $tag}}' |
    as_index >"$work/layout/index.json"
  echo '{"imageLayoutVersion":"1.0.0"}' >"$work/layout/oci-layout"
  archive "$work/layout" "$2"
}

as_index() {
  jq -sc --arg mediaType "$OCI_TYPE.index.v1+json" '{schemaVersion: 2, $mediaType, manifests: .}'
}

# store_blob WORK TYPE: stores standard input, and prints its descriptor.
store_blob() {
  local blobs=$1/layout/blobs/sha256 draft digest
  mkdir -p "$blobs"
  draft=$(mktemp --tmpdir="$1")
  cat >"$draft"
  digest=$(sha256sum <"$draft" | cut -d' ' -f1)
  install -m 0644 "$draft" "$blobs/$digest"
  jq -nc --arg mediaType "$OCI_TYPE.$2" --arg digest "sha256:$digest" --argjson size "$(stat -c %s "$draft")" \
    '{$mediaType, $digest, $size}'
}

# archive DIRECTORY OUTPUT: the same bytes whoever runs it, and whenever.
archive() {
  find "$1" -mindepth 1 -printf '%P\n' | sort |
    tar --create --file "$2" --format=ustar --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" \
      --directory "$1" --no-recursion --files-from -
}
