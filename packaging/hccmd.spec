# Packs the files that packaging/build has staged; it defines the hccmd_* macros.

# Nothing of the build machine or its clock may reach the package.
%global _buildhost reproducible
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1
%global source_date_epoch_from_changelog 0

# The binary is final, and may be for another architecture.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none

%global _binary_filedigest_algorithm 8
%global _binary_payload w9.gzdio

Name: hccmd
Version: %{hccmd_version}
Release: 1
Summary: %{hccmd_summary}
License: Apache-2.0
AutoReqProv: no

%description
Run "hccmd install k3s" to configure and start it.

%install
cp -R %{hccmd_files}/. %{buildroot}

%post -f %{hccmd_hooks}/postinst

%preun -f %{hccmd_hooks}/prerm

%postun -f %{hccmd_hooks}/postrm

%files
/usr/bin/hccmd
/usr/lib/systemd/system/hccmd.service
/usr/lib/systemd/system/hccmd-agent.service
/usr/share/hccmd
/usr/share/bash-completion/completions/hccmd
/usr/share/fish/vendor_completions.d/hccmd.fish
/usr/share/zsh/vendor-completions/_hccmd
/usr/share/man/man1/hccmd.1
%dir /usr/share/doc/hccmd
%license /usr/share/doc/hccmd/copyright
