import { createHash } from 'node:crypto';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { indexById, type Item, type Placed, type Session } from '../../core/items';
import { noteSetback } from '../../core/job';
import { describeLimits } from '../../core/wording/words';
import { stampOf, statOf } from '../../system/files';
import { MeasurementCache } from '../../system/measure';
import type { Relocating } from '../abilities';
import { readFileLimits } from '../limits';
import type { Store, StoreRef } from '../store';
import { archivingOf } from './archiving';
import { peekNote } from './bundle';
import { eraseDoomed } from './eraser';
import type { Layout, Standing } from './layout';
import type { Scanned } from './measuring';
import { isCommonId, sessionBehind } from './other-history';
import { Parts } from './parts';
import { findPiles } from './piles';
import { planByProject } from './plan';
import { remainsOf } from './remains';
import { removeItems } from './removing';
import { isStrayFile } from './strays';
import { descendantsOf, tracesInHome } from './traces';
import { BundleTrash } from './trash';
import { placesInHome, usageOf } from './usage';

const placeOf = ({ id, description: { project, updatedAt, placedAt }, modifiedAt }: Scanned): Placed => ({
  id,
  project,
  placedAt,
  updatedAt: updatedAt ?? Math.floor(modifiedAt),
});

function sessionOf(session: Scanned, standing: Standing, name: string | undefined, sharedStamp: string): Session {
  const { isLive, isPinned = false, deletesAt = null, risk = null } = standing;
  const { bytes, unmeasured, fingerprint, lastingStamp, description } = session;
  const { parentId, needs, turns, holdsWork, updatedAt } = description;
  const problem = description.problem ?? unmeasured;
  // The agent's name and pin are saved with a copy, so a copy without them is behind.
  const contentStamp = createHash('sha1').update([lastingStamp, updatedAt, name, isPinned].join()).digest('base64url');
  return {
    ...placeOf(session),
    parentId,
    needs,
    turns,
    holdsWork,
    deletesAt,
    risk,
    problem,
    fingerprint,
    state: isLive ? 'live' : problem !== null ? 'unreadable' : holdsWork ? 'completed' : 'empty',
    bytes: unmeasured === null ? bytes : null,
    titleStamp: `${session.modifiedAt} ${contentStamp}`,
    pin: isPinned ? { by: 'owner', reason: null } : null,
    contentStamp: unmeasured === null ? contentStamp + sharedStamp : '',
  };
}

function relocatingOf({ scanner, layout }: Parts): Relocating {
  return {
    ...layout.relocating,
    places: async (moment, ids) =>
      (ids?.flatMap((id) => scanner.find(id) ?? []) ?? (await scanner.all(moment))).map(placeOf),
    async relocate(relocations, moment) {
      const sessions = relocations.flatMap(({ id, to }) => {
        const session = scanner.find(id);
        return session ? { ...session, to } : [];
      });
      const report = await layout.relocating.relocate(sessions, moment).finally(() => scanner.startAfresh());
      // An earlier version of the agent may agree to a move, and yet note it nowhere.
      const wanted = indexById(sessions);
      const unmoved = new Set(report.done.filter((id) => scanner.find(id)?.description.project !== wanted.get(id)?.to));
      const cause = new KeeperError(
        'agent-failed',
        t`${layout.owner} did not record the new folder. Update it, and try again.`,
      );
      for (const id of unmoved) noteSetback(report, id, cause);
      return { ...report, done: report.done.filter((id) => !unmoved.has(id)) };
    },
  };
}

