import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { KeeperClient } from '../../src/worker/client';
import { runCli } from '../support/cli';
import { targetOf } from '../support/keeper';
import { translatableTexts } from '../support/l10n';
import { PROJECT, readJson, scratchFolder, writeFile } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';

describe('the manifest and the docs', () => {
  const read = (name: string): string => fs.readFileSync(path.join(PROJECT, name), 'utf8');

  it('documents each setting, with its default and its scope', () => {
    const { configuration } = readJson(path.join(PROJECT, 'package.json')).contributes;
    const declared = configuration
      .flatMap(({ properties }) => Object.entries(properties))
      .map(([id, setting]) => [id.replace('sessionKeeper.', ''), JSON.stringify(setting.default), setting.scope]);
    const rows = read('docs/editor.md').matchAll(/^\| `([\w.]+)` +\| `(.*?)` +\| (\w+) /gm);
    assert.deepEqual(Array.from(rows, (row) => row.slice(1)).sort(), declared.sort());
  });

  it('names only source files that exist', () => {
    const named = read('docs/development.md').match(/(?<=`)(core|system|stores|keeper|worker|editor|cli)\/[\w/.-]+/g)!;
    assert.deepEqual(
      named.filter((file) => !fs.existsSync(path.join(PROJECT, 'src', file))),
      [],
    );
  });

  it('has a text for each key, and names only commands that it declares', () => {
    const keys = Array.from(read('package.json').matchAll(/"%([\w.]+)%"/g), ([, key]) => key);
    assert.deepEqual(keys.sort(), Object.keys(JSON.parse(read('package.nls.json'))).sort());
    const declared = readJson(path.join(PROJECT, 'package.json')).contributes.commands.map(({ command }) => command);
    const named = (read('package.json') + read('package.nls.json')).match(
      /(?<=[cC]ommand(": "|:))sessionKeeper\.\w+(?![\w.])/g,
    )!;
    assert.deepEqual(
      named.filter((id) => !declared.includes(id)),
      [],
    );
  });

  it('documents each command of the command line', () => {
    const commands = runCli(['--help']).stdout.match(/(?<=^ {2})[a-z][a-z-]+/gm)!;
    assert.deepEqual(
      commands.filter((name) => name !== 'help' && !read('docs/command-line.md').includes(`| \`${name}`)),
      [],
    );
  });

  it('shows the dozen everyday commands first', () => {
    const everyday = /^Everyday:\n(.*?)\n\n/ms.exec(runCli(['--help']).stdout)![1];
    assert.equal(
      everyday.match(/(?<=^ {2})[a-z-]+/gm)!.join(' '),
      'setup check list search show resume pin restore status free prune undo',
    );
  });

  it('has no link that leads nowhere', () => {
    const pages = [
      'README.md',
      'CHANGELOG.md',
      ...fs.readdirSync(path.join(PROJECT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
    ];
    const anchorsOf = (page: string) =>
      Array.from(read(page).matchAll(/^#+ (.*)/gm), ([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
    for (const page of pages) {
      for (const [link, file, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)) {
        const target = file ? path.join(path.dirname(page), file) : page;
        assert.ok(
          fs.existsSync(path.join(PROJECT, target)) && (!anchor || anchorsOf(target).includes(anchor)),
          `${page}: ${link}`,
        );
      }
    }
  });

  it("words the worker's messages from a translation", async () => {
    const bundle = Object.fromEntries(translatableTexts().map((text) => [text, `«${text}»`]));
    const translation = writeFile(path.join(scratchFolder(), 'bundle.l10n.xx.json'), JSON.stringify(bundle));
    const client = new KeeperClient(path.join(PROJECT, 'dist/worker.js'), console.error, undefined, translation);
    const { policyText } = await client.call('overview', targetOf(new TestStore()), {}).finally(() => client.dispose());
    assert.equal(policyText, '«keep at most «50 sessions», «30 days»»');
  });
});
