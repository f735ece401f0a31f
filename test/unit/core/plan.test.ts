import assert from 'node:assert/strict';
import fc from 'fast-check';
import { applyPins } from '../../../src/core/family';
import { placeSessions } from '../../../src/core/groups';
import { totalBytes, type Session } from '../../../src/core/items';
import { planByLimits } from '../../../src/core/plan';
import { DAY } from '../../support/vtcode-store';

const NOW = Date.UTC(2026, 11, 25);
const NO_LIMITS = { maxSessions: null, maxAgeDays: null, maxSize: null };

const session = (id: string, daysOld: number, more: Partial<Session> = {}): Session => ({
  ...{ id, parentId: null, state: 'completed', bytes: 100, turns: 1, updatedAt: NOW - daysOld * DAY, holdsWork: true },
  ...{ pin: null, risk: null, problem: null, fingerprint: id },
  ...more,
});
const removed = (sessions: Session[], limits: object) =>
  planByLimits(sessions, { ...NO_LIMITS, ...limits }, NOW).remove.map(({ id, reasons }) => `${id}: ${reasons}`);
const PIN = { by: 'user', reason: null } as const;

describe('the plan', () => {
  it('applies empty, count, age and size in that order, oldest first', () => {
    const sessions = [
      session('a', 1),
      session('b', 2),
      session('c', 3),
      session('d', 40),
      session('e', 50),
      session('shell', 0, { state: 'empty' }),
    ];
    assert.deepEqual(removed(sessions, { maxSessions: 4, maxAgeDays: 30, maxSize: 200 }), [
      'e: count,age',
      'd: age',
      'c: size',
      'shell: empty',
    ]);
  });

  it('keeps a session that is exactly as old as the limit', () => {
    assert.deepEqual(removed([session('at', 30), session('past', 30.001)], { maxAgeDays: 30 }), ['past: age']);
  });

  it('lets no protected, unclosed or future session use up the count', () => {
    const others = [
      { state: 'live' },
      { state: 'active' },
      { state: 'unreadable' },
      { pin: PIN },
      { updatedAt: NOW + DAY },
    ] as const;
    assert.deepEqual(
      removed([session('old', 9), ...others.map((more, n) => session(`s${n}`, 1, more))], { maxSessions: 1 }),
      [],
    );
  });

  it('says when protected sessions put the size limit out of reach', () => {
    const sessions = [session('big', 1, { pin: PIN, bytes: 900 }), session('a', 2)];
    assert.deepEqual(planByLimits(sessions, { ...NO_LIMITS, maxSize: 500 }, NOW).sizeOutOfReach, {
      protectedBytes: 900,
      limitBytes: 500,
    });
    assert.equal(planByLimits(sessions, { ...NO_LIMITS, maxSize: 900 }, NOW).sizeOutOfReach, null);
  });

  it('never removes a live, pinned or unreadable session, under any policy', () => {
    const limit = (max: number) => fc.option(fc.integer({ min: 1, max }));
    const spec = fc.record({
      daysOld: fc.integer({ min: -2, max: 90 }),
      state: fc.constantFrom('live', 'active', 'abandoned', 'completed', 'empty', 'unreadable'),
      bytes: fc.option(fc.nat(1000)),
      pinned: fc.constantFrom('no', 'no', 'no', 'marker', 'record'),
      parent: fc.option(fc.nat(30), { freq: 2 }),
    });
    const limits = fc.record({ maxSessions: limit(10), maxAgeDays: limit(60), maxSize: limit(5000) });
    fc.assert(
      fc.property(fc.array(spec, { maxLength: 30, size: 'max' }), limits, (specs, policy) => {
        const scanned = specs.map(({ daysOld, state, bytes, pinned, parent }, n) =>
          session(`${n}`, daysOld, {
            state,
            bytes,
            pin: pinned === 'marker' ? PIN : null,
            parentId: parent === null ? null : `${parent}`,
          }),
        );
        const records = new Map(
          specs.flatMap(({ pinned }, n) => (pinned === 'record' ? [[`${n}`, { reason: null }] as const] : [])),
        );
        const plan = planByLimits(applyPins(scanned, records), policy, NOW);

        assert.deepEqual([...plan.keep, ...plan.remove].map(({ id }) => id).sort(), scanned.map(({ id }) => id).sort());
        for (const { id, reasons } of plan.remove) {
          const { state, pinned, parent } = specs[Number(id)];
          assert.ok(!['live', 'active', 'unreadable'].includes(state) && reasons.length > 0);
          assert.equal(pinned, 'no');
          assert.equal(specs[parent ?? -1]?.pinned ?? 'no', 'no');
        }
        assert.ok(
          plan.keep.filter(({ reasons }) => reasons[0] === 'within-limits').length <= (policy.maxSessions ?? Infinity),
        );
        const kept = totalBytes(plan.keep.filter(({ reasons }) => reasons[0] !== 'future'));
        assert.equal(kept > (policy.maxSize ?? Infinity), plan.sizeOutOfReach !== null);
      }),
      { seed: 20261225, numRuns: 1000 },
    );
  });
});

describe('groups', () => {
  const noon = new Date(2026, 5, 15, 12).getTime();
  const member = (id: string, hoursOld: number | null, more = {}) => ({
    ...{ id, parentId: null, bytes: 0 },
    updatedAt: hoursOld === null ? null : noon - hoursOld * 3_600_000,
    ...more,
  });
  const place = (...members) => placeSessions(members, noon).map(({ group, under }) => under ?? group);

  it('go by the local date', () => {
    const ages = [-5, 12, 12.1, 36, 36.1, 180, 181, 732, 733, null];
    assert.equal(
      place(...ages.map((hours) => member(String(hours), hours))).join(),
      'today,today,yesterday,yesterday,week,week,month,month,older,older',
    );
  });

  it('nest a subagent under its parent, whatever its own date', () => {
    const child = (id: string, parentId: string) => member(id, 900, { parentId });
    assert.deepEqual(
      place(member('parent', 0), child('done', 'parent'), child('deeper', 'done'), child('lost', 'gone')),
      ['today', 'parent', 'done', 'older'],
    );
  });
});
