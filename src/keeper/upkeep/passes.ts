import { createHash } from 'node:crypto';
import * as z from 'zod';
import { throwIfCancelled } from '../../core/errors';
import { emptyReport, mergeReports, type Report } from '../../core/job';
import { HOUR } from '../../core/times';
import { isWhole } from '../../core/wording/stop-managing';
import { statOf } from '../../system/files';
import { archiveStampOf } from '../archive/copies';
import { Inventory } from '../archive/inventory';
import { archiveFolder } from '../archive/label';
import { keepsEverything } from '../archive/wanted';
import { refreshCopies } from '../keeping/refreshing';
import { changeStampOfStore } from '../library/opening';
import { singleRow } from '../records/catalog';
import type { Context } from '../records/context';
import { noVerification, verify, type Verification } from './verifying';

/** Even a store in which nothing changes gets a whole pass this often, since its copies fall due for verifying. */
const QUIET_MS = 6 * HOUR;

const lastGoodPass = singleRow('last good pass', z.object({ at: z.number(), stamp: z.string() }));

export interface KeepingPass {
  copied: Report;
  verified: Verification;
}

const noPass = (): KeepingPass => ({ copied: emptyReport(), verified: noVerification() });

/** Restores missing pin files, brings the copies up to date, and verifies some of them. */
export async function keepUp(context: Context): Promise<KeepingPass> {
  const copied = await refreshCopies(context, { namesUnreadable: true });
  return { copied, verified: await verify(context, { share: true }) };
}

/** For a pass over every store: leaves one out if nothing has changed since a pass that went well. */
export async function keepUpUnlessQuiet(context: Context): Promise<KeepingPass> {
  const { store, records } = context;
  const [archive, everything, pins] = [archiveFolder(records), keepsEverything(context), [...records.pins().keys()]];
  if (!store.archiving) return noPass();
  if (everything || pins.length > 0 || statOf(archive)) return passUnlessQuiet(context, [everything, ...pins].join());
  // Where pinning is handed over, only a scan shows the pins. With nothing kept so far, a failed scan fails no run.
  if (!store.handover) return noPass();
  return passUnlessQuiet(context, '').catch((error: unknown) => {
    throwIfCancelled(error);
    return noPass();
  });
}

/** `wishes` differs once other sessions are to be kept. */
async function passUnlessQuiet(context: Context, wishes: string): Promise<KeepingPass> {
  const { store, records, now } = context;
  // The store's part is taken before the pass, so that a write during the pass is not missed.
  const before = [wishes, await changeStampOfStore(context)].join();
  const stampNow = (): string => createHash('sha1').update(before).update(archiveStampOf(records)).digest('hex');
  const last = lastGoodPass.read(records.catalog);
  if (last && Math.abs(now - last.at) < QUIET_MS && last.stamp === stampNow()) return noPass();

  const pass = await keepUp(context);
  // A log that was being written must be read again once it is still.
  const isSettled = [...Inventory.of(records).copies.values()].every(
    ({ label }) => !label.isProvisional || !store.has({ id: label.id, kind: 'session' }),
  );
  const isGood = isSettled && isWhole(mergeReports(pass.copied, pass.verified));
  lastGoodPass.write(records.catalog, { at: now, stamp: isGood ? stampNow() : '' });
  return pass;
}
