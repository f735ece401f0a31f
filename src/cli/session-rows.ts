import { timeOrNull } from '../core/times';
import { formatCount } from '../core/wording/words';
import type { ArchivedRow } from '../keeper/library/archived';
import { isSharedHome } from '../stores/agents';
import type { Row } from '../keeper/library/rows';
import type { StoreRef } from '../stores/store';
import { usageError } from './flags';

export interface Narrowing {
  state?: string[];
  limit?: number;
}

/** Every word that `list` shows as a state or a flag. */
const STATES = [
  ...['live', 'active', 'abandoned', 'completed', 'empty', 'unreadable'],
  ...['attached', 'blocked', 'orphaned', 'unknown'],
  ...['pinned', 'at-risk', 'due', 'archived', 'in-store', 'damaged', 'incomplete', 'resume-only'],
];

export function narrowed<T>(all: T[], { state, limit }: Narrowing, statesOf: (row: T) => (string | undefined)[]): T[] {
  const wanted = state?.flatMap((words) => words.split(','));
  const unknown = wanted?.find((word) => !STATES.includes(word));
  if (unknown !== undefined) throw usageError(`"${unknown}" is not a state. Give any of: ${STATES.join(', ')}.`);
  return all.filter((row) => wanted?.some((word) => statesOf(row).includes(word)) ?? true).slice(0, limit);
}

export const outOf = (shown: number, total: number): string => (shown < total ? `${formatCount(shown)} of ` : '');

export const marksOf = ({ pin, risk, due, copy, copyProblem, isResumeOnly }: Row): string[] =>
  [
    pin && 'pinned',
    risk && 'at-risk',
    due && 'due',
    copy && 'archived',
    copyProblem && 'damaged',
    isResumeOnly && 'resume-only',
  ].filter((mark) => typeof mark === 'string');

export const marksOfCopy = (row: ArchivedRow): string[] =>
  [
    row.pinned && 'pinned',
    row.inStore && 'in-store',
    row.isDamaged && 'damaged',
    row.lacks !== null && 'incomplete',
  ].filter((mark) => mark !== false);

export const statesOf = (row: Row): (string | undefined)[] => [row.state, row.condition, ...marksOf(row)];

export const statesOfCopy = (row: ArchivedRow): string[] => [row.state, 'archived', ...marksOfCopy(row)];

export const stateWord = ({ state, condition }: Row): string =>
  state === 'active' || state === 'abandoned' ? (condition ?? state) : state;

export const rowLimit = ({ state, limit = Infinity }: Narrowing): number => (state ? Infinity : limit);

/** What every row says of its store. In an agent's home, `project` is a folder. */
const storeJson = (store: StoreRef, project: string | null = null) => ({
  project: isSharedHome(store) ? project : store.name,
  agent: store.kind,
  root: store.formerRoot ?? store.root,
});

export const sessionJson = (row: Row, store: StoreRef) => ({
  id: row.id,
  state: row.state,
  condition: row.condition,
  pinned: row.pin !== null,
  atRisk: row.risk !== null,
  bytes: row.bytes,
  turns: row.turns,
  updatedAt: timeOrNull(row.updatedAt),
  title: row.title,
  ...storeJson(store, row.project),
  deletesAt: timeOrNull(row.deletesAt ?? null),
  archived: row.copy !== undefined,
  kept: row.copy === 'current',
  resumeOnly: row.isResumeOnly ?? false,
  parentId: row.parentId,
  holdsWork: row.holdsWork,
  pin: row.pin,
  risk: row.risk,
  due: row.due,
  reasons: row.reasons,
  problem: row.problem,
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
