# shellcheck shell=bash
# Shared by the packaging scripts and the host tests.

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=${PACKAGING_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/hccmd}
export repository tools

say() { printf '%s\n' "$*" >&2; }

die() {
  say "error: $*"
  exit 1
}

# need COMMAND:DEBIAN_PACKAGE...
need() {
  local pair missing=()
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  ((${#missing[@]} == 0)) || die "tools are missing; on Debian, run: apt-get install ${missing[*]}"
}

project_version() {
  sed -n '/^\[workspace.package\]/,/^\[/s/^version = "\(.*\)"$/\1/p' "$repository/Cargo.toml"
}

# Debian and OCI share Go's names for architectures.
go_architecture() {
  case $1 in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    *) die "unknown architecture '$1'; use x86_64 or aarch64" ;;
  esac
}

project_description() {
  sed -n 's/^description = "\(.*\)"$/\1/p' "$repository/Cargo.toml"
}
