import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import type { Candidate } from '../../core/backfill/candidates';
import { KeeperError, newerFormat } from '../../core/errors';
import { openFile, parseJson, statOf, withFile } from '../../system/files';
import { readLines } from '../../system/lines';
import { openToAppend, truncateFile, writeAtomically } from '../../system/writing';
import { FORMAT_VERSION, isNewerFormat } from './record-file';

export const candidateSchema = z.object({
  hash: z.string(),
  day: z.string().regex(/^\d{4,}-\d\d-\d\d$/),
  source: z.string(),
  place: z.number(),
  role: z.enum(['user', 'assistant']),
  text: z.string(),
});
const batchSchema = z.object({ lines: z.array(candidateSchema) });

const encode = (lines: readonly Candidate[]): string =>
  `${JSON.stringify({ version: FORMAT_VERSION, lines: lines.map(({ hash, day, source, place, role, text }) => ({ hash, day, source, place, role, text })) })}\n`;

export const damagedBackfill = (file: string): KeeperError =>
  new KeeperError('damaged-record', t`${file} is damaged. Roll back the backfill to start afresh.`);

/** Holds one line per stored batch. A batch counts once its line is complete, and other files are derived from it. */
export class Ledger {
  readonly batches: Candidate[][] = [];
  isDamaged = false;
  /** The length of the complete lines. Anything after them is from an interrupted write. */
  private bytes = 0;

  constructor(readonly file: string) {
    for (const { bytes, start, end } of statOf(file) ? readLines(file) : []) {
      if (end - start === bytes.length) break;
      const data = parseJson(bytes.toString());
      if (isNewerFormat(data)) throw newerFormat(file);
      const batch = batchSchema.safeParse(data).data;
      if (batch) this.batches.push(batch.lines);
      else this.isDamaged = true;
      this.bytes = end;
    }
  }

  /** Returns how many batches the file holds. */
  append(batch: readonly Candidate[]): number {
    if (batch.length === 0) return this.batches.length;
    return withFile(openToAppend(this.file), (fd, stats) => {
      if (stats.size < this.bytes) throw damagedBackfill(this.file);
      if (stats.size > this.bytes) truncateFile(this.file, this.bytes);
      const line = Buffer.from(encode(batch));
      fs.writeFileSync(fd, line);
      this.bytes += line.length;
      return this.batches.push([...batch]);
    });
  }

  /** Call this before writing other files from the batches, or removing their sessions. */
  sync(): void {
    if (this.bytes > 0) withFile(openFile(this.file, fs.constants.O_RDWR), (fd) => fs.fsyncSync(fd));
  }

  /** Emptied batches stay, because `published` counts batches by position. */
  drop(sources: ReadonlySet<string>): void {
    for (const [position, batch] of this.batches.entries())
      this.batches[position] = batch.filter(({ source }) => !sources.has(source));
    const text = this.batches.map(encode).join('');
    writeAtomically(this.file, text);
    this.bytes = Buffer.byteLength(text);
  }
}
