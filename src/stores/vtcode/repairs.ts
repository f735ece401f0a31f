import type { Stats } from 'node:fs';
import { t } from '@vscode/l10n';
import { Refusal } from '../../core/errors';
import { indexById, type Session } from '../../core/items';
import { changeEach } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { childPath, statOf } from '../../system/files';
import type { Moment, Repaired, Repairs, ShieldedReport } from '../abilities';
import type { Folder } from './folder';
import { isWrittenWithoutLock, whileIdle } from './guard';
import { AUDIT_PACK, isSessionName, LOG } from './layout';
import { lagsBehind, readManifest, type Manifest, type ManifestReading } from './manifest';
import { hasMarker, placeMarker } from './markers';
import { ExposureWatch, judgeAsOwner } from './owner-retention';
import { rebuild, respell, saveManifest, saveRebuilt } from './rebuild';
import { exposedIn, listFolders, readAgain } from './scanner';

interface Subject {
  path: string;
  folder: Folder;
  log: Stats;
  reading: ManifestReading;
}

/** The manifest that a repair will leave, and how to write it. `null` if none is needed. */
type Repair = { manifest: Manifest; save: () => void } | null;

export class VtcodeRepairs implements Repairs {
  constructor(private readonly root: string) {}

  async reindex(ids: readonly string[], named: boolean, pinReason: string, moment: Moment): Promise<Repaired> {
    const outdated = new Set<string>();
    const report = await this.repairEach(ids, pinReason, moment, async ({ path, folder, log, reading }) => {
      const rebuilt = await rebuild(path, log, reading, moment.job);
      if (rebuilt.healthy) return null;
      if (!named && statOf(childPath(path, AUDIT_PACK))) {
        throw new Refusal(
          'audited',
          t`A repair would break its audit pack. To repair it anyway, reindex this session alone.`,
        );
      }
      if (rebuilt.isOnlyOutdated) outdated.add(folder.id);
      return { manifest: rebuilt.manifest, save: () => saveRebuilt(path, rebuilt) };
    });
    const { done } = report;
    return { ...report, done: done.filter((id) => !outdated.has(id)), updated: done.filter((id) => outdated.has(id)) };
  }

  complete(sessions: readonly Session[], pinReason: string, moment: Moment): Promise<ShieldedReport> {
    const seen = indexById(sessions);
    return this.repairEach([...seen.keys()], pinReason, moment, async ({ path, folder, log, reading }) => {
      if (folder.fingerprint !== seen.get(folder.id)?.fingerprint) throw refusal('changed');
      if (reading.kind === 'ok' && !lagsBehind(reading.manifest, log.size)) {
        const updated_at = respell(reading.manifest.updated_at) ?? reading.manifest.updated_at;
        const manifest: Manifest = { ...reading.manifest, status: 'completed', updated_at };
        return { manifest, save: () => saveManifest(path, manifest) };
      }
      const rebuilt = await rebuild(path, log, reading, moment.job);
      rebuilt.manifest.status = 'completed';
      return { manifest: rebuilt.manifest, save: () => saveRebuilt(path, rebuilt) };
    });
  }

  private async repairEach(
    ids: readonly string[],
    pinReason: string,
    { job, now, learn }: Moment,
    prepare: (subject: Subject) => Promise<Repair>,
  ): Promise<ShieldedReport> {
    const listing = await listFolders(this.root, { learn });
    const exposure = new ExposureWatch(judgeAsOwner(exposedIn(listing), now), now);
    const listed = indexById(listing.folders);
    // Newest first, so that the sessions that get a pin are the ones that VT Code would delete.
    const sessions = ids
      .map((id) => ({ id, updatedAt: listed.get(id)?.updatedAt ?? 0 }))
      .sort((a, b) => b.updatedAt - a.updatedAt);

    const pinned: string[] = [];
    const report = await changeEach(sessions, job, ({ id }) =>
      whileIdle(this.root, id, async (path) => {
        const folder = await readAgain(this.root, id, listed.get(id), job);
        if (!folder) throw refusal('missing');
        const subject = subjectOf(path, folder);
        const repair = subject && (await prepare(subject));
        if (!repair) return false;
        if (!hasMarker(path) && exposure.wouldExpose({ ...repair.manifest, id }) && folder.holdsWork) {
          placeMarker(path, { by: 'user', reason: pinReason });
          pinned.push(id);
        }
        repair.save();
        return true;
      }),
    );
    return { ...report, pinned };
  }
}

/** `null` for a migrated session, which has no log to rebuild from and needs none. */
function subjectOf(path: string, folder: Folder): Subject | null {
  if (isWrittenWithoutLock(folder, Date.now())) throw refusal('live');
  const log = statOf(childPath(path, LOG));
  if (!log && folder.readable) return null;
  const reading = readManifest(path);
  if (log?.isFile() && reading.kind !== 'foreign' && isSessionName(folder.id)) return { path, folder, log, reading };
  throw new Refusal('unreadable', folder.problem ?? refusal('unreadable').message);
}
