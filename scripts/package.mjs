import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { parseArgs } from 'node:util';
import { createVSIX, listFiles, PackageManager } from '@vscode/vsce';
import { pageWithoutRepository } from './extension-page.mjs';

// `npm run package [-- all | TARGET…] [--out FOLDER]`: the universal VSIX, or one for each target named.
// REPOSITORY_URL is the project's address on GitHub or GitLab, to which the page's links and picture then point.

const TARGETS = ['win32', 'darwin', 'linux', 'alpine'].flatMap((os) => [`${os}-x64`, `${os}-arm64`]);
const UNIVERSAL = 'universal';

/** Both libraries keep a folder for each platform, and in Linux's a binary for each C library. */
function isNeededOn(target, file) {
  const platform = /^dist\/native\/(?:sqlite\/prebuilds\/|koffi-)(\w+-\w+)\//.exec(file)?.[1];
  if (!platform || target === UNIVERSAL) return true;
  if (platform !== target.replace('alpine', 'linux')) return false;
  return !file.endsWith('.node') || file.includes('musl') === target.startsWith('alpine');
}

/** Works on a copy, since the manifest and the page differ from the checkout's. */
async function pack(target, files, repository, out) {
  const cwd = mkdtempSync(path.join(tmpdir(), 'session-keeper-package-'));
  try {
    for (const file of [...files, '.vscodeignore']) if (isNeededOn(target, file)) cpSync(file, path.join(cwd, file));
    if (repository) {
      const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
      writeFileSync(path.join(cwd, 'package.json'), JSON.stringify({ ...manifest, repository }, null, 2));
    } else {
      writeFileSync(path.join(cwd, 'README.md'), pageWithoutRepository());
    }
    await createVSIX({
      cwd,
      packagePath: path.resolve(out, target === UNIVERSAL ? 'session-keeper.vsix' : `session-keeper-${target}.vsix`),
      target: target === UNIVERSAL ? undefined : target,
      dependencies: false,
      // This only spares a question about the manifest. A link that would be dead still stops the build.
      allowMissingRepository: !repository,
    });
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { out: { type: 'string', default: '.' } },
});
const known = [UNIVERSAL, ...TARGETS];
const targets = positionals.length ? positionals.flatMap((name) => (name === 'all' ? known : name)) : [UNIVERSAL];
const unknown = targets.find((target) => !known.includes(target));
if (unknown) throw new Error(`There is no package for ${unknown}. Choose from: all, ${known.join(', ')}.`);

// Any other build, such as the one that `npm pack` makes, leaves only this machine's koffi in `dist`.
execFileSync(process.execPath, ['esbuild.mjs', '--all-platforms'], { stdio: 'inherit' });
const files = await listFiles({ packageManager: PackageManager.None });
for (const target of targets) await pack(target, files, process.env.REPOSITORY_URL, values.out);
