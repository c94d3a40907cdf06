# shellcheck shell=bash
# Builds the last commit from scratch in another directory, under another umask and time zone.

: "${repository:?}" "${RELEASE_FILES:?}"

(
  umask 077
  git clone --quiet "$repository" "another-checkout"
  TZ=Pacific/Auckland env -u CARGO_TARGET_DIR another-checkout/packaging/build >build.log 2>&1
)
diff "$RELEASE_FILES/SHA256SUMS" another-checkout/dist/SHA256SUMS ||
  die "the files above differ; the first build must be of the same commit, with no uncommitted change"
passed "a second build gives the same $(wc -l <"$RELEASE_FILES/SHA256SUMS") files, byte for byte"
