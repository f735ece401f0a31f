import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { changeEach } from '../../core/job';
import type { Invocation } from '../../core/shell';
import { refusal } from '../../core/wording/refusals';
import { realPathOf, statOf } from '../../system/files';
import { findAgent } from '../../system/programs';
import type { Moment } from '../abilities';
import { fileStore } from '../files';
import type { Description, Found, Layout, OtherFiles, SessionFiles } from '../files/layout';
import { memoryId, PROMPTS, sessionOfRemains } from '../files/other-history';
import type { Running } from '../files/piles';
import type { LeftoverSearch, Note, PassedOver } from '../store';
import { describeLog } from './description';
import { findLeftovers, isLeftoverPlace } from './leftovers';
import { Lister, type NamedFiles } from './listing';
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
  PLANS,
} from './names';
import { firstFilesAt, OtherHistoryFinder } from './other-history';
import { piles } from './piles';
import { readerOf } from './reader';
import { liesIn, memoryFiles, memoryPathOf, relocateSession } from './relocating';
import { Retention, retentionHint, versionsInUse } from './retention';
import { findCopies, findTraces } from './traces';

/** Claude Code's config folder, which holds the sessions of all projects. */
export class ClaudeCodeLayout implements Layout {
  readonly owner = 'Claude Code';
  readonly projectRulesFile = ['.claude', 'rules', 'session-keeper.md'];
  readonly renewsOnReturn = true;
  readonly retentionHint;
  readonly isId = isId;
  readonly readerOf = readerOf;
  readonly categoryOf = categoryOf;
  readonly isLeftoverPlace = isLeftoverPlace;
  readonly sharing = PLANS;
  readonly isBookkeeping = isBookkeeping;
  readonly isShortLived = isSideFile;
  readonly isDiagnostic = isDebugLog;
  readonly locator = claudeCodeLocator;
  readonly piles = piles;
  readonly relocating: Layout['relocating'] = {
    caveat: t`Claude Code cannot rewind files to before the move, and asks again whether you trust the folder. Its prompt history stays behind, and old turns still name the old paths.`,
    memoryFiles: (from, to) => memoryFiles(this.root, from, to),
    memoryPathOf: (project, name) => memoryPathOf(this.root, project, name),
    relocate: (sessions, { job }) =>
      changeEach(sessions, job, (session) => {
        const { id, to } = session;
        if (to === undefined || liesIn(session, to)) return false;
        this.whileIdle(id, session, () => relocateSession(this.root, session, to));
        return true;
      }),
  };
  private readonly lister;
  private readonly finder;
  private listed: NamedFiles | undefined;

  constructor(private readonly root: string) {
    this.retentionHint = retentionHint(root);
    this.lister = new Lister(root);
    this.finder = new OtherHistoryFinder(root);
  }

  readOnlyCause(): string | null {
    const projects = path.join(this.root, PROJECTS);
    return statOf(projects)?.isDirectory() === false
      ? t`${projects} is a link or a file, so its sessions are not listed and nothing is changed.`
      : null;
  }

  list(): SessionFiles[] {
    return (this.listed = this.lister.list()).sessions;
  }

  otherHistory(): OtherFiles[] {
    return this.finder.find((this.listed ??= this.lister.list()));
  }

  passedOver = (): PassedOver[] => (this.listed ??= this.lister.list()).passedOver;

  owns(id: string, name: string): boolean {
    const memory = memoryFolderOf(name);
    if (memory !== undefined) return memoryId(memory) === id;
    if (name === PROMPTS.name) return id === PROMPTS.id;
    const session = sessionOfRemains(id) ?? id;
    return idIn(name) === session || (isId(session) && isLooseSubagent(name));
  }

  logsOf({ log, others }: SessionFiles): string[] {
    return [log ?? [], others.filter((name) => isLog(name) || isSetAside(name))].flat();
  }

  describe({ id, log, others }: SessionFiles, placeOf = (name: string) => name): Description {
    if (log === null) throw refusal('missing');
    const description = describeLog(this.root, placeOf(log), id, log);
    // The work may all be in a log that was set aside, or in a subagent's. Loose ones are often mere warm-up calls.
    const holdsHistory = (name: string): boolean =>
      !isLooseSubagent(name) && !firstFilesAt(this.root, name).every(isBookkeeping);
    return { ...description, holdsWork: description.holdsWork || others.some(holdsHistory) };
  }

  standings(sessions: readonly Found[], { now }: Pick<Moment, 'now'>): ReturnType<Layout['standings']> {
    const { open, surelyOpen, foreign, unreadable } = readProcesses(this.root);
    const retention = new Retention(
      this.root,
      sessions.map(({ description }) => description.project),
      versionsInUse(sessions),
    );
    const elsewhere: Note = {
      text: t`Claude Code may be running elsewhere`,
      detail: t`Session Keeper cannot see whether these processes have ended, so their sessions count as in use. Delete the file of one that has: ${foreign.join(', ')}`,
    };
    return Promise.resolve({
      of: (session) => ({
        isLive: open.has(session.id) || isJustWritten(session, now),
        ...retention.of(session, surelyOpen.has(session.id), now),
      }),
      notes: [...retention.notes, ...(foreign.length > 0 ? [elsewhere] : [])],
      blocker:
        unreadable === undefined
          ? undefined
          : new KeeperError('unreadable', t`${unreadable} cannot be read, so it is unknown which sessions are in use.`),
    });
  }

  /** Claude Code would silently begin a moved log again, and forget the rest. So this is asked just before the move. */
  whileIdle(id: string, session: Found | undefined, change: () => void): void {
    const { open, unreadable } = readProcesses(this.root);
    if (open.has(id) || unreadable !== undefined || (session && isJustWritten(session, Date.now())))
      throw refusal('live');
    change();
  }

  resumeCommand({ id }: Found): Invocation {
    const { root } = this;
    // Naming the usual folder would make Claude Code look for its login in another place.
    const isUsual = !process.env.CLAUDE_CONFIG_DIR && root === realPathOf(path.join(homedir(), USUAL_NAME));
    return { env: isUsual ? {} : { CLAUDE_CONFIG_DIR: root }, program: 'claude', args: ['--resume', id] };
  }

  findProgram = (): string | undefined =>
    findAgent('claude', {
      folders: [path.join(this.root, 'local')],
      extension: 'anthropic.claude-code',
      inExtension: 'resources/native-binary',
    });

  leftovers(search: LeftoverSearch): ReturnType<Layout['leftovers']> {
    return findLeftovers(this.root, this.lister.list(), search);
  }

  running({ sessions }: LeftoverSearch): Running {
    const { open, unreadable } = readProcesses(this.root);
    for (const { id, state } of sessions) if (state === 'live') open.add(id);
    const isUnknown = unreadable !== undefined;
    return { isAny: isUnknown || open.size > 0, has: (id) => isUnknown || open.has(id) };
  }

  traces: Layout['traces'] = (ids, job) => findTraces(this.root, ids, this.lister.list(), job);

  copies: Layout['copies'] = (sessions, job) => findCopies(this.root, sessions, job);
}

export default fileStore((root) => new ClaudeCodeLayout(root));
