import assert from 'node:assert/strict';
import { ShownRows } from '../../../src/editor/tree/shown-rows';

describe('the rows that the sidebar shows', () => {
  const draftsOf = (item: object) => ({
    top: ['a'],
    rows: new Map([['a', { node: { key: 'a', id: 'a' }, item }]]),
    leaving: new Map(),
  });
  const afterChange = (item: object, listsMayChange: boolean) => {
    const shown = new ShownRows();
    shown.catchUp(draftsOf({ description: '3d', contextValue: 'pinnable' }), true);
    const { redraw, listChanged } = shown.catchUp(draftsOf(item), listsMayChange);
    return { redrawn: redraw.map((row) => row.item), comesBack: listChanged };
  };

  it('leaves a row alone while the user is clicking, and redraws it later', () => {
    const kept = { description: '3d · kept', contextValue: 'pinnable' };
    assert.deepEqual(afterChange(kept, false), { redrawn: [], comesBack: true });
    assert.deepEqual(afterChange(kept, true), { redrawn: [kept], comesBack: false });
  });

  it('redraws a row at once when its actions change', () => {
    const pinned = { description: '3d · pinned', contextValue: 'unpinnable' };
    assert.deepEqual(afterChange(pinned, false), { redrawn: [pinned], comesBack: false });
  });
});
