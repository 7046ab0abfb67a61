# Runs proofs/saw/ with Galois's own release of SAW. Copy it to .github/workflows/.
name: SAW
on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * 1"

permissions:
  contents: read

jobs:
  saw:
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        include:
          - only: "spec_*"
            flags: --seconds 120
          # Without lemmas, SAW is not expected to finish the deep claims. The log names them.
          - only: "gf*:*"
            flags: --seconds 60 --allow-late
          - only: "products:*"
            flags: --seconds 30 --allow-late
          - only: "*:shark*"
            flags: --seconds 30 --allow-late
          - only: "icepole:*"
            flags: --seconds 60 --allow-late
    env:
      SAW_VERSION: "1.6"
    steps:
      - uses: actions/checkout@v4
      - name: Install SAW and its solvers
        run: |
          release="https://github.com/GaloisInc/saw-script/releases/download/v$SAW_VERSION"
          mkdir "$RUNNER_TEMP/saw"
          curl --fail --silent --show-error --location --output "$RUNNER_TEMP/saw.tar.gz" \
            "$release/saw-$SAW_VERSION-ubuntu-24.04-X64-with-solvers.tar.gz"
          tar -xzf "$RUNNER_TEMP/saw.tar.gz" -C "$RUNNER_TEMP/saw" --strip-components=1
          "$RUNNER_TEMP/saw/bin/saw" --version
          echo "$RUNNER_TEMP/saw/bin" >> "$GITHUB_PATH"
      - name: Prove
        env:
          SAW_FLAGS: --only '${{ matrix.only }}' ${{ matrix.flags }}
        run: make saw
