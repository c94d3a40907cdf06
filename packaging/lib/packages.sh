# shellcheck shell=bash
# Wraps a binary in a .deb and an .rpm with the same files and hooks.

: "${repository:?}"

# Both formats sort `~` before the release, as semver does with `-`.
package_version() { project_version | tr - '~'; }

# stage_package_files BINARY ROOT
stage_package_files() {
  local binary=$1 root=$2
  install -D -m 0755 "$binary" "$root/usr/bin/hccmd"
  install -D -m 0644 -t "$root/usr/lib/systemd/system" "$repository"/systemd/hccmd{,-agent}.service
  install -D -m 0644 -t "$root/usr/share/hccmd" \
    "$repository"/k3s-manifests/{hccmd.yaml,extras/{kubelet-certificates,token-secret}.yaml}
  local generated=$repository/packaging/generated
  install -m 0644 -t "$root/usr/share/hccmd" "$generated"/config.* "$repository"/packaging/monitoring/{alerts.yaml,dashboard.json,scrape.yaml}
  install -D -m 0644 "$generated/hccmd.bash" "$root/usr/share/bash-completion/completions/hccmd"
  install -D -m 0644 "$generated/hccmd.zsh" "$root/usr/share/zsh/vendor-completions/_hccmd"
  install -D -m 0644 "$generated/hccmd.fish" "$root/usr/share/fish/vendor_completions.d/hccmd.fish"
  install -D -m 0644 -t "$root/usr/share/man/man1" "$generated/hccmd.1"
  install -D -m 0644 "$repository/LICENSE" "$root/usr/share/doc/hccmd/copyright"
}

# build_deb ARCH BINARY SCRATCH OUTPUT_DIRECTORY
build_deb() {
  local architecture root=$3 output=$4 kibibytes
  architecture=$(go_architecture "$1")
  stage_package_files "$2" "$root"
  # du would count the build machine's file system too.
  kibibytes=$(find "$root" -type f -printf '%s\n' | awk '{ total += int(($1 + 1023) / 1024) } END { print total }')
  install -D -m 0755 -t "$root/DEBIAN" "$repository"/packaging/hooks/{postinst,prerm,postrm}
  cat >"$root/DEBIAN/control" <<END
Package: hccmd
Version: $(package_version)
Architecture: $architecture
Maintainer: hccmd maintainers
Installed-Size: $kibibytes
Section: admin
Priority: optional
Description: $(project_description)
 Run "hccmd install k3s" to configure and start it.
END
  (cd "$root" && find usr -type f | sort | xargs md5sum >DEBIAN/md5sums)
  find "$root" -exec touch --date="@$SOURCE_DATE_EPOCH" {} +
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$output/hccmd_$(project_version)_$architecture.deb" >/dev/null
}

# build_rpm ARCH BINARY SCRATCH OUTPUT_DIRECTORY
build_rpm() {
  local architecture=$1 top=$3 output=$4
  stage_package_files "$2" "$top/staged"
  rpmbuild -bb --quiet --target "$architecture-linux" \
    --define "_topdir $top" \
    --define "_dbpath $top/database" \
    --define "_rpmdir $output" \
    --define "_rpmfilename hccmd-$(project_version).$architecture.rpm" \
    --define "hccmd_version $(package_version)" \
    --define "hccmd_summary $(project_description)" \
    --define "hccmd_files $top/staged" \
    --define "hccmd_hooks $repository/packaging/hooks" \
    "$repository/packaging/hccmd.spec" >/dev/null
}
