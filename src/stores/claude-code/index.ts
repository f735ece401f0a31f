import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { changeEach } from '../../core/job';
import type { Invocation } from '../../core/shell';
import { refusal } from '../../core/wording/refusals';
import { realPathOf, statOf } from '../../system/files';
import { findAgent } from '../../system/programs';
import { fileStore } from '../files';
import { localProjects, type Layout } from '../files/layout';
import type { Scanned } from '../files/measuring';
import { memoryId, sessionBehind } from '../files/other-history';
import { namedClaims } from '../files/traces';
import type { Store, StoreRef } from '../store';
import { describeLog } from './description';
import { findLeftovers, isLeftoverPlace } from './leftovers';
import { listerOf, type NamedFiles } from './listing';
import { isJustWritten, readProcesses } from './liveness';
import { claudeCodeLocator, PROJECTS, USUAL_NAME } from './locator';
import {
  categoryOf,
  idIn,
  isBookkeeping,
  isDebugLog,
  isId,
  isLog,
  isLooseSubagent,
  isSetAside,
  isSideFile,
  memoryFolderOf,
} from './names';
import { firstFilesAt, otherHistoryFinder } from './other-history';
import { piles } from './piles';
import { readerOf } from './reader';
import { liesIn, memoryFiles, memoryPathOf, relocateSession } from './relocating';
import { Retention, retentionHint, versionsInUse } from './retention';
import { sharingOf } from './sharing';
import { findCopies, findTraces } from './traces';

/** Claude Code's config folder, which holds the sessions of all projects. */
export function layoutOf(root: string): Layout {
  const [list, findOtherHistory] = [listerOf(root), otherHistoryFinder(root)];
  let listed: NamedFiles | undefined;
  const sharing = sharingOf(root);

  /** Claude Code would silently begin a moved log again, and forget the rest. So this is asked just before the move. */
  function whileIdle(id: string, session: Scanned | undefined, change: () => void): void {
    const { open, unreadable } = readProcesses(root);
    if (open.has(id) || unreadable !== undefined || (session && isJustWritten(session, Date.now())))
      throw refusal('live');
    change();
  }

  return {
    owner: 'Claude Code',
    locator: claudeCodeLocator,
    projectRulesFile: ['.claude', 'rules', 'session-keeper.md'],
    renewsOnReturn: true,
    retentionHint: retentionHint(root),
    sharing,
    isShortLived: isSideFile,
    isDiagnostic: isDebugLog,
    isId,
    isBookkeeping,
    isLeftoverPlace,
    categoryOf,
    readerOf,
    piles,
    whileIdle,
    list: () => (listed = list()),
    otherHistory: () => findOtherHistory(listed ?? list()),
    logsOf: ({ log, others }) => [log ?? [], others.filter((name) => isLog(name) || isSetAside(name))].flat(),
    leftovers: (search) => findLeftovers(root, list(), search),
    traces: async (ids, logs, job, movedOf) => [
      ...(await namedClaims(root, { ...sharing, folders: ['plans'] }, ids, logs, job, movedOf)),
      ...(await findTraces(root, ids, list(), job)),
    ],
    copies: (sessions, job) => findCopies(root, sessions, job),

    readOnlyCause() {
      const folder = path.join(root, PROJECTS);
      return statOf(folder)?.isDirectory() === false
        ? t`${folder} is a link or a file, so its sessions are not listed and nothing is changed.`
        : null;
    },

    owns(id, name) {
      const memory = memoryFolderOf(name);
      if (memory !== undefined) return memoryId(memory) === id;
      return idIn(name) === sessionBehind(id) || (isId(sessionBehind(id)) && isLooseSubagent(name));
    },

    describe({ id, log, others }, placeOf) {
      if (log === null) throw refusal('missing');
      const description = describeLog(root, placeOf(log), id, log);
      // The work may all be in a log that was set aside, or in a subagent's. Loose ones are often mere warm-up calls.
      const holdsHistory = (name: string): boolean =>
        !isLooseSubagent(name) && !firstFilesAt(root, name).every(isBookkeeping);
      return { ...description, holdsWork: description.holdsWork || others.some(holdsHistory) };
    },

    standings(sessions, { now }) {
      const { open, surelyOpen, foreign, unreadable } = readProcesses(root);
      const projects = localProjects(sessions.map(({ description }) => description.project));
      const retention = new Retention(root, projects, versionsInUse(sessions));
      const elsewhere = {
        text: t`Claude Code may be running elsewhere`,
        detail: t`Session Keeper cannot see whether these processes have ended, so their sessions count as in use. Delete the file of one that has: ${foreign.join(', ')}`,
      };
      return {
        of: (session) => ({
          isLive: open.has(session.id) || isJustWritten(session, now),
          ...retention.of(session, surelyOpen.has(session.id), now),
        }),
        notes: [...retention.notes, ...(foreign.length > 0 ? [elsewhere] : [])],
        blocker:
          unreadable === undefined
            ? undefined
            : new KeeperError(
                'unreadable',
                t`${unreadable} cannot be read, so it is unknown which sessions are in use.`,
              ),
      };
    },

    running({ sessions }) {
      const { open, unreadable } = readProcesses(root);
      for (const { id, state } of sessions) if (state === 'live') open.add(id);
      const isUnknown = unreadable !== undefined;
      return { isAny: isUnknown || open.size > 0, has: (id) => isUnknown || open.has(id) };
    },

    resumeCommand({ id }) {
      // Naming the usual folder would make Claude Code look for its login in another place.
      const isUsual = !process.env.CLAUDE_CONFIG_DIR && root === realPathOf(path.join(homedir(), USUAL_NAME));
      const env: Invocation['env'] = isUsual ? {} : { CLAUDE_CONFIG_DIR: root };
      return { env, program: 'claude', args: ['--resume', id] };
    },

    findProgram: () =>
      findAgent('claude', {
        folders: [path.join(root, 'local')],
        extension: 'anthropic.claude-code',
        inExtension: 'resources/native-binary',
      }),

    relocating: {
      caveat: t`Claude Code cannot rewind files to before the move, and asks again whether you trust the folder. Its prompt history stays behind, and old turns still name the old paths.`,
      memoryFiles: (from, to) => memoryFiles(root, from, to),
      memoryPathOf: (project, name) => memoryPathOf(root, project, name),
      relocate: (sessions, { job }) =>
        changeEach(sessions, job, (session) => {
          const { id, to } = session;
          if (to === undefined || liesIn(session, to)) return false;
          whileIdle(id, session, () => relocateSession(root, session, to));
          return true;
        }),
    },
  };
}

export const open = (ref: StoreRef): Store => fileStore(ref, layoutOf(ref.root));
