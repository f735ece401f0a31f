import assert from 'node:assert/strict';
import { isFromNetwork } from '../../../src/core/backfill/network';
import { describeArguments } from '../../../src/stores/tool-arguments';

describe('a call that may have fetched from the network', () => {
  const fetches = (given: unknown, label = 'exec', output = '') =>
    isFromNetwork({ kind: 'tool', label, text: describeArguments(given), output });
  /** The ways in which tools take a command. */
  const shapes = (command: string): unknown[] => [
    command,
    { cmd: command },
    { cmd: '', command },
    { command: command.split(' ') },
    { command: ['bash', '-lc', command] },
    { command: command.split(' ')[0], args: command.split(' ').slice(1) },
    { command: 'bash', stdin: command },
    { session_id: 'a', chars: `${command}\n` },
    { steps: [{ run: `cd app\n${command}` }] },
    { request: { argv: command.split(' ') } },
    { request: JSON.stringify({ argv: command.split(' ') }) },
    `cd app && ${command} | head`,
    `page=$(${command})`,
    `sudo ${command}`,
    `LANG=C ${command}`,
  ];

  it('is known by its address or its program, however the command is given', () => {
    const commands = [
      ...['curl x.test', '/usr/bin/wget x.test', 'curl.exe $URL', 'aria2c -i list', 'lynx -dump x.test', 'w3m x.test'],
      ...['http GET x.test', 'https x.test', 'xh x.test', 'links -dump x.test', 'fetch x.test', 'dig x.test TXT'],
      ...['Invoke-WebRequest $u', 'iwr x.test', 'IRM x.test', '(New-Object Net.WebClient).DownloadString($u)'],
      ...['gh issue view 3', 'gh api repos/a/b', 'gh -R a/b pr diff', 'glab mr view 3', 'aws s3 cp a b'],
      ...['ssh box cat notes', 'scp box:a .', 'rsync -a box:notes .', 'nc x.test 80', 'cat </dev/tcp/x.test/80'],
      ...['git clone git@x.test:a/b', 'git -C app --no-pager fetch', 'git pull', 'npm view a readme', 'pip install a'],
      ...['python3 get.py https://x.test', 'python -c "import urllib.request"', 'node -e "fetch(process.env.U)"'],
      ...['python -c "print(requests.get(u).text)"', 'unknown-tool ftp://x.test/a', 'openssl s_client -connect a:1'],
    ];
    for (const command of commands)
      for (const given of shapes(command)) assert.ok(fetches(given), JSON.stringify(given));
    assert.ok(fetches('C:\\tools\\ncat.exe x.test 80'));
  });

  it('is not local work', () => {
    const commands = [
      ...['ls -la', 'npm test', 'npm run build', 'cargo build', 'git status', 'git commit -m "Add the pull handler"'],
      ...['cat src/curl.rs', 'ls ~/.ssh', 'rg -n fetch src/api.ts', 'wc -l src/http/client.ts', 'rsync -a src/ out/'],
      ...['node build.js file:///tmp/a', 'python -m pytest tests/test_requests.py', 'go test ./...'],
    ];
    for (const command of commands)
      for (const given of shapes(command)) assert.ok(!fetches(given), JSON.stringify(given));
  });

  it('is any very long command, but not one with long output, nor the writing of a file', () => {
    const long = `echo ${'é'.repeat(9000)}`;
    assert.deepEqual(
      [fetches({ cmd: long }), fetches({ cmd: 'ls' }, 'exec', long.repeat(9)), fetches({ input: long }, 'apply_patch')],
      [true, false, false],
    );
  });

  it("is any web tool's, and another agent's answer", () => {
    const names = ['web_extract', 'fetchUrl', 'browser_navigate', 'wait_agent', 'delegate_task', 'read_file'];
    assert.deepEqual(
      names.filter((name) => !fetches({}, name)),
      ['read_file'],
    );
  });
});
