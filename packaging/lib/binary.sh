# shellcheck shell=bash
# Cross-compiles the static binary, with Zig as C compiler and linker.

: "${repository:?}" "${tools:?}"

readonly ZIG_VERSION=0.15.2
readonly ZIGBUILD_VERSION=0.24.0
readonly MAX_BINARY_BYTES=12000000

# Prints the directory that holds Zig and cargo-zigbuild, installing them on first use.
provide_zig() {
  local venv=$tools/zig-$ZIG_VERSION-zigbuild-$ZIGBUILD_VERSION
  if [[ ! -x $venv/bin/cargo-zigbuild ]]; then
    python3 -m venv "$venv" >&2 || die "cannot create a virtual environment; on Debian, install python3-venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check \
      "ziglang==$ZIG_VERSION" "cargo-zigbuild==$ZIGBUILD_VERSION" >&2
  fi
  echo "$venv/bin"
}

# Prints the directory that holds the standard library's source, for exactly this rustc.
provide_std_source() {
  local target=$1 release prefix
  release=$(rustc -vV | sed -n 's/^release: //p')
  prefix=$(rustc --print sysroot)
  [[ -d $prefix/lib/rustlib/src/rust/library ]] || prefix=$tools/rust-src-$release
  if [[ ! -d $prefix/lib/rustlib/src/rust/library ]]; then
    command -v micromamba >/dev/null || die "Rust has no standard library for $target; run: rustup target add $target"
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge --no-deps "rust-src=$release" >&2
  fi
  echo "$prefix/lib/rustlib/src/rust/library"
}

# build_binary ARCH OUTPUT
build_binary() (
  local target=$1-unknown-linux-musl output=$2 zig std_source mapping
  local target_dir=${CARGO_TARGET_DIR:-$repository/target/packaging}
  # A panic aborts and the binary is stripped, so unwinding tables would only take room.
  local cargo_flags=() rust_flags=(-Clink-self-contained=no -Cforce-unwind-tables=no) c_flags=()
  # Panic messages and C assertions embed source paths, which would tie the bytes to this machine.
  local mappings=("${CARGO_HOME:-$HOME/.cargo}=/cargo" "$target_dir=/target")

  cd "$repository" || exit
  zig=$(provide_zig)
  if [[ ! -d $(rustc --print sysroot)/lib/rustlib/$target ]]; then
    std_source=$(provide_std_source "$target")
    export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$std_source
    cargo_flags+=("-Zbuild-std=std,panic_abort")
    mappings+=("$std_source=/rust/library")
  fi
  for mapping in "${mappings[@]}"; do
    rust_flags+=("--remap-path-prefix=$mapping")
    c_flags+=("-ffile-prefix-map=$mapping")
  done

  # AWS-LC would spend the first tens of milliseconds on CPU jitter; the kernel's generator serves.
  export AWS_LC_SYS_NO_JITTER_ENTROPY=1
  # The date stays out of the compilers' sight, so that a new commit rebuilds no dependency.
  env -u SOURCE_DATE_EPOCH PATH="$zig:$PATH" CARGO_TARGET_DIR="$target_dir" CFLAGS="${c_flags[*]}" \
    CARGO_ENCODED_RUSTFLAGS="$(IFS=$'\x1f' && echo "${rust_flags[*]}")" \
    cargo-zigbuild rustc --locked --release --bin hccmd --target "$target" "${cargo_flags[@]}" -- -Clink-arg=-pie
  install -m 0755 "$target_dir/$target/release/hccmd" "$output"
)

check_binary() {
  local binary=$1 headers size
  headers=$(LC_ALL=C readelf --file-header --program-headers --dynamic --wide "$binary")
  grep -Eq 'Type: +DYN' <<<"$headers" || die "$binary is not position-independent"
  if grep -Eq 'INTERP|\(NEEDED\)' <<<"$headers"; then die "$binary is not static"; fi
  size=$(stat -c %s "$binary")
  ((size <= MAX_BINARY_BYTES)) || die "$binary has $size bytes; the limit is $MAX_BINARY_BYTES"
}
