import { t } from '@vscode/l10n';
import { totalBytes } from '../../core/items';
import { planByLimits } from '../../core/plan';
import { describeLimits } from '../../core/wording/words';
import { childPath, entriesOf, isRealFolder, statOf } from '../../system/files';
import { MeasurementCache } from '../../system/measure';
import { eraseDoomed } from '../files/eraser';
import { SharedFiles } from '../files/shared-files';
import { usageOf } from '../files/usage';
import type { Store, StoreRef } from '../store';
import { archivingOf } from './archiving';
import { checkpointStamp } from './beside';
import { whileGuarded } from './guard';
import { instructionSpace, RULES_FILE } from './instructions';
import { LOG, possibleParents, sessionPath, SESSIONS } from './layout';
import { findLeftovers } from './leftovers';
import { liftMarker, placeMarker } from './markers';
import { judgeAsOwner, parsePolicy } from './owner-retention';
import { relocatingOf } from './relocating';
import { itemPath, removeItems } from './remove-folders';
import { repairsOf } from './repairs';
import { isFork } from './resume-archive';
import { resumeCommand, resumeFilesOf } from './resuming';
import { exposedIn, listFolders, sessionsOf } from './scanner';
import { sharingOf } from './sharing';
import { speakersIn } from './speakers';
import { titleOf } from './titles';
import { findForks, findTraces } from './traces';
import { readerOf, sourceOf } from './transcripts';
import { VtcodeTrash } from './trash';
import { placesInProject } from './usage';

/** A workspace's `.vtcode` folder, as VT Code 0.147 and later write it. */
export function open(ref: StoreRef): Store {
  const { root } = ref;
  const [trash, sizes, speakers] = [new VtcodeTrash(root), new MeasurementCache(), speakersIn(root)];
  const sharedFiles = new SharedFiles(root, sharingOf(root), (id) =>
    isRealFolder(root, [SESSIONS, id]) ? [`${SESSIONS}/${id}/${LOG}`] : [],
  );
  return {
    ref,
    trash,
    owner: 'VT Code',
    rulesFile: RULES_FILE,
    locksSessions: true,
    archiving: archivingOf(root, sharedFiles, speakers),
    resumeFiles: resumeFilesOf(root),
    relocating: relocatingOf(root),
    repairs: repairsOf(root),
    instructionSpace: () => instructionSpace(root),
    transcripts: {
      open: (id, job) => readerOf(sourceOf(root, id, job), speakers),
      stampBeside: (id) => checkpointStamp(root, id),
      changedAt: (id) => statOf(childPath(sessionPath(root, id), LOG))?.ctimeMs,
      distrustOf: (id) => (possibleParents(id).length > 0 ? 'subagent' : null),
      resumeCommand,
    },
    pinMarkers: {
      place: (id, pin) => whileGuarded(root, id, (folder) => placeMarker(folder, pin)),
      lift: (id, evenOwners) => whileGuarded(root, id, (folder) => liftMarker(folder, evenOwners)),
      async atRiskWithout(ids, moment) {
        const { folders, locked } = await listFolders(root, moment);
        const unmarked = folders.map((folder) => (ids.has(folder.id) ? { ...folder, marker: null } : folder));
        return new Set(judgeAsOwner(exposedIn({ folders: unmarked, locked }), moment.now).doomed.keys());
      },
    },

    parsePolicy,
    describePolicy: (policy) => describeLimits(parsePolicy(policy), t`keep every session that is not empty`),
    plan: ({ sessions }, { policy, now }) => planByLimits(sessions, parsePolicy(policy), now),
    readOnlyCause() {
      const link = [root, childPath(root, SESSIONS)].find((folder) => statOf(folder)?.isSymbolicLink());
      return link === undefined ? null : t`This store is read-only because ${link} is a link.`;
    },

    async scan(moment) {
      const { folders, locked, strayBytes } = await listFolders(root, moment);
      const usage = await usageOf(root, placesInProject(root, totalBytes(folders) + strayBytes), sizes, moment.job);
      return {
        ...usage,
        unmeasured: folders.find(({ bytes }) => bytes === null)?.problem ?? usage.unmeasured,
        sessions: sessionsOf(root, { folders, locked }, moment, await sharedFiles.stampsOf(folders, moment)),
        passedOver: sharedFiles.passedOver(),
      };
    },
    dropMeasurements: () => sizes.clear(),
    leftovers: (search) => findLeftovers(root, search),

    has: (item) => statOf(itemPath(root, item)) !== undefined,
    pathOf: (item) => itemPath(root, item),
    filesOf: (item) => [itemPath(root, item)],
    sessionIds: () => new Set(entriesOf(childPath(root, SESSIONS)).map(({ name }) => name)),
    // VT Code's migration names folders after the files that they came from.
    isCommonId: (id) => id.startsWith('traj-') || id.endsWith('.memory'),
    titleOf: (id, batch) =>
      titleOf(root, batch === undefined ? sessionPath(root, id) : trash.pathOf({ batch, kind: 'session', id }), id),
    isFork,
    tracesOf: (ids, search) => findTraces(root, ids, search),
    forksOf: (ids, search) => findForks(root, ids, search),

    // A scan during the removal may have measured the trash half full.
    remove: (...removal) => removeItems(root, ...removal).finally(() => sizes.clear()),
    recover() {
      sizes.clear();
      eraseDoomed(root);
    },
  };
}
