import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { exitWithLoopbackOnly } from '../support/loopback';

// Installs the real agents into a folder of their own, then runs their tests in a network that has only loopback.

const NODE = 'nodejs=24';
const CLAUDE_CODE = '@anthropic-ai/claude-code@2.1.358';
const OPENCLAW = 'openclaw@2026.9.6';
const CODEX = '@openai/codex@0.177.3';
const VTCODE = 'vtcode@0.181.2';

const prefix = process.env.AGENTS_PREFIX ?? path.join(homedir(), '.cache/session-keeper/agents');
const installed = path.join(prefix, `${NODE} ${OPENCLAW}`);
if (!fs.existsSync(installed)) {
  const node = path.join(prefix, 'node');
  execFileSync('micromamba', ['create', '-y', '-q', '-p', node, '-c', 'conda-forge', NODE], { stdio: 'inherit' });
  execFileSync('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--prefix', prefix, OPENCLAW], {
    stdio: 'inherit',
    env: { ...process.env, PATH: [path.join(node, 'bin'), process.env.PATH].join(path.delimiter) },
  });
  fs.writeFileSync(installed, '');
}

for (const [name, spec] of Object.entries({ 'claude-code': CLAUDE_CODE, codex: CODEX })) {
  const folder = path.join(prefix, name);
  const marker = path.join(folder, path.basename(spec));
  if (fs.existsSync(marker)) continue;
  execFileSync('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--prefix', folder, spec], {
    stdio: 'inherit',
  });
  fs.writeFileSync(marker, '');
}

const vtcode = path.join(prefix, 'vtcode');
if (!fs.existsSync(path.join(vtcode, VTCODE))) {
  // This takes about ten minutes. It asks for a newer Rust than it needs, and without optimising it builds much sooner.
  const unoptimised = ['profile.dev.package."*"', 'profile.dev.build-override'].flatMap((part) => [
    '--config',
    `${part}.opt-level=0`,
  ]);
  const features = ['--no-default-features', '--features', 'tool-chat'];
  const options = ['--quiet', '--debug', '--ignore-rust-version', '--root', vtcode, ...features, ...unoptimised];
  execFileSync('cargo', ['install', VTCODE, ...options], { stdio: 'inherit' });
  fs.writeFileSync(path.join(vtcode, VTCODE), '');
}

const tinyagents = path.join(prefix, 'tinyagents-host');
fs.cpSync(path.join(__dirname, 'tinyagents-host'), tinyagents, { recursive: true });
const cargo = (...args: string[]) => execFileSync('cargo', [...args, '--quiet'], { cwd: tinyagents, stdio: 'inherit' });
// A lock file names its registry beside each package. Ours leaves that out, so take the line from a fresh one.
const lock = path.join(tinyagents, 'Cargo.lock');
if (!fs.existsSync(lock)) cargo('generate-lockfile');
const source = /^source = .*\n/m.exec(fs.readFileSync(lock, 'utf8'))![0];
fs.writeFileSync(lock, fs.readFileSync(`${lock}.in`, 'utf8').replace(/^(?=checksum = )/gm, source));
cargo('build', '--locked', '--target-dir', 'target');

const HERMES = 'hermes-agent==0.19.0';
const hermes = path.join(prefix, 'hermes');
if (!fs.existsSync(path.join(hermes, HERMES))) {
  // Debian's own Python may lack both venv and pip.
  const python = ['-c', 'conda-forge', 'python=3.12', 'pip'];
  fs.rmSync(hermes, { recursive: true, force: true });
  execFileSync('micromamba', ['create', '-y', '-q', '-p', hermes, ...python], { stdio: 'inherit' });
  const install = ['-s', '-m', 'pip', 'install', '--quiet', '--root-user-action=ignore', HERMES];
  execFileSync(path.join(hermes, 'bin/python'), install, { stdio: 'inherit' });
  fs.writeFileSync(path.join(hermes, HERMES), '');
}

const mocha = [process.execPath, require.resolve('mocha/bin/mocha.js'), 'test/agents/*.test.ts'];
exitWithLoopbackOnly([...mocha, ...process.argv.slice(2)], { AGENTS_PREFIX: prefix });
