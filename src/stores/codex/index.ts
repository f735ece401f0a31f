import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { asError } from '../../core/errors';
import type { Job } from '../../core/job';
import type { Invocation } from '../../core/shell';
import { refusal } from '../../core/wording/refusals';
import { realPathOf, statOf } from '../../system/files';
import type { Moment, OwnerCommands } from '../abilities';
import { fileStore } from '../files';
import type { Copy, Description, Found, Layout, OtherFiles, SessionFiles } from '../files/layout';
import { promptHistoryIn, PROMPTS } from '../files/other-history';
import { mentionsIn } from '../files/traces';
import type { LeftoverSearch, PassedOver } from '../store';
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
export class CodexLayout implements Layout {
  readonly owner = 'Codex';
  readonly readerOf = readerOf;
  readonly categoryOf = categoryOf;
  readonly isLeftoverPlace = isLeftoverPlace;
  readonly sharing = ATTACHMENTS;
  readonly locator = codexLocator;
  readonly findProgram = findCodex;
  readonly relocating: Layout['relocating'] = {
    caveat: t`Codex dates each moved session today, and asks again whether you trust the folder.`,
    relocate: (sessions, moment) => relocateSessions(this.root, sessions, this.labels, moment),
  };
  private readonly labels: Labels;
  private index: LogIndex | undefined;

  constructor(private readonly root: string) {
    this.labels = new Labels(root);
  }

  readOnlyCause(): string | null {
    const folders = [SESSIONS, ARCHIVED].map((name) => path.join(this.root, name));
    const odd = folders.find((folder) => statOf(folder)?.isDirectory() === false);
    return odd === undefined ? null : t`${odd} is a link or a file, and links are not followed.`;
  }

  list(): SessionFiles[] {
    return (this.index = indexLogs(this.root)).sessions;
  }

  otherHistory = (): OtherFiles[] => promptHistoryIn(this.root);

  passedOver = (): PassedOver[] => (this.index ??= indexLogs(this.root)).passedOver;

  startStamp = (): string => sessionLocks(this.root).join();

  isId = (id: string): boolean => ID.test(id);

  owns = (id: string, name: string): boolean =>
    (name === PROMPTS.name ? PROMPTS.id : (logNamed(name)?.id ?? idOfSideFile(name))) === id;

  logsOf = (files: SessionFiles): string[] => logsOf(files).map(({ name }) => name);

  describe(files: SessionFiles, placeOf = (name: string) => name): Description {
    return describeSession(this.root, files, (this.index ??= indexLogs(this.root)), placeOf);
  }

  async standings(sessions: readonly Found[], { now }: Pick<Moment, 'now'>): ReturnType<Layout['standings']> {
    const { root } = this;
    const [locked, names] = [await lockedSessions(root), this.labels.inList()];
    const unreadable = sessions.filter(({ description }) => description.problem !== null);
    let blocker = unknownNeeds(root, unreadable, (this.index ??= indexLogs(root)));
    let stateOf: ReturnType<Labels['inState']> | undefined;
    try {
      stateOf = this.labels.inState();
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
  }

  whileIdle(id: string, session: Found | undefined, change: () => void): Promise<void> {
    return whileLocked(this.root, id, () => {
      if (session && isWrittenWithoutLock(this.root, session, Date.now())) throw refusal('live');
      if (session && this.labels.inState()(id).isPinned) throw refusal('pinned');
      change();
    });
  }

  /** Codex no longer opens its oldest logs, which name no project. */
  resumeCommand({ id, description }: Found): Invocation | null {
    const { root } = this;
    const isUsual = !process.env.CODEX_HOME && root === realPathOf(path.join(homedir(), HOME));
    const env: Invocation['env'] = isUsual ? {} : { CODEX_HOME: root };
    return description.project === null ? null : { env, program: 'codex', args: ['resume', id] };
  }

  leftovers = (search: LeftoverSearch): ReturnType<Layout['leftovers']> => leftovers(this.root, search);

  piles: Layout['piles'] = (projects) => piles(this.root, projects);

  running: Layout['running'] = (search) => {
    const isAny = isRunning(this.root, search);
    return { isAny, has: () => isAny };
  };

  traces: Layout['traces'] = (ids, job) => findTraces(this.root, ids, (this.index ??= indexLogs(this.root)), job);

  /** A fork that points into its parent's log has no copy of it. One that has a copy repeats its forebears' headers too. */
  async copies(sessions: readonly Found[], job: Job): Promise<Copy[]> {
    const copies: Copy[] = [];
    for (const fork of sessions.filter(({ description }) => description.isFork && description.needs.length === 0)) {
      const logs = this.logsOf(fork).map((name) => path.join(this.root, name));
      const { found } = await mentionsIn(logs, /"forked_from_id": ?"([\da-f-]{36})"/g, job);
      for (const of of found) copies.push({ id: fork.id, of });
    }
    return copies;
  }

  /** The home is always named, or the command could reach another one than that on show. */
  readonly erasing = (ids: readonly string[]): OwnerCommands => ({
    commands: ids
      .filter(this.isId)
      // Ids begin with their time. Codex refuses a parent before its forks, so the newest go first.
      .sort()
      .reverse()
      .map((id) => ({ env: { CODEX_HOME: this.root }, program: 'codex', args: ['delete', id, '--force'] })),
    caveats: [
      t`Codex's database keeps a second copy of each session's text, which only Codex can delete.`,
      t`This cannot be undone, and it deletes the session's subagents too. Text can linger in the database's unused pages.`,
      t`If a session was ever reverted, the turns after that stay in the database once its files are gone.`,
    ],
  });
}

export default fileStore((root) => new CodexLayout(root));