/** An agent's home, which all of its projects share, and in which a session is a list of files. */
export function fileStore(ref: StoreRef, layout: Layout): Store {
  const [{ root }, { owner, retentionHint, projectRulesFile, erasing }] = [ref, layout];
  const [parts, sizes] = [new Parts(root, layout), new MeasurementCache()];
  const { scanner, mover, sharedFiles } = parts;
  const [trash, archiving] = [new BundleTrash(parts), archivingOf(parts)];
  const remains = remainsOf(parts, archiving);
  const distrustOf = (id: string) => scanner.asLastSeen(id)?.description.distrust ?? null;
  /** What `use` makes of the session as it was last seen, if the store has it. */
  function ifSeen<T>(id: string, use: (session: Scanned) => T): T | undefined {
    const session = scanner.asLastSeen(id);
    return session && use(session);
  }
  const pathOf: Store['pathOf'] = ({ id, kind }) => {
    if (kind !== 'session') return path.resolve(root, id);
    const files = scanner.filesOf(id);
    return path.join(root, files?.log ?? files?.others[0] ?? '');
  };

  return {
    ref,
    owner,
    retentionHint,
    projectRulesFile,
    erasing,
    trash,
    archiving,
    pathOf,
    isCommonId,
    spansProjects: true,
    relocating: relocatingOf(parts),
    transcripts: {
      remains,
      distrustOf,
      findProgram: layout.findProgram,
      open(id, job) {
        const left = remains.find(id);
        return archiving.readerOf(left ? remains.sourceOf(left, job) : archiving.sourceOf(id, job));
      },
      changedAt: (id) => scanner.asLastSeen(id)?.changedAt,
      resumeCommand: (id) => ifSeen(id, (session) => layout.resumeCommand(session)) ?? null,
    },

    parsePolicy: (input) => readFileLimits(input),
    describePolicy(policy) {
      const limits = describeLimits(readFileLimits(policy), '');
      return limits === '' ? t`keep everything, since no limit is set` : t`${limits} in each project`;
    },
    plan: ({ sessions }, { policy, now }) =>
      planByProject(sessions, readFileLimits(policy), now, (id) => distrustOf(id) === 'subagent'),
    readOnlyCause: () =>
      statOf(root)?.isSymbolicLink() ? t`This store is read-only because ${root} is a link.` : layout.readOnlyCause(),

    async scan(moment) {
      if (!statOf(root)) throw new KeeperError('unavailable', t`${root} is not there.`);
      const { sessions, standingOf, notes, passedOver, blocker } = await parts.survey(moment);
      const sharedStampOf = await sharedFiles.stampsOf(sessions, moment);
      const unfinished = mover.unfinished().map((bundle) => ({
        text: t`A session is half moved`,
        detail: t`Its files are safe in ${bundle}, and go back into the store as soon as they can.`,
      }));
      const usage = await usageOf(root, placesInHome(parts, sessions), sizes, moment.job);
      return {
        ...usage,
        unmeasured: sessions.find(({ unmeasured }) => unmeasured !== null)?.unmeasured ?? usage.unmeasured,
        sessions: sessions.map((each) => sessionOf(each, standingOf(each), parts.nameOf(each), sharedStampOf(each.id))),
        notes: [...notes, ...unfinished],
        passedOver,
        blocker,
      };
    },
    dropMeasurements() {
      scanner.startAfresh();
      sizes.clear();
    },

    leftovers(search) {
      const items = layout.leftovers(search).flatMap(({ name: id, reason, ...about }): Item | [] => {
        const stats = statOf(path.join(root, id));
        if (!stats?.isFile() || isStrayFile(id)) return [];
        return { id, kind: 'leftover', bytes: stats.size, reasons: [reason], fingerprint: stampOf(stats), ...about };
      });
      return Promise.resolve(items);
    },
    async piles(search) {
      const rows = await parts.pileRows(search.sessions.map(({ project }) => project));
      return findPiles(root, rows, layout.running(search), search);
    },

    filesOf: (item) => (item.kind === 'session' ? (scanner.asLastSeen(item.id)?.paths ?? []) : [pathOf(item)]),
    has({ id, kind }) {
      if (kind !== 'session') return statOf(pathOf({ id, kind })) !== undefined;
      return parts.aboutOther(id) ? scanner.otherHistory().has(id) : scanner.filesOf(id) !== undefined;
    },
    sessionIds: () => new Set(scanner.files({ fresh: true }).keys()),
    titleOf(id, batch) {
      if (batch !== undefined) return peekNote(trash.pathOf({ batch, kind: 'session', id }))?.title ?? id;
      if (parts.aboutOther(id)) return scanner.otherHistory().get(id)?.title ?? id;
      return ifSeen(id, (session) => parts.titleOf(session)) ?? id;
    },
    isFork: (id) => scanner.asLastSeen(id)?.description.isFork ?? false,
    placeOf: (id) => ifSeen(id, placeOf),

    tracesOf: (ids, search) => tracesInHome(parts, ids, search),
    async forksOf(ids, search) {
      if (ids.length === 0) return [];
      return descendantsOf(ids.map(sessionBehind), await layout.copies(await scanner.all(search), search.job));
    },

    remove: (...removal) => removeItems(parts, ...removal).finally(() => sizes.clear()),
    isInterrupted: () => mover.unfinished().length > 0,
    recover() {
      sizes.clear();
      mover.recover();
      eraseDoomed(root);
      scanner.relistNextTime();
      parts.forgetReturnsOfAbsent();
    },
  };
}
