import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli } from '../../../support/cli';
import { CodexHome, idOf, turn } from '../../../support/codex-store';
import { scratchFolder, writeFile } from '../../../support/scratch';

describe("memories from an agent's home", () => {
  let home: CodexHome;
  let shop: string;
  const agents = () => path.join(shop, 'AGENTS.md');
  const listed = (...args: string[]) => cli(home, 'memories', ...args).memories.filter(({ role }) => role === 'user');
  const accept = () => cli(home, 'memories', '--project', shop, '--accept', listed('--project', shop)[0].id);

  beforeEach(() => {
    home = new CodexHome();
    fs.mkdirSync((shop = path.join(scratchFolder(), 'shop')));
    home.add(1, { project: 'C:\\work\\blog', records: turn('From now on never push directly to main.') });
    home.add(2, { project: shop, records: turn('I prefer money in integer cents.') });
    cli(home, 'backfill', '--apply');
  });

  it("names each line's project, and puts this project's first", () => {
    const projects = (...args: string[]) => listed(...args).map(({ project }) => project);
    assert.deepEqual(
      [projects(), projects('--project', shop)],
      [
        ['blog', 'shop'],
        ['shop', 'blog'],
      ],
    );
  });

  it("adds one section to the project's AGENTS.md, leaves the rest alone, and names the file at Forget", () => {
    const own = `# Shop\r\n\r\n${'- My own rule\r\n'.repeat(120)}Last line`;
    writeFile(agents(), own);
    assert.deepEqual([accept().file, accept().added], [agents(), 1]);
    assert.equal(
      fs.readFileSync(agents(), 'utf8'),
      `${own}\r\n\r\n## Lessons from earlier sessions\r\n\r\n- I prefer money in integer cents.\r\n- From now on never push directly to main.\r\n`,
    );
    assert.deepEqual(listed('--project', shop), []);
    assert.ok(JSON.stringify(cli(home, 'forget', idOf(2), '--apply')).includes(JSON.stringify(agents())));
  });

  it('keeps the byte order mark and the hard links of AGENTS.md, and refuses UTF-16', () => {
    const utf16 = Buffer.from('\ufeff# Shop\n', 'utf16le');
    writeFile(agents(), utf16);
    assert.match(accept().error.message, /not UTF-8/);
    assert.deepEqual(fs.readFileSync(agents()), utf16);
    writeFile(agents(), '\ufeff# Shop\n');
    fs.linkSync(agents(), path.join(shop, 'CLAUDE.md'));
    accept();
    assert.match(fs.readFileSync(path.join(shop, 'CLAUDE.md'), 'utf8'), /^\ufeff# Shop\n\n## Lessons.*integer cents/s);
  });

  it('follows a link only within the project, prefers an override, and guesses no project', () => {
    const [{ id }] = listed();
    assert.match(cli(home, 'memories', '--accept', id).error.message, /--project/);
    assert.equal(
      cli(home, 'memories', '--project', path.join(shop, 'gone'), '--accept', id).error.code,
      'not-a-folder',
    );
    const outside = writeFile(path.join(scratchFolder(), 'notes.md'), 'Mine\n');
    fs.symlinkSync(outside, agents());
    assert.match(cli(home, 'memories', '--project', shop, '--accept', id).error.message, /is a link/);
    assert.equal(fs.readFileSync(outside, 'utf8'), 'Mine\n');

    fs.rmSync(agents());
    const linked = writeFile(path.join(shop, 'CLAUDE.md'), '');
    fs.symlinkSync('CLAUDE.md', agents());
    assert.deepEqual([accept().file, fs.lstatSync(agents()).isSymbolicLink()], [linked, true]);
    const override = writeFile(path.join(shop, 'AGENTS.override.md'), '');
    assert.equal(accept().file, override);
  });
});
