import { childPath } from '../../system/files';

export const SESSIONS = 'sessions';
export const GUARDS = 'session-guards';

export const LOG = 'events.jsonl';
export const MANIFEST = 'manifest.json';
export const LOCK = 'session.lock';
export const PIN = 'retention-pin.json';
export const AUDIT_PACK = 'audit-pack.json';
export const DERIVED = 'derived';
export const INDEX = 'index';
export const TURNS = 'turns.json';
export const CAP_MARKER = 'pending-cap-rewrite.json';

/** Files in `history/` are named after this much of an id. */
export const ID_PREFIX_LENGTH = 32;

export const sessionPath = (root: string, id: string): string => childPath(childPath(root, SESSIONS), id);

/** Whether VT Code could have given a folder this name. */
export const isSessionName = (name: string): boolean => /^[\w-][\w.-]*$/.test(name);

const UUID = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`;
/** VT Code 0.147 ended a subagent's id with a time. */
const SUBAGENT_END = new RegExp(String.raw`-(?:${UUID}|\d{8}T\d{9}Z)$`);
const MATRIX_WORKER = new RegExp(`^matrix-(.+)-${UUID}$`);
const SKILL_END = /-\d{8}T\d{6}Z$/;

/** The ids that a subagent's parent could have, nearest first. There are several if an agent's name has `-agent-` in it. */
export function possibleParents(id: string): string[] {
  const before = (mark: RegExp): string[] => Array.from(id.matchAll(mark), ({ index }) => id.slice(0, index)).reverse();
  // A mark before the parent's start time is a part of the project's name.
  if (SUBAGENT_END.test(id))
    return [MATRIX_WORKER.exec(id)?.[1] ?? '', ...before(/(?=-(?:agent|background)-)(?!.*-\d{8}T\d{6}Z)/g)].filter(
      isSessionName,
    );
  // A skill's id has its parent's in lower case, which changes only the letters of the times in it.
  return (SKILL_END.test(id) ? before(/(?=-skill-)(?!.*-\d{8}t\d{6}z)/g) : [])
    .map((parent) => parent.replace(/\d{8}t\d{6,9}z/g, (time) => time.toUpperCase()))
    .filter(isSessionName);
}

/** The start time in an id, in ISO 8601's basic form. */
export function startStampOf(id: string): string | undefined {
  return Array.from(id.matchAll(/-(\d{8}T\d{6})(?:\d{3})?Z/g)).at(-1)?.[1];
}
