# shellcheck shell=bash
# The one container image, made from this machine's files since there is no registry to pull from.

# build_image BACKEND ARCHIVE: its default command idles, so it serves as the pause image too.
build_image() {
  local staging layer architecture
  staging=$(mktemp -d)
  install -D "$1" "$staging/root/bin/backend"
  install "$(type -P sleep)" "$(type -P echo)" "$staging/root/bin"
  ldd "$staging"/root/bin/* | grep -Eo '/[^ ]+\.so[^ ]*' | sort -u |
    xargs cp --dereference --parents --target-directory "$staging/root"
  tar -C "$staging/root" -cf "$staging/layer.tar" .
  layer=$(sha256sum <"$staging/layer.tar")
  architecture=$(go_architecture "$(uname -m)")
  cat >"$staging/config.json" <<END
{
  "os": "linux",
  "architecture": "$architecture",
  "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "infinity"]},
  "rootfs": {"type": "layers", "diff_ids": ["sha256:${layer%% *}"]}
}
END
  echo '[{"RepoTags": ["rollout.test/backend:1"], "Config": "config.json", "Layers": ["layer.tar"]}]' \
    >"$staging/manifest.json"
  tar -C "$staging" -cf "$2" manifest.json config.json layer.tar
}
