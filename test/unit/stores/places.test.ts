import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { totalBytes } from '../../../src/core/items';
import { survey } from '../../../src/keeper/library/survey';
import { AgentZeroHome } from '../../support/agent-zero-store';
import { HermesHome } from '../../support/hermes-store';
import { contextOf } from '../../support/keeper';
import { writeFile } from '../../support/scratch';
import { TinyStore } from '../../support/tinyagents-store';
import { TestStore } from '../../support/vtcode-store';

describe('the places of a category', () => {
  for (const Kind of [TestStore, TinyStore, HermesHome, AgentZeroHome]) {
    it(`exist, and add up to its bytes, in a ${Kind.name}`, async () => {
      const store = new Kind();
      if (store instanceof AgentZeroHome) store.attached('projects/shop');
      else store.add();
      for (const file of ['notes.txt', '.keeper/trash/stray', 'backups/old.zip'])
        writeFile(path.join(store.root, file), 'some text');
      const { categories, bytes } = await survey(contextOf(store));
      assert.equal(totalBytes(categories), bytes);
      for (const { id, bytes, places } of categories) {
        assert.equal(totalBytes(places), bytes, id);
        for (const place of places)
          assert.ok(place.path.startsWith(store.root) && fs.existsSync(place.path), place.path);
      }
    });
  }
});
