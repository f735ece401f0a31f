import { formatSize } from '../core/sizes';
import { oneLine } from '../core/text';
import { isoTime } from '../core/times';
import { countOf, formatAge } from '../core/words';
import { overview, rows } from '../keeper/browse';
import type { Context } from '../keeper/context';
import * as reports from '../keeper/reports';
import type { Status } from '../keeper/status';
import type { Flags } from './flags';
import { table, type Outcome } from './output';

export const EVERYTHING = { offset: 0, limit: Infinity };

export const timeOrNull = (time: number | null): string | null => (time === null ? null : isoTime(time));

export async function list(context: Context): Promise<Outcome> {
  const { policy, readOnly, blocked, notes, features } = await overview(context, {});
  const page = await rows(context, { ...EVERYTHING, source: { filter: 'all' }, order: 'age' });
  const sessions = page.rows.map((row) => ({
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
      page.rows.map((row) => [
        row.id,
        row.state === 'active' || row.state === 'abandoned' ? (row.condition ?? row.state) : row.state,
        [row.pin && 'pinned', row.risk && 'at-risk', row.due && 'due', row.copy && 'archived']
          .filter(Boolean)
          .join(','),
        formatAge(row.updatedAt, context.now),
        formatSize(row.bytes),
        String(row.turns ?? '?'),
        oneLine(row.title, 60),
      ]),
    ),
    ...page.rows.flatMap(({ id, problem }) => (problem === null ? [] : oneLine(`${id}: ${problem}`))),
    ...[readOnly, blocked].filter((note) => note !== null),
    ...notes.map(({ text, detail }) => oneLine(`${text}. ${detail}`)),
    `${countOf(features.sessionKind, page.total)}.`,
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
