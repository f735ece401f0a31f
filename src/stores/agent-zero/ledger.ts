import * as path from 'node:path';
import { compareText } from '../../core/items';
import { MIB } from '../../core/sizes';
import { isoTime } from '../../core/times';
import { parseJson, peekJson, readTextOrNothing, statOf } from '../../system/files';
import { writeAtomically } from '../../system/writing';
import type { Departure } from '../abilities';
import { anyFields } from '../fields';

// Agent Zero's own state files: running totals, and a line for each sweep.

const TOTALS = 'retention.json';
const LOG = 'retention.log';
const LOG_LINES = 1000;
const MAX_BYTES = 64 * MIB;

/** For each removal reason, the names of Agent Zero's counter and of its list in the log. */
const KINDS = {
  orphaned: ['orphans_removed', 'orphans'],
  age: ['aged_removed', 'aged'],
  'stale-lock': ['stale_locks_removed', 'locks'],
  'set-aside': ['invalid_backups_removed', 'invalid'],
} as const;

const totalsSchema = anyFields.catch({});

export function lastSweepAt(root: string): string | undefined {
  const stamp = totalsSchema.parse(peekJson(path.join(root, TOTALS), MAX_BYTES)).last_sweep_at;
  return typeof stamp === 'string' ? stamp : undefined;
}

const sortedKeys = (_: string, value: unknown): unknown =>
  value !== null && typeof value === 'object' && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b)))
    : value;

/** As Python's `json.dumps` spaces one line. */
const asLine = (value: object): string =>
  JSON.stringify(value, sortedKeys, 1).replace(/(,?)\n */g, (_, comma: string) => comma && ', ');

function rewrite(file: string, edit: (text: string) => string): void {
  const text = readTextOrNothing(file, MAX_BYTES);
  const { uid, gid } = statOf(path.dirname(file)) ?? { uid: 0, gid: 0 };
  writeAtomically(file, edit(text), statOf(file) ?? { mode: 0o644, uid, gid });
}

/** `last_sweep_at` postpones Agent Zero's own cleanup, so only a prune that finished writes it. */
export function recordDeparture(root: string, { items, freedBytes, sweep }: Departure): void {
  if (sweep === null && freedBytes === 0) return;
  const at = isoTime(Date.now()).replace('Z', '000+00:00');
  const counts: Record<string, number> = { bytes_reclaimed: freedBytes };
  const removed: Record<string, string[]> = {};
  for (const [reason, [counter, list]] of sweep === null ? [] : Object.entries(KINDS)) {
    removed[list] = items
      .filter(({ reasons }) => reasons.includes(reason))
      .map(({ id, kind, holder }) => (kind === 'lock' ? (holder ?? id) : id));
    counts[counter] = removed[list].length;
  }
  rewrite(path.join(root, TOTALS), (text) => {
    const totals = {
      ...totalsSchema.parse(parseJson(text)),
      ...(sweep === 'whole' && { last_sweep_at: at }),
    } as Record<string, unknown>;
    for (const [name, count] of Object.entries({ ...counts, ...(sweep !== null && { sweeps: 1 }) }))
      totals[name] = (Number(totals[name]) || 0) + count;
    return JSON.stringify(totals, sortedKeys, 2);
  });
  if (sweep === null) return;
  rewrite(path.join(root, LOG), (text) => {
    const lines = [...text.split(/\r?\n/).filter((line) => line.trim() !== ''), asLine({ ...counts, at, removed })];
    return `${lines.slice(-LOG_LINES).join('\n')}\n`;
  });
}
