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

/** The ids that a subagent's parent could have, nearest first. Project and agent names may contain `-agent-` too. */
export function possibleParents(id: string): string[] {
  if (!/-\d{8}T\d{9}Z$/.test(id)) return [];
  return Array.from(id.matchAll(/(?=-agent-)/g), ({ index }) => id.slice(0, index))
    .filter(isSessionName)
    .reverse();
}

/** The start time in an id, in ISO 8601's basic form. */
export function startStampOf(id: string): string | undefined {
  return Array.from(id.matchAll(/-(\d{8}T\d{6})(?:\d{3})?Z/g)).at(-1)?.[1];
}
