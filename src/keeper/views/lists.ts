import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorSentence, KeeperError, throwIfCancelled, unlessItFails } from '../../core/errors';
import { sessionOrder } from '../../core/groups';
import type { Session } from '../../core/items';
import { describeUnavailable } from '../../core/wording/summaries';
import { locators } from '../../stores/agents';
import { distinctPlaces, type PassedOver } from '../../stores/passed-over';
import type { StoreRef } from '../../stores/store';
import { statOf } from '../../system/files';
import { copiesOf } from '../archive/copies';
import { openContext } from '../identity/opening';
import { surveyAndRestorePins } from '../keeping/markers';
import { listArchive, onlyArchived, type ArchivedRow } from '../library/archived';
import { recentLibrary } from '../library/opening';
import { pageOf, type Page } from '../library/pages';
import { inProject, listedOfProject, storesOfProject } from '../library/projects';
import { rowMaker, type Row } from '../library/rows';
import { survey } from '../library/survey';
import type { Context, HomeContext, Target } from '../records/context';
import { isAgent } from '../records/features';
import { readOnlyCause } from '../records/locking';
import { seenIn } from '../records/seen';
import { notesOf } from './status';

// The command line's lists. Each row costs a read for its title, so none is made beyond the `limit`.

export async function listStore(context: Context, { limit }: { limit: number }) {
  const surveyed = await surveyAndRestorePins(context);
  const { sessions, policy, blocker, passedOver = [] } = surveyed;
  context.store.trash.list();
  return {
    ...(await pageOf(
      context,
      sessions.toSorted(sessionOrder('age')),
      { offset: 0, limit },
      rowMaker(context, surveyed),
    )),
    policy,
    readOnly: readOnlyCause(context),
    blocked: blocker && errorSentence(blocker),
    notes: notesOf(context, surveyed),
    passedOver,
  };
}

/** A session of the project: one in a store, or the fullest copy of one that is only in the archive. */
export type TimelineRow = { owner: string; store: StoreRef } & ({ session: Row } | { copy: ArchivedRow });

export interface Timeline extends Page<TimelineRow> {
  stores: Target[];
  /** Why some stores are left out. */
  problems: string[];
  passedOver: PassedOver[];
}

const pathLength = ({ target: { store } }: { target: Target }): number => (store.formerRoot ?? store.root).length;

/** The sessions of one project over all its agents and worktrees, the latest first. */
export async function listProject(
  home: HomeContext,
  { folder, agent, since, limit }: { folder: string; agent?: string; since?: number; limit: number },
): Promise<Timeline> {
  if (!locators.some(({ kind }) => isAgent({ ref: { kind } }, agent)))
    throw new KeeperError(
      'usage',
      t`"${agent ?? ''}" is no agent. Give one of: ${locators.map(({ kind }) => kind).join(', ')}.`,
    );
  const isHere = inProject(home.dataFolder, [folder]);
  const all: (Pick<Session, 'id' | 'updatedAt' | 'bytes'> & { toRow(): TimelineRow })[] = [];
  const timeline: Timeline = { rows: [], total: 0, stores: [], problems: [], passedOver: [] };
  // A subagent whose worktree was deleted is in its parent's store too. That has the shorter path, and gives the row.
  const listed = (await listedOfProject(home, [folder])).sort((a, b) => pathLength(a) - pathLength(b));
  const subagents = new Set<string>();
  for (const { target, available, hasArchive, isMissed } of listed) {
    if (!isAgent({ ref: target.store }, agent)) continue;
    const { root, formerRoot = root } = target.store;
    if (isMissed) timeline.passedOver.push({ path: formerRoot, message: describeUnavailable(target.store) });
    if (!available && !hasArchive) continue;
    try {
      const context = openContext(target, home.job);
      const { owner, ref: store, spansProjects } = context.store;
      const surveyed = await survey(context);
      const [{ library }, rowOf] = [surveyed, rowMaker(context, surveyed)];
      const members = [
        ...library.sessions.map((session) => ({
          ...session,
          toRow: () => ({ owner, store, session: rowOf(session) }),
        })),
        ...onlyArchived(library, listArchive(context, library)).map((copy) => ({
          ...copy,
          toRow: () => ({ owner, store, copy }),
        })),
      ].filter(
        ({ project, updatedAt }) =>
          (!spansProjects || isHere(project)) && (since === undefined || (updatedAt ?? 0) >= since),
      );
      for (const member of members) {
        const key = `${store.kind}/${member.id}`;
        if (!subagents.has(key)) all.push(member);
        if (!spansProjects && library.parentsOf(member.id).length > 0) subagents.add(key);
      }
      timeline.stores.push(target);
      timeline.passedOver.push(...(surveyed.passedOver ?? []));
    } catch (error) {
      throwIfCancelled(error);
      timeline.problems.push(`${target.store.name}: ${errorSentence(error)}`);
    }
  }
  return {
    ...timeline,
    passedOver: distinctPlaces(timeline.passedOver),
    ...(await pageOf(home, all.sort(sessionOrder('age')), { offset: 0, limit }, (member) => member.toRow())),
  };
}

/** How many sessions the project's other stores had when they were last seen. Scanning an agent's home would cost far more than the list. */
export async function countRestOfProject(context: Context): Promise<number> {
  const { root, formerRoot = root } = context.store.ref;
  const folders = [path.dirname(formerRoot)];
  const isHere = inProject(context.dataFolder, folders);
  const own = await recentLibrary(context);
  const isListed = (id: string): boolean => own.session(id) !== undefined && own.parentsOf(id).length > 0;
  let count = 0;
  for (const target of await storesOfProject(context, { folders })) {
    const other = unlessItFails(() => openContext(target, context.job));
    if (!other || other.records === context.records) continue;
    if (!statOf(other.records.catalog.path)) await survey(other).catch(throwIfCancelled);
    const present = target.store.recordsId === undefined ? [...seenIn(other.records)] : [];
    const archived = Array.from(copiesOf(other.records), ([id, [copy]]) => [id, copy?.label] as const);
    for (const [id, session] of new Map<string, { project?: string | null } | null | undefined>([
      ...archived,
      ...present,
    ]))
      count += Number(other.store.spansProjects ? isHere(session?.project) : !isListed(id));
  }
  return count;
}
