# shellcheck shell=bash
# Installs the last commit the way a user with only Rust does.

: "${repository:?}"

cargo install --quiet --locked --git "file://$repository" --root installed hccmd
prints "^hccmd $(project_version)" installed/bin/hccmd --version
prints '^hccmd$' ls installed/bin
mkdir root
HCLOUD_TOKEN=placeholder installed/bin/hccmd install k3s --root root >/dev/null
cmp installed/bin/hccmd root/usr/local/bin/hccmd
passed "cargo install --git gives a binary that can install itself"
