# shellcheck shell=bash
# The release files, as the tools that users have read them.

: "${repository:?}" "${RELEASE_FILES:?}"
# shellcheck source-path=SCRIPTDIR
source "$repository/packaging/lib/binary.sh"

version=$(project_version)

(cd "$RELEASE_FILES" && sha256sum --check --quiet SHA256SUMS)
diff <(cut -d' ' -f3 "$RELEASE_FILES/SHA256SUMS") <(find "$RELEASE_FILES" -type f ! -name SHA256SUMS -printf '%f\n' | sort)
passed "the checksums hold, and cover every file"

for architecture in x86_64 aarch64; do
  binary=$RELEASE_FILES/hccmd-$architecture
  check_binary "$binary"
  not grep -qF -e "$repository" -e "${CARGO_HOME:-$HOME/.cargo}" "$binary"
  passed "$architecture: a static PIE of $(stat -c %s "$binary") bytes that names no path of the build machine"

  deb=$RELEASE_FILES/hccmd_${version}_$(go_architecture "$architecture").deb
  prints "^$(go_architecture "$architecture")$" dpkg-deb --field "$deb" Architecture
  dpkg-deb --extract "$deb" "deb-$architecture"
  cmp "$binary" "deb-$architecture/usr/bin/hccmd"

  rpm=$RELEASE_FILES/hccmd-$version.$architecture.rpm
  prints "^$architecture$" rpm --dbpath "$PWD/rpmdb" --query --package --queryformat '%{ARCH}' "$rpm"
  rpm --root "$PWD/rpm-$architecture" --dbpath /rpmdb --install --nodeps --noscripts --ignorearch "$rpm" 2>rpm.log
  diff --recursive "deb-$architecture/usr" "rpm-$architecture/usr"
  passed "$architecture: the .deb and the .rpm hold that binary, and the same files"

  unpack_image "$RELEASE_FILES/hccmd-image.oci.tar" "$architecture" "image-$architecture"
  cmp "$binary" "image-$architecture/rootfs/bin/hccmd"

  unpack_image "$RELEASE_FILES/hccmd-talos-extension.oci.tar" "$architecture" "extension-$architecture"
  extension=extension-$architecture/rootfs
  cmp "$binary" "$extension/rootfs/usr/local/lib/containers/hccmd/hccmd"
  diff - <(find "$extension" ! -type d -printf '%m %P\n' | sort) <<END
644 manifest.yaml
644 rootfs/usr/local/etc/containers/hccmd-agent.yaml
644 rootfs/usr/local/etc/containers/hccmd.yaml
755 rootfs/usr/local/lib/containers/hccmd-agent/hccmd
755 rootfs/usr/local/lib/containers/hccmd/hccmd
END
  passed "$architecture: both images hold that binary, the extension in Talos's layout"
done
