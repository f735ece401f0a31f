import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import JSZip from 'jszip';
import MarkdownIt from 'markdown-it';
import { PROJECT, scratchFolder } from '../support/scratch';
import { assertMainJob, commandLine, pruneDatabase } from './main-job';

const sqlite = (platform: string, libc = 'glibc') => `sqlite/prebuilds/${platform}/@photostructure+sqlite.${libc}.node`;

/** SQLite's package calls every binary but Alpine's "glibc". */
const NATIVE_PARTS: Record<string, string[]> = Object.fromEntries(
  ['x64', 'arm64'].flatMap((cpu) => [
    [`win32-${cpu}`, [sqlite(`win32-${cpu}`)]],
    [`darwin-${cpu}`, [`koffi-darwin-${cpu}/darwin_${cpu}/koffi.node`, sqlite(`darwin-${cpu}`)]],
    [`linux-${cpu}`, [`koffi-linux-${cpu}/linux_${cpu}/koffi.node`, sqlite(`linux-${cpu}`)]],
    [`alpine-${cpu}`, [`koffi-linux-${cpu}/musl_${cpu}/koffi.node`, sqlite(`linux-${cpu}`, 'musl')]],
  ]),
);

async function build(target: string, REPOSITORY_URL = '') {
  const out = scratchFolder();
  execFileSync(process.execPath, ['scripts/package.mjs', target, '--out', out], {
    cwd: PROJECT,
    env: { ...process.env, REPOSITORY_URL },
    stdio: 'pipe',
  });
  const read = async (name: string) => {
    const bytes = fs.readFileSync(path.join(out, name));
    const zip = await JSZip.loadAsync(bytes);
    const files = Object.keys(zip.files).flatMap((file) => /^extension\/(.*)/.exec(file)?.[1] ?? []);
    return {
      zip,
      size: bytes.length,
      files,
      natives: files.flatMap((file) => /^dist\/native\/(.*\.node)$/.exec(file)?.[1] ?? []).sort(),
      text: (file: string) => zip.file(`extension/${file}`)!.async('string'),
    };
  };
  return Object.fromEntries(
    await Promise.all(fs.readdirSync(out).map(async (name) => [name, await read(name)] as const)),
  );
}

const addressesIn = (markdown: string): string[] =>
  new MarkdownIt({ html: true }).render(markdown).match(/(?<=<(a href|img src)=")[^"]*/g) ?? [];

describe('the VSIX packages', () => {
  let built: Awaited<ReturnType<typeof build>>;
  before(async () => {
    built = await build('all');
  });

  for (const [target, parts] of Object.entries(NATIVE_PARTS)) {
    it(`has one for ${target}, of at most 5 MB, with only its own native parts`, async () => {
      const { zip, size, natives } = built[`session-keeper-${target}.vsix`];
      assert.deepEqual(natives, parts);
      assert.ok(size <= 5_000_000, `${size} bytes`);
      assert.match(await zip.file('extension.vsixmanifest')!.async('string'), RegExp(`TargetPlatform="${target}"`));
    });
  }

  it('has a universal one with all of those parts and their notices, and no sources', async () => {
    const { files, natives, text } = built['session-keeper.vsix'];
    assert.deepEqual(natives, Object.values(NATIVE_PARTS).flat().sort());
    const wanted = /^(dist\/(?!.*\.map$)|media\/|l10n\/|docs\/|package(\.nls)?\.json|readme|changelog|LICENSE)/;
    assert.deepEqual(
      files.filter((file) => !wanted.test(file)),
      [],
    );
    const notices = await text('dist/THIRD-PARTY-NOTICES.txt');
    for (const name of ['zod', 'sql.js', 'koffi', '@photostructure/sqlite', 'yaml'])
      assert.match(notices, new RegExp(`^${name} \\d`, 'm'));
  });

  it('has a page that needs no address when there is no repository, and holds the docs that it names', async () => {
    const { files, text } = built['session-keeper.vsix'];
    const page = await text('readme.md');
    assert.deepEqual(addressesIn(page + (await text('changelog.md'))), []);
    assert.match(page, /```text\n[^`]*sessions at risk/);
    assert.match(page, /^## My disk is full$/m);
    const named = page.match(/docs\/[\w-]+\.md/g)!;
    assert.deepEqual(
      named.filter((file) => !files.includes(file)),
      [],
    );
  });

  it("points the page's picture and links at files in the repository, when given its address", async () => {
    const repository = 'https://github.com/example/session-keeper';
    const { text } = (await build('win32-x64', repository))['session-keeper-win32-x64.vsix'];
    const addresses = addressesIn(await text('readme.md'));
    assert.ok(addresses.includes(`${repository}/raw/HEAD/docs/images/overview.png`));
    assert.ok(addresses.includes(`${repository}/blob/HEAD/docs/editor.md`));
    const fileOf = (address: string) => address.replace(RegExp(`^${repository}/(blob|raw)/HEAD/|#.*`, 'g'), '');
    assert.deepEqual(
      addresses.filter(
        (address) => !address.startsWith(repository) || !fs.existsSync(path.join(PROJECT, fileOf(address))),
      ),
      [],
    );
    assert.equal(JSON.parse(await text('package.json')).repository, repository);
  });

  it("does the main job from this platform's package", async () => {
    const { zip, files } = built[`session-keeper-${process.platform}-${process.arch}.vsix`];
    const folder = scratchFolder();
    for (const file of files) {
      fs.mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
      fs.writeFileSync(path.join(folder, file), await zip.file(`extension/${file}`)!.async('nodebuffer'));
    }
    // With no PATH, the `flock` program cannot stand in for a native part that is missing.
    const run = commandLine('env', 'PATH=', process.execPath, path.join(folder, 'dist/cli.js'));
    await assertMainJob(run);
    assert.equal(pruneDatabase(run).removed.length, 1);
  });
});
