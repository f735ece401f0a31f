import assert from 'node:assert/strict';
import { withDistinctNames } from '../../../src/core/store-names';

describe('the names of stores', () => {
  const namesOf = (...projects: string[]) =>
    withDistinctNames(
      projects.map((project) => ({ kind: 'vtcode', root: `${project}/.vtcode`, name: project.split('/').at(-1)! })),
    ).map(({ name }) => name);

  it('gain only the folders that tell two of one name apart', () => {
    assert.deepEqual(namesOf('/a/src/shop', '/b/src/shop', '/a/blog'), ['shop (a)', 'shop (b)', 'blog']);
    assert.deepEqual(namesOf('/x/a/shop', '/y/a/shop', '/x/b/shop'), ['shop (x/a)', 'shop (y/a)', 'shop (b)']);
    assert.deepEqual(namesOf('/shop', '/a/shop'), ['shop (/)', 'shop (a)']);
  });
});
