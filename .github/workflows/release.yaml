name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check the tag against the version
        run: |
          source packaging/lib/common.sh
          [[ $GITHUB_REF_NAME == "v$(project_version)" ]] || die "tag $GITHUB_REF_NAME does not match Cargo.toml"
      - name: Install tools
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends python3-venv qemu-user-static rpm
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal \
            --target x86_64-unknown-linux-musl,aarch64-unknown-linux-musl
      - run: packaging/build
      - name: Run both binaries
        run: |
          dist/hccmd-x86_64 --version
          qemu-aarch64-static dist/hccmd-aarch64 --version
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
          if-no-files-found: error

  # A job of its own, so that no dependency's build script runs with the right to publish.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Push the images
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends skopeo
          skopeo login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<<"$GH_TOKEN"
          image=docker://ghcr.io/${GITHUB_REPOSITORY,,}
          skopeo copy --all --preserve-digests oci-archive:dist/hccmd-image.oci.tar "$image:$GITHUB_REF_NAME"
          skopeo copy --all --preserve-digests oci-archive:dist/hccmd-talos-extension.oci.tar \
            "$image-talos-extension:$GITHUB_REF_NAME"
      - name: Publish the files
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
