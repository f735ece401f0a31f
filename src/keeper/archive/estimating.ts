import * as fs from 'node:fs';
import { gzipSync } from 'node:zlib';
import { totalBytes, type Session } from '../../core/items';
import { KIB } from '../../core/sizes';
import type { Archiving } from '../../stores/abilities';
import { openFile, statOf } from '../../system/files';

const SAMPLES = 8;
const SAMPLE_BYTES = 256 * KIB;

/** An archive's size as a share of its session's. All but the log and the resume file counts as not shrinking. */
function ratioOf(archiving: Archiving, { id, bytes }: Session): number {
  try {
    const { fd, stats } = openFile(archiving.logPathOf(id));
    const sample = Buffer.alloc(Math.min(stats.size, SAMPLE_BYTES));
    try {
      fs.readSync(fd, sample, { position: Math.floor((stats.size - sample.length) / 2) });
    } finally {
      fs.closeSync(fd);
    }
    const text = stats.size + (statOf(archiving.findResumeFile(id) ?? '')?.size ?? 0);
    const packed = (text * gzipSync(sample).length) / sample.length + (bytes ?? 0) - stats.size;
    return packed / (bytes ?? 0) || 1;
  } catch {
    return 1;
  }
}

/** How much the archive would grow by these sessions. It samples a few logs, chosen in proportion to their size. */
export function archiveGrowthOf(archiving: Archiving, sessions: readonly Session[]): number {
  const uncopied = sessions.filter(({ copy }) => copy !== 'current');
  const share = totalBytes(uncopied) / SAMPLES;
  let [passed, growth] = [0, 0];
  for (const session of uncopied) {
    const samples = Math.round((passed + (session.bytes ?? 0)) / share) - Math.round(passed / share);
    passed += session.bytes ?? 0;
    if (samples > 0) growth += samples * share * ratioOf(archiving, session);
  }
  return Math.round(growth);
}
