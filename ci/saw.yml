# Runs char2's proofs with a release of SAW. Copy it to .github/workflows/.
name: SAW
on:
  workflow_dispatch:
    inputs:
      version:
        # Through 1.5.1, rme takes a signed < for <=. ctaudit then refuses that tactic, and z3 alone
        # finishes few of these proofs.
        description: A release of SAW after 1.5.1, without the v
        type: string
        required: true

permissions:
  contents: read

jobs:
  saw:
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        goal: [saw, saw-full, saw-faults]
    env:
      SAW_VERSION: ${{ inputs.version }}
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
          GOAL: ${{ matrix.goal }}
        run: make "$GOAL"
