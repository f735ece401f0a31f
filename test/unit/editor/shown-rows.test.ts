import assert from 'node:assert/strict';
import { ShownRows } from '../../../src/editor/tree/shown-rows';
import { Stillness } from '../../../src/editor/tree/stillness';

describe('the rows that the sidebar shows', () => {
  /** One group, with a session for each description. */
  const draftsOf = (sessions: Record<string, string>, leaving: Record<string, string> = {}) => {
    const rowsOf = (described: object) =>
      Object.entries(described).map(([key, description]) => [key, { node: { key, id: key }, item: { description } }]);
    const children = Object.keys(sessions);
    const group = { node: { key: 'group' }, item: { description: `${children.length} sessions` }, children };
    return {
      top: ['group'],
      rows: new Map([['group', group], ...rowsOf(sessions)]),
      leaving: new Map(rowsOf(leaving)),
    };
  };
  const keysOf = (rows) => rows.map((row) => row?.node.key);
  let shown: ShownRows;
  beforeEach(() => void (shown = new ShownRows()).takeAll(draftsOf({ a: '3d', b: '4d' })));

  it('redraws only the rows that may be redrawn, and never the group around them', () => {
    const drafts = draftsOf({ added: 'now', a: 'pinned', b: 'kept' });
    assert.deepEqual(keysOf(shown.takeInPlace(drafts, ({ key }) => key !== 'b')), ['a']);
    assert.deepEqual([shown.rows.get('group')!.children, shown.isBehind(drafts)], [['a', 'b'], true]);
    assert.deepEqual(keysOf(shown.takeAll(drafts)), ['group', 'b']);
    assert.deepEqual([shown.rows.get('group')!.children, shown.isBehind(drafts)], [['added', 'a', 'b'], false]);
  });

  it('keeps the place of a row that has gone, and says so there', () => {
    const drafts = draftsOf({ b: '4d' }, { a: 'gone' });
    assert.deepEqual(keysOf(shown.takeInPlace(drafts, () => true)), ['a']);
    assert.deepEqual(
      [shown.rows.get('group')!.children, shown.rows.get('a')!.item],
      [['a', 'b'], { description: 'gone' }],
    );
  });

  it('holds the lists for a minute after a selection, and the rows too after a command', () => {
    const stillness = new Stillness();
    const allowedAt = (seconds: number) => [
      stillness.mayMoveRows(seconds * 1000),
      stillness.mayRedrawRows(seconds * 1000),
    ];
    stillness.holdLists(0);
    assert.deepEqual(allowedAt(59), [false, true]);
    stillness.holdRows(30_000);
    assert.deepEqual(
      [allowedAt(89), allowedAt(90)],
      [
        [false, false],
        [true, true],
      ],
    );
  });
});
