import { brotliCompressSync, constants } from 'node:zlib';
import { throwIfCancelled } from '../../core/errors';
import { totalBytes, type Session } from '../../core/items';
import type { Job } from '../../core/job';
import { inWholeBlocks, KIB, MIB } from '../../core/sizes';
import type { Archiving } from '../../stores/abilities';
import { sliceChunks } from '../../system/chunks';
import { statOf } from '../../system/files';
import { sha256 } from './copy-file';
import { Cutter } from './cutting';
import { bodyOf } from './gathering';
import { QUALITY } from './writer';

const SAMPLES = 16;
/** A session is read this far for each sample that falls on it. */
const SAMPLE_BYTES = 8 * MIB;
/** How much of each part is compressed, to learn how well all of it would be. */
const TRIAL_BYTES = { text: 128 * KIB, picture: 16 * KIB };
/** About what a copy's own file takes for its label and its list of files. */
const LABEL_BYTES = 512;

/** Cuts the beginning of a session as a copy would, and gives the share that the archive would take. The `seen` parts cost nothing. */
async function ratioOf(
  archiving: Archiving,
  id: string,
  mostBytes: number,
  seen: Set<string>,
  job: Job,
): Promise<number> {
  let [read, packed] = [0, 0];
  const cutter = new Cutter((bytes, isPicture) => {
    const [hash, sort] = [sha256(bytes), isPicture ? 'picture' : 'text'] as const;
    read += bytes.length;
    if (!seen.has(hash)) {
      seen.add(hash);
      const trial = bytes.subarray(0, TRIAL_BYTES[sort]);
      const params = { [constants.BROTLI_PARAM_QUALITY]: QUALITY[sort] };
      packed += (bytes.length * brotliCompressSync(trial, { params }).length) / trial.length;
    }
    return Promise.resolve(hash);
  });
  try {
    for (const member of archiving.membersOf(id)) {
      if (member.type !== 'file' || archiving.isBookkeeping(member.name)) continue;
      await cutter.add(sliceChunks(bodyOf(member, job), 0, mostBytes - read));
      if (read >= mostBytes - MIB) break;
    }
    await cutter.endPart();
    return read > 0 ? packed / read : 1;
  } catch (error) {
    throwIfCancelled(error);
    return 1;
  }
}

/** By how much the archive would grow for each session that lacks a copy. It samples a few, chosen in proportion to their size. */
export async function archiveGrowthOf(
  archiving: Archiving,
  sessions: readonly Session[],
  job: Job,
): Promise<Map<string, number>> {
  const uncopied = sessions.filter(({ copy }) => copy !== 'current');
  const [share, seen, ratios] = [totalBytes(uncopied) / SAMPLES, new Set<string>(), new Map<string, number>()];
  let [passed, average] = [0, 0];
  for (const { id, bytes } of uncopied) {
    const samples = Math.round((passed + (bytes ?? 0)) / share) - Math.round(passed / share);
    passed += bytes ?? 0;
    if (samples > 0) ratios.set(id, await ratioOf(archiving, id, samples * SAMPLE_BYTES, seen, job));
    average += ((ratios.get(id) ?? 0) * (samples || 0)) / SAMPLES;
  }
  const growthOf = ({ id, bytes }: Session): number => {
    const resumeBytes = statOf(archiving.findResumeFile?.(id) ?? '')?.size ?? 0;
    return inWholeBlocks(LABEL_BYTES + ((bytes ?? 0) + resumeBytes) * (ratios.get(id) ?? average));
  };
  return new Map(uncopied.map((session) => [session.id, growthOf(session)]));
}
