name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
      - run: scripts/test limits -- --ignored
      - run: .servers/bin/cargo-deny --locked check advisories

  package:
    strategy:
      matrix:
        # The oldest Ubuntu on offer, since a binary needs a C library no older than its builder's.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - name: Package, and audit the demo from the archive
        run: |
          archive=$(scripts/package)
          tar -xzf "$archive" -C "$RUNNER_TEMP" --strip-components=1
          cd "$RUNNER_TEMP"
          test "$(./gpuspend --version)" = "gpuspend ${GITHUB_REF_NAME#v}"
          ./kubectl-gpuspend audit --demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/*.tar.gz

  publish:
    needs: [check, package]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          scripts/krew-manifest "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME" >dist/gpuspend.yaml
          (cd dist && sha256sum -- *.tar.gz >SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/*
