import assert from 'node:assert/strict';
import * as path from 'node:path';
import { cli, idsOf } from '../support/cli';
import { readJson, snapshot } from '../support/scratch';
import { ownerAccepts } from '../support/vtcode-store';
import { unpackSample } from './unpack';

function unpack(name: string) {
  const sample = unpackSample(name);
  return { ...sample, sessions: path.join(sample.workspace, '.vtcode/sessions') };
}

// The old sample lists what 0.147 deleted. We judge by the current rules, which delete these too.
const alsoAtRisk = { 'vtcode-current': /^$/, 'vtcode-old': /(70157|29390|86137)$/ };
/** Sessions without a manifest, with a pending cut of the log, or with counts that the log contradicts. */
const damaged = { 'vtcode-current': 2, 'vtcode-old': 3 };

for (const [name, also] of Object.entries(alsoAtRisk)) {
  describe(name, () => {
    it('gives the expected plan and at-risk list', () => {
      const sample = unpack(name);
      const { now, sessions, vtcodeDeletes, ourPlanRemoves } = sample.expected;
      const listed = cli(sample, 'list', '--now', now).sessions;
      assert.deepEqual(idsOf(listed), Object.keys(sessions).sort());
      assert.deepEqual(
        idsOf(listed.filter(({ atRisk }) => atRisk)),
        [...vtcodeDeletes, ...Object.keys(sessions).filter((id) => also.test(id))].sort(),
      );
      assert.deepEqual(idsOf(cli(sample, 'prune', '--now', now).remove), ourPlanRemoves);
    });

    it('reindexes to what VT Code accepts, touching no healthy session, log or derived file', () => {
      const sample = unpack(name);
      const ids = Object.keys(sample.expected.sessions);
      const unhealthy = ids.filter((id) => !ownerAccepts(path.join(sample.sessions, id)));
      const rebuilt = new RegExp(`^(${unhealthy.join('|')}).(manifest|index)`);
      const before = snapshot(sample.sessions, rebuilt);
      const { repaired, updated } = cli(sample, 'reindex', '--now', sample.expected.now);
      assert.deepEqual([...repaired, ...updated].sort(), unhealthy.sort());
      assert.equal(repaired.length, damaged[name], 'the others are only brought up to date');
      for (const id of ids) assert.ok(ownerAccepts(path.join(sample.sessions, id)), id);
      assert.deepEqual(snapshot(sample.sessions, rebuilt), before);
    });
  });
}

describe('vtcode-real-logs', () => {
  it("reindexes to the counts and offsets of VT Code's own rebuild, and puts no work at risk", () => {
    const sample = unpack('vtcode-real-logs');
    assert.deepEqual(cli(sample, 'reindex').repaired.sort(), Object.keys(sample.expected).sort());
    for (const id of Object.keys(sample.expected)) {
      const [manifest, { entries }] = ['manifest.json', 'index/turns.json'].map((file) =>
        readJson(path.join(sample.sessions, id, file)),
      );
      assert.deepEqual(manifest, { ...manifest, ...sample.expected[id].manifest });
      assert.deepEqual(
        entries,
        sample.expected[id].entries.map((entry, n) => ({ ...entry, ts: entries[n].ts })),
      );
      assert.match(manifest.updated_at, /^2026-03-.*\+00:00$/);
    }
    assert.equal(cli(sample, 'status').workAtRisk, 0);
  });
});
