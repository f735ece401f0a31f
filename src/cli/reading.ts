import { formatSize } from '../core/sizes';
import { describeRisk } from '../core/summaries';
import { oneLine } from '../core/text';
import { isoTime } from '../core/times';
import { describeAdvice, describeDisk, describeOutOfReach, formatAge, itemCount, sessionCount } from '../core/words';
import { overview, rows } from '../keeper/browse';
import type { Context } from '../keeper/context';
import { table, type Outcome } from './output';

export const EVERYTHING = { offset: 0, limit: Infinity };

export const timeOrNull = (time: number | null): string | null => (time === null ? null : isoTime(time));

export async function list(context: Context): Promise<Outcome> {
  const { policy, readOnly, blocked } = await overview(context, {});
  const page = await rows(context, { ...EVERYTHING, source: { filter: 'all' }, order: 'age' });
  const sessions = page.rows.map((row) => ({
    id: row.id,
    state: row.state,
    pinned: row.pin !== null,
    atRisk: row.risk !== null,
    bytes: row.bytes,
    turns: row.turns,
    updatedAt: timeOrNull(row.updatedAt),
    title: row.title,
    parentId: row.parentId,
    holdsWork: row.holdsWork,
    pin: row.pin,
    risk: row.risk,
    due: row.due,
    reasons: row.reasons,
    problem: row.problem,
  }));
  const lines = (): string[] => [
    ...table(
      ['ID', 'STATE', 'FLAGS', 'AGE>', 'SIZE>', 'TURNS>', 'TITLE'],
      page.rows.map((row) => [
        row.id,
        row.state,
        [row.pin && 'pinned', row.risk && 'at-risk', row.due && 'due'].filter(Boolean).join(','),
        formatAge(row.updatedAt, context.now),
        formatSize(row.bytes),
        String(row.turns ?? '?'),
        oneLine(row.title, 60),
      ]),
    ),
    ...page.rows.flatMap(({ id, problem }) => (problem === null ? [] : oneLine(`${id}: ${problem}`))),
    ...[readOnly, blocked].filter((note) => note !== null),
    `${sessionCount(page.total)}.`,
  ];
  return { json: { policy, readOnly, blocked, sessions }, lines };
}

export async function status(context: Context): Promise<Outcome> {
  const found = await overview(context, {});
  const { disk, low, storeBytes, unmeasured, policy, advice, trash, sessions, workAtRisk, readOnly, blocked } = found;
  const { kind, root } = context.store.ref;
  const facts = [
    ['Store', `${root} (${found.owner})`],
    ['Size', unmeasured === null ? formatSize(storeBytes) : `at least ${formatSize(storeBytes)}. ${unmeasured}`],
    ['Sessions', `${sessionCount(sessions.count)}, ${formatSize(sessions.bytes)}`],
    ['Trash', `${itemCount(trash.count)}, ${formatSize(trash.bytes)}`],
    ['Disk', disk ? `${describeDisk(disk)}${low ? ', which is low' : ''}` : 'cannot be measured'],
    ['Policy', found.policyText],
    ['Advice', describeAdvice(advice)],
    ['At risk', workAtRisk > 0 && describeRisk(workAtRisk, found.owner)],
    ['Size limit', describeOutOfReach(found)],
    ['Read-only', readOnly],
    ['Blocked', blocked],
  ] as const;
  return {
    json: {
      kind,
      root,
      freeBytes: disk?.freeBytes ?? null,
      totalBytes: disk?.totalBytes ?? null,
      low,
      storeBytes,
      unmeasured,
      sessionBytes: sessions.bytes,
      trashBytes: trash.bytes,
      workAtRisk,
      policy,
      advice,
      readOnly,
      blocked,
    },
    lines: () => facts.flatMap(([label, value]) => (value ? `${label.padEnd(11)} ${oneLine(value)}` : [])),
  };
}
