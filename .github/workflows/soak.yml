name: Soak

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --release --locked
      - uses: actions/upload-artifact@v4
        with:
          name: splitcheck
          path: target/release/splitcheck

  soak:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        subject: [built-in, machines, regalloc2, llvm]
        shard: [1, 2, 3, 4]
    env:
      SUBJECT: ${{ matrix.subject }}
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: splitcheck
          path: target/release
      - run: chmod +x target/release/splitcheck
      - if: matrix.subject == 'llvm'
        run: sudo apt-get update && sudo apt-get install -y llvm
      - run: scripts/soak "$SUBJECT" --seed "$GITHUB_RUN_ID" --shard "$SHARD/4" --time 30m --report "shard-$SHARD.json"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.subject }}-${{ matrix.shard }}
          path: shard-*.json

  hunt:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: splitcheck
          path: target/release
      - run: chmod +x target/release/splitcheck
      - run: sudo apt-get update && sudo apt-get install -y llvm
      - run: scripts/hunt.py --seed "${GITHUB_RUN_ID}00000" --seconds 1800
      - if: ${{ failure() }}
        uses: actions/upload-artifact@v4
        with:
          name: hunt
          path: findings

  merge:
    needs: soak
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        subject: [built-in, machines, regalloc2, llvm]
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: splitcheck
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-${{ matrix.subject }}-*
          merge-multiple: true
      - run: chmod +x splitcheck
      - if: matrix.subject == 'llvm'
        run: sudo apt-get update && sudo apt-get install -y llvm
      - run: ./splitcheck merge shard-*.json --out findings --report report.json --junit report.xml --html report.html
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ matrix.subject }}
          path: |
            report.*
            findings

  libfuzzer:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        target: [split, regalloc2, program, code, fixture, answer]
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked cargo-fuzz
      # A cache entry never changes, so each run saves a new one and starts from the latest.
      - uses: actions/cache/restore@v4
        with:
          path: fuzz/corpus/${{ matrix.target }}
          key: corpus-${{ matrix.target }}-${{ github.run_id }}
          restore-keys: corpus-${{ matrix.target }}-
      - run: scripts/fuzz "$TARGET" -max_total_time=1800
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: fuzz/corpus/${{ matrix.target }}
          key: corpus-${{ matrix.target }}-${{ github.run_id }}
      - if: failure()
        uses: actions/download-artifact@v4
        with:
          name: splitcheck
          path: target/release
      - if: failure()
        run: chmod +x target/release/splitcheck && scripts/artifacts-to-fixtures findings
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: libfuzzer-${{ matrix.target }}
          path: |
            fuzz/artifacts
            findings
