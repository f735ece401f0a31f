import { formatSize } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { isoTime } from '../../core/times';
import { countOf, formatAge, formatCount } from '../../core/wording/words';
import { overview, rows, type Row } from '../../keeper/views/browse';
import type { Context } from '../../keeper/context';
import * as reports from '../../keeper/views/reports';
import type { Status } from '../../keeper/views/status';
import { usageError, type Flags } from '../flags';
import type { Outcome } from '../output';
import { tableOfIds } from '../tables';

export const EVERYTHING = { offset: 0, limit: Infinity };

export const timeOrNull = (time: number | null): string | null => (time === null ? null : isoTime(time));

/** Every word that `list` shows as a state or a flag. */
const STATES = [
  ...['live', 'active', 'abandoned', 'completed', 'empty', 'unreadable'],
  ...['attached', 'blocked', 'orphaned', 'unknown'],
  ...['pinned', 'at-risk', 'due', 'archived', 'in-store'],
];

/** The rows that `--state` and `--limit` leave. */
export function narrowed<T>(all: T[], { state, limit }: Flags, statesOf: (row: T) => (string | undefined)[]): T[] {
  const wanted = state?.flatMap((words) => words.split(','));
  const unknown = wanted?.find((word) => !STATES.includes(word));
  if (unknown !== undefined) throw usageError(`"${unknown}" is not a state. Give any of: ${STATES.join(', ')}.`);
  return all.filter((row) => wanted?.some((word) => statesOf(row).includes(word)) ?? true).slice(0, limit);
}

export const outOf = (shown: number, total: number): string => (shown < total ? `${formatCount(shown)} of ` : '');

const marksOf = ({ pin, risk, due, copy }: Row): string[] =>
  [pin && 'pinned', risk && 'at-risk', due && 'due', copy && 'archived'].filter((mark) => typeof mark === 'string');

export async function list(context: Context, flags: Flags): Promise<Outcome> {
  const { policy, readOnly, blocked, notes, features } = await overview(context, {});
  // Each row costs a read for its title, so no more are fetched than can be shown.
  const limit = flags.state ? Infinity : (flags.limit ?? Infinity);
  const page = await rows(context, { offset: 0, limit, source: { filter: 'all' }, order: 'age' });
  const shown = narrowed(page.rows, flags, (row) => [row.state, row.condition, ...marksOf(row)]);
  const table = await tableOfIds(context);
  const sessions = shown.map((row) => ({
    id: row.id,
    state: row.state,
    condition: row.condition,
    pinned: row.pin !== null,
    atRisk: row.risk !== null,
    bytes: row.bytes,
    turns: row.turns,
    updatedAt: timeOrNull(row.updatedAt),
    title: row.title,
    archived: row.copy !== undefined,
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
      shown.map((row) => [
        row.id,
        row.state === 'active' || row.state === 'abandoned' ? (row.condition ?? row.state) : row.state,
        marksOf(row).join(','),
        formatAge(row.updatedAt, context.now),
        formatSize(row.bytes),
        String(row.turns ?? '?'),
        row.title,
      ]),
    ),
    ...shown.flatMap(({ id, problem }) => (problem === null ? [] : oneLine(`${id}: ${problem}`))),
    ...[readOnly, blocked].filter((note) => note !== null),
    ...notes.map(({ text, detail }) => oneLine(`${text}. ${detail}`)),
    `${outOf(shown.length, page.total)}${countOf(features.sessionKind, page.total)}.`,
  ];
  return { json: { policy, readOnly, blocked, notes, sessions }, lines };
}

export async function status(context: Context): Promise<Outcome> {
  const found = await overview(context, {});
  const { disk, low, storeBytes, unmeasured, policy, advice, trash, sessions, workAtRisk, readOnly, blocked } = found;
  const { kind, root } = context.store.ref;
  const json = {
    kind,
    root,
    freeBytes: disk?.freeBytes ?? null,
    totalBytes: disk?.totalBytes ?? null,
    low,
    storeBytes,
    unmeasured,
    sessionBytes: sessions.bytes,
    trashBytes: trash.bytes,
    archiveBytes: found.archive.bytes,
    keepEverything: found.archive.keepEverything,
    categories: categoriesJson(found.categories),
    workAtRisk,
    policy,
    autoPrune: autoPruneJson(found),
    advice,
    notes: found.notes,
    readOnly,
    blocked,
  };
  return { json, lines: () => reports.statusLines(context, found) };
}

const categoriesJson = (categories: Status['categories']) =>
  categories.map(({ id, label, bytes, why }) => ({ id, label, bytes, why }));

export const autoPruneJson = ({ auto }: Status) => ({
  on: auto.on,
  origin: auto.origin,
  problem: auto.problem,
  approved: auto.hold === null,
  snoozedUntil: timeOrNull(auto.snoozedUntil),
});

export async function history(context: Context, { limit }: Flags): Promise<Outcome> {
  const found = await reports.history(context, limit);
  return { json: found, lines: () => reports.historyLines(context, found) };
}
