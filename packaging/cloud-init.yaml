#cloud-config
# The first server of a k3s cluster. Fill in the two placeholders. docs/k3s.md explains the rest.
write_files:
  - path: /etc/hccmd/token
    permissions: "0600"
    content: REPLACE_WITH_YOUR_HETZNER_TOKEN
runcmd:
  - |
    set -eu
    release=REPLACE_WITH_THE_URL_OF_THE_RELEASE_FILES
    binary=hccmd-$(uname -m)
    cd "$(mktemp -d)"
    curl -fsSL --retry 5 -O "$release/$binary" -O "$release/SHA256SUMS"
    sha256sum --check --ignore-missing SHA256SUMS
    chmod +x "$binary"
    # Before k3s, so that the Node registers with the right settings the first time.
    "./$binary" install k3s
    curl -fsSL --retry 5 -o install-k3s.sh https://get.k3s.io
    sh install-k3s.sh server --cluster-init
