# shellcheck shell=bash
# Installs and builds what a suite needs, before it is cut off from the network.

: "${repository:?}" "${tools:?}"

provide_for() {
  case $1 in
    static)
      provide_debian systemd-analyze:systemd shellcheck:shellcheck
      provide_conda actionlint actionlint=1.7.12
      provide_promtool
      provide_talosctl
      ;;
    files)
      provide_debian jq:jq rpm:rpm skopeo:skopeo umoci:umoci
      provide_release
      ;;
    systemd)
      provide_cluster
      provide_debian systemd-nspawn:systemd-container
      provide_debian_root
      ;;
    talos)
      provide_cluster
      provide_containers
      provide_talosctl
      ;;
    pod)
      provide_cluster
      provide_containers
      ;;
    arm)
      provide_cluster
      provide_debian qemu-aarch64-static:qemu-user-static
      ;;
    addresses)
      provide_debian ip:iproute2
      provide_release
      ;;
    cloud-init)
      provide_debian ip:iproute2 jq:jq shellcheck:shellcheck
      provide_cloud_init
      ;;
    monitoring)
      provide_control_plane
      provide_conda helm kubernetes-helm=4.2.0
      provide_conda prometheus prometheus=2.34.0
      HCCMD=$(built hccmd)
      export HCCMD
      ;;
    reproducible)
      provide_build_tools
      provide_release
      ;;
  esac
}

install_debian() {
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then die "install these packages first: $*"; fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

# provide_debian COMMAND:PACKAGE...
provide_debian() {
  local pair missing=()
  for pair; do command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}"); done
  ((${#missing[@]} == 0)) || install_debian "${missing[@]}"
}

# provide_conda COMMAND PACKAGE=VERSION
provide_conda() {
  local prefix=$tools/conda/${2/=/-}
  command -v "$1" >/dev/null && return
  if [[ ! -x $prefix/bin/$1 ]]; then
    command -v micromamba >/dev/null || die "put $1 on PATH, or install micromamba so that it can be fetched"
    micromamba create --quiet --yes --no-deps --override-channels --channel conda-forge --prefix "$prefix" "$2" >&2
  fi
  PATH=$PATH:$prefix/bin
}

# Unpacked, because installing Debian's package would start a Prometheus server.
provide_promtool() {
  local prefix=$tools/prometheus
  command -v promtool >/dev/null && return
  if [[ ! -x $prefix/usr/bin/promtool ]]; then
    mkdir -p "$prefix"
    apt-get update -qq >&2 || true
    (cd "$prefix" && apt-get download -qq prometheus 2>/dev/null && dpkg -x prometheus_*.deb .) || die "put promtool on PATH"
  fi
  # Debian's server lacks Kubernetes discovery, and must not be found in place of one that has it.
  rm -f "$prefix/usr/bin/prometheus"
  PATH=$PATH:$prefix/usr/bin
}

# Unpacked, because Debian's package would run at the next boot of this machine.
provide_cloud_init() {
  local prefix=$tools/cloud-init
  /usr/bin/python3 -c 'import configobj, jinja2, jsonpatch, jsonschema, requests, yaml' 2>/dev/null ||
    install_debian python3-{configobj,jinja2,jsonpatch,jsonschema,requests,yaml}
  command -v cloud-init >/dev/null && return
  if [[ ! -x $prefix/usr/bin/cloud-init ]]; then
    mkdir -p "$prefix"
    apt-get update -qq >&2 || true
    (cd "$prefix" && apt-get download -qq cloud-init 2>/dev/null && dpkg -x cloud-init_*.deb .) || die "put cloud-init on PATH"
  fi
  PATH=$PATH:$prefix/usr/bin
  export PYTHONPATH=$prefix/usr/lib/python3/dist-packages
}

provide_talosctl() { provide_conda talosctl talosctl=1.12.6; }

provide_containers() {
  provide_debian runc:runc skopeo:skopeo umoci:umoci
  /usr/bin/python3 -c 'import yaml' 2>/dev/null || install_debian python3-yaml
}

provide_build_tools() {
  provide_debian cc:build-essential jq:jq readelf:binutils rpmbuild:rpm
  python3 -c 'import ensurepip' 2>/dev/null || install_debian python3-venv
}

provide_release() {
  if [[ -z ${RELEASE_FILES:-} ]]; then
    provide_build_tools
    "$repository/packaging/build" >/dev/null
    RELEASE_FILES=$repository/dist
  fi
  [[ -f $RELEASE_FILES/SHA256SUMS ]] || die "RELEASE_FILES=$RELEASE_FILES is no output of packaging/build"
  RELEASE_FILES=$(realpath "$RELEASE_FILES")
  export RELEASE_FILES
}

provide_cluster() {
  provide_control_plane
  provide_release
}

provide_control_plane() {
  provide_debian curl:curl ip:iproute2 jq:jq openssl:openssl
  provide_conda etcd etcd=3.4.16
  provide_conda kube-apiserver kubernetes-server=1.34.3
  provide_conda kubectl kubernetes-client=1.34.3
  [[ -n ${SIMULATOR:-} ]] || SIMULATOR=$(built hetzner-simulator)
  export SIMULATOR
}

# built PROGRAM: prints the path of its debug build. Naming a test gives the features of tests/run, and so shares its build.
built() {
  (cd "$repository" && cargo build --quiet --workspace --bins --test control_plane --message-format json-render-diagnostics) |
    jq -r --arg name "$1" 'select(.target.name == $name) | .executable // empty'
}

provide_debian_root() {
  export DEBIAN_ROOT=$tools/bookworm
  [[ -d $DEBIAN_ROOT ]] && return
  provide_debian debootstrap:debootstrap
  rm -rf --one-file-system "$DEBIAN_ROOT.partial"
  debootstrap --variant=minbase --include=systemd,dbus bookworm "$DEBIAN_ROOT.partial" >/dev/null
  mv "$DEBIAN_ROOT.partial" "$DEBIAN_ROOT"
}
