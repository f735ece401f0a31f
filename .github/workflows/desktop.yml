# Runs test/editor/host in desktop VS Code, which @vscode/test-electron downloads. All other checks are in .ci/run.
name: Desktop

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      REQUIRE_EDITOR: '1'
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - run: npm ci
      - run: npm run build
      - if: runner.os == 'Linux'
        run: xvfb-run -a npx mocha test/editor/host.test.ts
      - if: runner.os == 'macOS'
        run: npx mocha test/editor/host.test.ts
        env:
          # The editor's socket lies in a scratch folder, and its path may have only 103 characters.
          TMPDIR: /tmp
      - if: runner.os == 'Windows'
        run: npx mocha test/editor/host.test.ts
