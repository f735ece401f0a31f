import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseQuery } from '../../../../src/core/search-text';
import { search } from '../../../../src/keeper/search';
import { candidatesIn } from '../../../../src/keeper/search/candidates';
import { withIndex } from '../../../../src/keeper/search/database';
import { prepareSearch } from '../../../../src/keeper/search/preparing';
import { contextOf, targetOf } from '../../../support/keeper';
import { TestStore } from '../../../support/vtcode-store';

describe('which passages a search reads', () => {
  const prepare = (store: TestStore) => prepareSearch(contextOf(store), { first: [targetOf(store)] });
  const find = async (store: TestStore, text: string, filters = {}) =>
    (await search(contextOf(store), { first: [targetOf(store)], text, filters, limit: 99 })).hits;
  const onIndex = (use) => withIndex(process.env.SESSION_KEEPER_HOME!, use);

  it('reads none in which the words of a phrase only stand apart', async () => {
    const store = new TestStore();
    const [together] = ['The user_name is 数据', 'The name of the user is 据说 数'].map((prompt) =>
      store.add({ turns: [{ prompt }] }),
    );
    await prepare(store);
    const read = (text: string) =>
      onIndex((index) => candidatesIn(index, parseQuery(text), {}).map(({ document }) => document.facts.id));
    for (const text of ['user.name', 'USER-nam', '数据']) assert.deepEqual(read(text), [together], text);
    assert.equal((read('user name') as string[]).length, 2);
  });

  it('finds a phrase at every stage of typing it', async () => {
    const store = new TestStore();
    const word = fc.constantFrom('a', 'to', 'the', 'Then', 'file', 'filed', 'été', 'ключ', '数', '据', '𐐀𐐁', 'x1');
    const prompts = fc.sample(fc.array(word, { minLength: 2, maxLength: 4 }), { seed: 16, numRuns: 15 });
    const ids = prompts.map((words) => store.add({ turns: [{ prompt: `So: ${words.join(' ')}.` }] }));
    await prepare(store);
    for (const [n, words] of prompts.entries()) {
      const letters = [...words.join('-')];
      for (let length = 1; length <= letters.length; length++) {
        const typed = letters.slice(0, length).join('');
        assert.ok(
          (await find(store, typed)).some(({ id }) => id === ids[n]),
          typed,
        );
      }
    }
  });

  it('reads none that only has a word which begins like a form of the one sought', async () => {
    const store = new TestStore();
    const [form] = ['It retries', 'The retrospective'].map((prompt) => store.add({ turns: [{ prompt }] }));
    await prepare(store);
    assert.deepEqual(
      onIndex((index) => candidatesIn(index, parseQuery('retry'), {}).map(({ document }) => document.facts.id)),
      [form],
    );
  });
});
