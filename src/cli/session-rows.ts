import { formatSize } from '../core/sizes';
import { timeOrNull } from '../core/times';
import { projectName } from '../core/wording/agents';
import { flatLines } from '../core/wording/layout';
import { formatAge, formatCount } from '../core/wording/words';
import type { ArchivedRow } from '../keeper/library/archived';
import type { Row } from '../keeper/library/rows';
import { isSharedHome } from '../stores/agents';
import type { StoreRef } from '../stores/store';
import { wordsAmong } from './flags';
import { pick } from './output';

export interface Narrowing {
  state?: string[];
  limit?: number;
}

/** Every word that `list` shows as a state or a flag. */
const STATES = [
  ...['live', 'active', 'abandoned', 'completed', 'empty', 'unreadable'],
  ...['attached', 'blocked', 'orphaned', 'unknown'],
  ...[
    'pinned',
    'at-risk',
    'due',
    'kept',
    'earlier-copy',
    'archived',
    'in-store',
    'damaged',
    'incomplete',
    'resume-only',
  ],
];

export type Listed = { session: Row } | { copy: ArchivedRow };

export function narrowed<T extends Listed>(all: T[], { state, limit }: Narrowing): T[] {
  const wanted = state && wordsAmong(state, STATES, 'a state');
  return all.filter((row) => wanted?.some((word) => statesOf(row).includes(word)) ?? true).slice(0, limit);
}

export const outOf = (shown: number, total: number): string => (shown < total ? `${formatCount(shown)} of ` : '');

function marksOf(row: Listed): string[] {
  if ('copy' in row) {
    const { pinned, inStore, isDamaged, lacks } = row.copy;
    return flatLines([
      pinned && 'pinned',
      inStore && 'in-store',
      isDamaged && 'damaged',
      lacks !== null && 'incomplete',
    ]);
  }
  const { pin, risk, due, copy, copyProblem, isResumeOnly } = row.session;
  const copies = { kept: copy === 'current', 'earlier-copy': copy && copy !== 'current', damaged: copyProblem };
  const marks = { pinned: pin, 'at-risk': risk, due, ...copies, 'resume-only': isResumeOnly };
  return Object.entries(marks).flatMap(([mark, applies]) => (applies ? mark : []));
}

/** `archived` stands for every session of which the archive has a copy. */
function statesOf(row: Listed): (string | undefined)[] {
  if ('copy' in row) return [row.copy.state, 'archived', ...marksOf(row)];
  const { state, condition, copy } = row.session;
  return [state, condition, copy && 'archived', ...marksOf(row)];
}

const stateWord = ({ state, condition }: Row): string =>
  state === 'active' || state === 'abandoned' ? (condition ?? state) : state;

/** The columns that every list of sessions can have, by heading. */
export function cellsOf(row: Listed, now = Date.now()) {
  const { id, updatedAt, bytes, turns, title, project = null } = 'copy' in row ? row.copy : row.session;
  return {
    ID: id,
    STATE: 'copy' in row ? 'archived' : stateWord(row.session),
    FLAGS: marksOf(row).join(','),
    'AGE>': formatAge(updatedAt, now),
    'SIZE>': formatSize(bytes),
    'TURNS>': String(turns ?? '?'),
    PROJECT: projectName(project),
    TITLE: title,
  };
}

export const rowLimit = ({ state, limit = Infinity }: Narrowing): number => (state ? Infinity : limit);

/** What every row says of its store. In an agent's home, `project` is a folder. */
const storeJson = (store: StoreRef, project: string | null = null) => ({
  project: isSharedHome(store) ? project : store.name,
  agent: store.kind,
  root: store.formerRoot ?? store.root,
});

export const sessionJson = (row: Row, store: StoreRef) => ({
  ...pick(row, 'id', 'state', 'condition', 'bytes', 'turns', 'title'),
  pinned: row.pin !== null,
  atRisk: row.risk !== null,
  updatedAt: timeOrNull(row.updatedAt),
  ...storeJson(store, row.project),
  deletesAt: timeOrNull(row.deletesAt ?? null),
  archived: row.copy !== undefined,
  kept: row.copy === 'current',
  resumeOnly: row.isResumeOnly ?? false,
  ...pick(row, 'parentId', 'holdsWork', 'pin', 'risk', 'due', 'reasons', 'problem'),
  copyProblem: row.copyProblem ?? null,
});

export const copyJson = (row: ArchivedRow, store: StoreRef) => ({
  ...row,
  archived: true,
  atRisk: false,
  ...storeJson(store, row.project),
  deletesAt: null,
  updatedAt: timeOrNull(row.updatedAt),
  archivedAt: timeOrNull(row.archivedAt),
});
