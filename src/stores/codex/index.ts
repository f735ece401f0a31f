import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { asError } from '../../core/errors';
import type { Invocation } from '../../core/shell';
import { refusal } from '../../core/wording/refusals';
import { realPathOf, statOf } from '../../system/files';
import { fileStore } from '../files';
import type { Copy, Layout } from '../files/layout';
import type { SessionFiles } from '../files/measuring';
import { mentionsIn } from '../files/traces';
import type { Store, StoreRef } from '../store';
import { describeSession, unknownNeeds } from './description';
import { isWrittenWithoutLock, lockedSessions, sessionLocks, whileLocked } from './in-use';
import { Labels } from './labels';
import { ARCHIVED, codexLocator, HOME, SESSIONS } from './locator';
import { ATTACHMENTS, ID, idOfSideFile, indexLogs, logNamed, logsOf, type LogIndex } from './logs';
import { categoryOf, findTraces, isLeftoverPlace, isRunning, leftovers } from './other-files';
import { piles } from './piles';
import { readerOf } from './reader';
import { findCodex, relocateSessions } from './relocating';

/** Codex's home folder. It deletes no session by itself, so none is ever at risk. */
export function layoutOf(root: string): Layout {
  const labels = new Labels(root);
  let listed: LogIndex | undefined;
  const index = (): LogIndex => (listed ??= indexLogs(root));
  const isId = (id: string): boolean => ID.test(id);
  const namesOfLogs = (files: SessionFiles): string[] => logsOf(files).map(({ name }) => name);

  return {
    owner: 'Codex',
    locator: codexLocator,
    sharing: ATTACHMENTS,
    findProgram: findCodex,
    logsOf: namesOfLogs,
    isId,
    isLeftoverPlace,
    categoryOf,
    readerOf,
    list: () => (listed = indexLogs(root)),
    startStamp: () => sessionLocks(root).join(),
    owns: (id, name) => (logNamed(name)?.id ?? idOfSideFile(name)) === id,
    describe: (files, placeOf) => describeSession(root, files, index(), placeOf),
    leftovers: (search) => leftovers(root, search),
    piles: (projects) => piles(root, projects),
    traces: (ids, logs, job) => findTraces(root, ids, index(), logs, job),
    relocating: {
      caveat: t`Codex dates each moved session today, and asks again whether you trust the folder.`,
      relocate: (sessions, moment) => relocateSessions(root, sessions, labels, moment),
    },

    readOnlyCause() {
      const folders = [SESSIONS, ARCHIVED].map((name) => path.join(root, name));
      const odd = folders.find((folder) => statOf(folder)?.isDirectory() === false);
      return odd === undefined ? null : t`${odd} is a link or a file, and links are not followed.`;
    },

    async standings(sessions, { now }) {
      const [locked, names] = [await lockedSessions(root), labels.inList()];
      const unreadable = sessions.filter(({ description }) => description.problem !== null);
      let blocker = unknownNeeds(root, unreadable, index());
      let stateOf: ReturnType<Labels['inState']> | undefined;
      try {
        stateOf = labels.inState();
      } catch (error) {
        blocker = asError(error);
      }
      return {
        blocker,
        of: (session) => ({
          isLive: locked.has(session.id) || isWrittenWithoutLock(root, session, now),
          name: (names.get(session.id) ?? stateOf?.(session.id).name) || undefined,
          isPinned: stateOf?.(session.id).isPinned ?? false,
        }),
      };
    },

    whileIdle: (id, session, change) =>
      whileLocked(root, id, () => {
        if (session && isWrittenWithoutLock(root, session, Date.now())) throw refusal('live');
        if (session && labels.inState()(id).isPinned) throw refusal('pinned');
        change();
      }),

    running(search) {
      const isAny = isRunning(root, search);
      return { isAny, has: () => isAny };
    },

    /** Codex no longer opens its oldest logs, which name no project. */
    resumeCommand({ id, description }) {
      const isUsual = !process.env.CODEX_HOME && root === realPathOf(path.join(homedir(), HOME));
      const env: Invocation['env'] = isUsual ? {} : { CODEX_HOME: root };
      return description.project === null ? null : { env, program: 'codex', args: ['resume', id] };
    },

    /** A fork that points into its parent's log has no copy of it. One that has a copy repeats its forebears' headers too. */
    async copies(sessions, job) {
      const copies: Copy[] = [];
      for (const fork of sessions.filter(({ description }) => description.isFork && description.needs.length === 0)) {
        const logs = namesOfLogs(fork).map((name) => path.join(root, name));
        const { found } = await mentionsIn(logs, /"forked_from_id": ?"([\da-f-]{36})"/g, job);
        for (const of of found) copies.push({ id: fork.id, of });
      }
      return copies;
    },

    /** The home is always named, or the command could reach another one than that on show. */
    erasing: (ids) => ({
      commands: ids
        .filter(isId)
        // Ids begin with their time. Codex refuses a parent before its forks, so the newest go first.
        .sort()
        .reverse()
        .map((id) => ({ env: { CODEX_HOME: root }, program: 'codex', args: ['delete', id, '--force'] })),
      caveats: [
        t`Codex's database keeps a second copy of each session's text, which only Codex can delete.`,
        t`This cannot be undone, and it deletes the session's subagents too. Text can linger in the database's unused pages.`,
        t`If a session was ever reverted, the turns after that stay in the database once its files are gone.`,
      ],
    }),
  };
}

export const open = (ref: StoreRef): Store => fileStore(ref, layoutOf(ref.root));
