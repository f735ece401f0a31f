import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { stampOf, type FileFacts } from '../../../src/system/files';
import { factsOf, listFolder } from '../../../src/system/listing';
import { openLinuxListing } from '../../../src/system/listing-linux';
import { scratchFolder } from '../../support/scratch';

const described = (facts: FileFacts | undefined) =>
  facts && [facts.ino, facts.size, facts.mtimeMs, facts.isFile(), facts.isDirectory(), stampOf(facts)];

(process.platform === 'linux' ? describe : describe.skip)('the quick listing of Linux', () => {
  let folder: string;
  const at = (name: string): string => path.join(folder, name);
  beforeEach(() => (folder = scratchFolder()));

  it("gives what Node's own calls give, for every kind of entry and past one buffer of names", () => {
    const names = ['.a', 'a.', '...', '..b', ' ', 'é 日本語 🙂', 'line\nbreak', 'x'.repeat(255)];
    for (const name of [...names, ...Array.from({ length: 2000 }, (_, n) => `file-${n}`)])
      fs.writeFileSync(at(name), name);
    fs.truncateSync(at('file-1'), 5 * 2 ** 30);
    fs.utimesSync(at('file-2'), 0, 4_000_000_000.999999);
    fs.mkdirSync(at('folder'));
    fs.symlinkSync('folder', at('link'));
    fs.symlinkSync('nowhere', at('dangling'));
    execFileSync('mkfifo', [at('pipe')]);

    const quick = openLinuxListing()!;
    const listed = quick.list(folder)!;
    assert.deepEqual(listed.map(({ name }) => name).sort(), fs.readdirSync(folder).sort());
    for (const { name, isFolder, facts } of listed) {
      const stats = fs.lstatSync(at(name));
      assert.equal(isFolder, stats.isDirectory(), name);
      assert.deepEqual(described(isFolder ? quick.factsOf(at(name)) : facts), described(stats), name);
    }
  });

  it('leaves odd times and every failure to Node, and no folder open', () => {
    fs.writeFileSync(at('old'), 'x');
    fs.utimesSync(at('old'), new Date(-86_400_500), new Date(-86_400_500));
    execFileSync('mkfifo', [at('pipe')]);
    const openFiles = (): number => fs.readdirSync('/proc/self/fd').length;
    const before = openFiles();

    assert.equal(listFolder(folder).length, 2);
    assert.deepEqual(described(factsOf(at('old'))), described(fs.lstatSync(at('old'))));
    assert.equal(factsOf(at('missing')), undefined);
    assert.throws(() => listFolder(at('missing')), { code: 'ENOENT' });
    assert.throws(() => listFolder(at('pipe')), { code: 'ENOTDIR' });
    assert.throws(() => listFolder(`${folder}\0/other`), { code: 'ERR_INVALID_ARG_VALUE' });
    assert.throws(() => factsOf(`${folder}\0/other`), { code: 'ERR_INVALID_ARG_VALUE' });
    assert.ok(openFiles() <= before);
  });
});
