import { t } from '@vscode/l10n';
import { Refusal } from '../../core/errors';
import { indexById } from '../../core/items';
import { changeEach } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { childPath, statOf } from '../../system/files';
import type { Moment, Repairs, ShieldedReport } from '../abilities';
import type { Folder } from './folder';
import { isWrittenWithoutLock, whileIdle } from './guard';
import { AUDIT_PACK, isSessionName, LOG } from './layout';
import { lagsBehind, readManifest } from './manifest';
import { hasMarker, placeMarker } from './markers';
import { exposureWatch } from './owner-retention';
import { rebuild, respell, saveRebuilt } from './rebuild';
import { exposedIn, listFolders, readAgain } from './scanner';

type Subject = NonNullable<ReturnType<typeof subjectOf>>;
/** The manifest that a repair will leave, and the turn index if that is written too. `null` if none is needed. */
type Repair = Parameters<typeof saveRebuilt>[1] | null;

export function repairsOf(root: string): Repairs {
  async function repairEach(
    ids: readonly string[],
    pinReason: string,
    { job, now, learn }: Moment,
    prepare: (subject: Subject) => Promise<Repair>,
  ): Promise<ShieldedReport> {
    const listing = await listFolders(root, { learn });
    const [wouldExpose, listed] = [exposureWatch(exposedIn(listing), now), indexById(listing.folders)];
    // Newest first, so that the sessions that get a pin are the ones that VT Code would delete.
    const sessions = ids
      .map((id) => ({ id, updatedAt: listed.get(id)?.updatedAt ?? 0 }))
      .sort((a, b) => b.updatedAt - a.updatedAt);

    const pinned: string[] = [];
    const report = await changeEach(sessions, job, ({ id }) =>
      whileIdle(root, id, async (path) => {
        const folder = await readAgain(root, id, listed.get(id), job);
        if (!folder) throw refusal('missing');
        const subject = subjectOf(path, folder);
        const repair = subject && (await prepare(subject));
        if (!repair) return false;
        if (!hasMarker(path) && wouldExpose({ ...repair.manifest, id }) && folder.holdsWork) {
          placeMarker(path, { by: 'user', reason: pinReason });
          pinned.push(id);
        }
        saveRebuilt(path, repair);
        return true;
      }),
    );
    return { ...report, pinned };
  }

  return {
    async reindex(ids, named, pinReason, moment) {
      const outdated = new Set<string>();
      const { done, ...report } = await repairEach(ids, pinReason, moment, async ({ path, folder, log, reading }) => {
        const rebuilt = await rebuild(path, log, reading, moment.job);
        if (rebuilt.healthy) return null;
        if (!named && statOf(childPath(path, AUDIT_PACK)))
          throw new Refusal(
            'audited',
            t`A repair would break its audit pack. To repair it anyway, reindex this session alone.`,
          );
        if (rebuilt.isOnlyOutdated) outdated.add(folder.id);
        return rebuilt;
      });
      return {
        ...report,
        done: done.filter((id) => !outdated.has(id)),
        updated: done.filter((id) => outdated.has(id)),
      };
    },

    complete(sessions, pinReason, moment) {
      const seen = indexById(sessions);
      return repairEach([...seen.keys()], pinReason, moment, async ({ path, folder, log, reading }) => {
        if (folder.fingerprint !== seen.get(folder.id)?.fingerprint) throw refusal('changed');
        const { manifest } = reading;
        const repair =
          manifest && !lagsBehind(manifest, log.size)
            ? { manifest: { ...manifest, updated_at: respell(manifest.updated_at) ?? manifest.updated_at } }
            : await rebuild(path, log, reading, moment.job);
        return { ...repair, manifest: { ...repair.manifest, status: 'completed' } };
      });
    },
  };
}

/** `null` for a migrated session, which has no log to rebuild from and needs none. */
function subjectOf(path: string, folder: Folder) {
  if (isWrittenWithoutLock(folder, Date.now())) throw refusal('live');
  const log = statOf(childPath(path, LOG));
  if (!log && folder.readable) return null;
  const reading = readManifest(path);
  if (log?.isFile() && reading.kind !== 'foreign' && isSessionName(folder.id)) return { path, folder, log, reading };
  throw new Refusal('unreadable', folder.problem ?? refusal('unreadable').message);
}
