name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Install the oldest supported Rust
        run: rustup toolchain install 1.94 --profile minimal --component clippy,rustfmt && rustup default 1.94
      - name: Let scripts/offline make a network namespace
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # What .ci/run leaves out because it needs the network.
  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: scripts/install-tools
      - run: .tools/lint/bin/cargo-deny check
      - run: .tools/lint/bin/zizmor --config .github/zizmor.yml action.yml job/action.yml .github/workflows
        env:
          GH_TOKEN: ${{ github.token }}

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: macos-latest, binary: target/debug/quota-guard }
          - { runner: windows-latest, binary: target/debug/quota-guard.exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
        working-directory: quota-guard
    env:
      BINARY: ${{ matrix.binary }}
      # ask.mjs plays the provider at this address.
      STAND_IN_PORT: 18765
      GOOGLE_GEMINI_BASE_URL: http://127.0.0.1:18765
      GEMINI_API_KEY: stand-in-key
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          # The guard knows its own steps by this name.
          path: quota-guard
      - run: rustup toolchain install 1.94 --profile minimal --component clippy
      - run: cargo +1.94 clippy --locked -- --deny warnings
      - run: cargo +1.94 build --locked
      - run: node .github/platforms/features.mjs "$BINARY"

      # Both actions on the real runner, with its cache and its handling of processes.
      - name: Let the launcher download this build
        run: node .github/platforms/offer.mjs "$BINARY" >dist/DOWNLOADS
      - uses: ./quota-guard
        with:
          name: step action on ${{ matrix.runner }}
          command: node quota-guard/.github/platforms/ask.mjs
          fallback_models: second
          fail_on: deferred
          issue: false
      - uses: ./quota-guard/job
        with:
          name: job action on ${{ matrix.runner }}
          fallback_models: second
          issue: false
      - run: node .github/platforms/ask.mjs
