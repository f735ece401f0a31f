import * as path from 'node:path';
import { unlessItFails } from '../../core/errors';
import { isOlderThan } from '../../core/times';
import { statOf } from '../../system/files';
import { localProjects, type Layout } from '../files/layout';
import { filesAmong, membersAt, type OnDisk } from '../files/members';
import type { LeftoverSearch } from '../store';
import type { NamedFiles } from './listing';
import { readProcesses } from './liveness';
import { CACHES, isCache, isSideFile, PASTES } from './names';
import { Retention } from './retention';

/** A session that is starting has side files before it has a log. */
const IDLE_DAYS = 1;

export const isLeftoverPlace = (name: string): boolean => isCache(name) || isSideFile(name);

/** The side files of sessions that are gone, and caches. Any doubt keeps a file. */
export function findLeftovers(
  root: string,
  { orphans }: NamedFiles,
  { sessions, keptElsewhere, now }: LeftoverSearch,
): ReturnType<Layout['leftovers']> {
  const { open, unreadable } = readProcesses(root);
  if (unreadable !== undefined) return [];
  // A prompt that the user recalls sends its paste again.
  const projects = localProjects(sessions.map(({ project }) => project));
  const pasteDays = new Retention(root, projects).longestDays;
  const daysOf = (name: string): number => Math.max(IDLE_DAYS, name.startsWith(`${PASTES}/`) ? pasteDays : 0);
  const isIdle = ({ name, path: file }: OnDisk) => isOlderThan(statOf(file)?.mtimeMs ?? now, daysOf(name), now);
  const filesAt = (place: string): { name: string; isIdle: boolean }[] =>
    unlessItFails(() =>
      filesAmong(membersAt(path.join(root, place), place))
        .filter(({ name }) => isLeftoverPlace(name))
        .map((file) => ({ name: file.name, isIdle: isIdle(file) })),
    ) ?? [{ name: place, isIdle: false }];
  const kept = new Set([...keptElsewhere, ...open]);
  const orphaned = [...orphans].flatMap(([id, names]) => {
    const files = kept.has(id) ? [] : names.flatMap(filesAt);
    return files.every(({ isIdle }) => isIdle) ? files.map(({ name }) => ({ name, holder: id })) : [];
  });
  // Nothing says which session uses a cached file, unless it is named after one.
  const isAnyLive = open.size > 0 || sessions.some(({ state }) => state === 'live');
  const cached = isAnyLive ? [] : CACHES.flatMap(filesAt).filter(({ name, isIdle }) => isIdle && !isSideFile(name));
  return [
    ...orphaned.map((file) => ({ ...file, reason: 'orphan' as const })),
    ...cached.map(({ name }) => ({ name, reason: 'cache' as const })),
  ];
}
