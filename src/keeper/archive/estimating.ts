import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { throwIfCancelled } from '../../core/errors';
import { totalBytes, type Session } from '../../core/items';
import type { Job } from '../../core/job';
import { KIB } from '../../core/sizes';
import type { Archiving } from '../../stores/abilities';
import { sliceChunks } from '../../system/chunks';
import { statOf } from '../../system/files';

const SAMPLES = 8;
const SAMPLE_BYTES = 256 * KIB;

/** An archive's size as a share of its session's. All but the log and the resume file counts as not shrinking. */
async function ratioOf(archiving: Archiving, { id, bytes }: Session, job: Job): Promise<number> {
  try {
    const source = archiving.sourceOf(id, job);
    const sample = await buffer(
      sliceChunks(source.log(Math.max(0, Math.floor((source.logBytes - SAMPLE_BYTES) / 2))), 0, SAMPLE_BYTES),
    );
    const text = source.logBytes + (statOf(archiving.findResumeFile?.(id) ?? '')?.size ?? 0);
    const packed = (text * gzipSync(sample).length) / sample.length + (bytes ?? 0) - source.logBytes;
    return packed / (bytes ?? 0) || 1;
  } catch (error) {
    throwIfCancelled(error);
    return 1;
  }
}

/** How much the archive would grow by these sessions. It samples a few logs, chosen in proportion to their size. */
export async function archiveGrowthOf(archiving: Archiving, sessions: readonly Session[], job: Job): Promise<number> {
  const uncopied = sessions.filter(({ copy }) => copy !== 'current');
  const share = totalBytes(uncopied) / SAMPLES;
  let [passed, growth] = [0, 0];
  for (const session of uncopied) {
    const samples = Math.round((passed + (session.bytes ?? 0)) / share) - Math.round(passed / share);
    passed += session.bytes ?? 0;
    if (samples > 0) growth += samples * share * (await ratioOf(archiving, session, job));
  }
  return Math.round(growth);
}
