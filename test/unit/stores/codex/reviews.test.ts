import assert from 'node:assert/strict';
import { cli, idsOf } from '../../../support/cli';
import { CodexHome, idOf, turn } from '../../../support/codex-store';
import { sessionOf } from '../../../support/keeper';

describe("Codex's approval reviews", () => {
  let home: CodexHome;
  beforeEach(() => {
    home = new CodexHome();
    home.add(1, { ageDays: 9 });
    home.add(2, { ageDays: 8 });
  });

  const addReview = (number: number, records: object[], ageDays = 7) =>
    home.add(number, { ageDays, records, meta: { source: { subagent: { other: 'guardian' } } } });
  const due = (limit: number) => idsOf(cli(home, 'prune', '--max-sessions', String(limit)).remove);

  it('go with the session that they name', async () => {
    const naming = (number: number) => `Reviewed Codex session id: ${idOf(number)}\n`;
    addReview(3, turn(`The transcript:\n${naming(2)}Its end.\n${naming(1)}`), 9);
    assert.equal((await sessionOf(home, idOf(3))).parentId, idOf(1));
    assert.deepEqual([due(2), due(1)], [[], [idOf(1), idOf(3)]]);
  });

  it('push out no session if they name none', () => {
    for (const number of [3, 4]) addReview(number, turn('Assess this.'));
    assert.deepEqual(due(2), []);
  });

  it("are not the user's words, in any turn", () => {
    addReview(3, [...turn('Assess this sapodilla.'), ...turn('Assess that sapodilla.')]);
    home.add(4, { parent: 1, records: turn('Find the sapodilla.') });
    const hits = (...flags: string[]) => cli(home, 'search', 'sapodilla', ...flags).hits.length;
    assert.ok(hits() >= 2);
    assert.equal(hits('--mine'), 0);
  });
});
