import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { locators } from '../../../src/stores/agents';
import { openStore } from '../../../src/stores/open-store';
import { PROJECT, readJson, scratchFolder } from '../../support/scratch';

describe('the agents', () => {
  it('each have a store in the folder of their kind', () => {
    for (const { kind } of locators) {
      const ref = { kind, root: scratchFolder(), name: kind };
      const store = openStore(ref);
      assert.equal(store.ref, ref);
      assert.notEqual(store.owner ?? '', '', kind);
    }
  });

  it('are all registered', () => {
    const stores = path.join(PROJECT, 'src/stores');
    const folders = fs.readdirSync(stores).filter((name) => fs.existsSync(path.join(stores, name, 'locator.ts')));
    assert.deepEqual(locators.map(({ kind }) => kind).sort(), folders.sort());
  });

  it('do not include a folder of shared code', () => {
    assert.throws(() => openStore({ kind: 'files', root: scratchFolder(), name: '' }), { code: 'unknown-kind' });
  });

  it('bring only their locators into the extension host', () => {
    const sources: string[] = readJson(path.join(PROJECT, 'dist/extension.js.map')).sources;
    const ofStores = sources.flatMap((file) => /src\/stores\/(.+\/.+)/.exec(file)?.[1] ?? []);
    assert.deepEqual(ofStores.sort(), locators.map(({ kind }) => `${kind}/locator.ts`).sort());
  });
});
