import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { errorSentence } from '../../core/errors';
import type { Job } from '../../core/job';
import { KIB, MIB } from '../../core/sizes';
import { MINUTE } from '../../core/times';
import { chunksOf, readChunks, readOpenFile, sliceChunks, type Chunks } from '../../system/chunks';
import { openFile, PRIVATE_FILE, unlessMissing } from '../../system/files';
import type { Member } from '../../stores/abilities';
import { beginsWith, type Side } from './comparing';
import { lengthOf, type StoredEntry } from './copy-file';
import { Cutter, type Span } from './cutting';
import type { Contents, Entry } from './label';
import type { Keep } from './writer';

/** A smaller file shares its parts with the others, and so a small session is one file and one flush. */
const OWN_PARTS_FROM_BYTES = 256 * KIB;
/** While a log of this size is being written, its start is taken from the last copy. */
const LARGE_LOG_BYTES = 16 * MIB;
/** Once it has been still for this long, it is read whole again, so that no edit is missed. */
export const STILL_MS = MINUTE;

export const bodyOf = (member: Member, job: Job): Chunks =>
  'path' in member ? readChunks(member.path, job) : 'stream' in member ? member.stream(job) : chunksOf(member.content);

/** Collects the entries of one new copy. */
export class Gathering {
  readonly entries = new Map<string, StoredEntry>();
  /** Why a file was left out. */
  lacks: string | undefined;
  isProvisional = false;
  private readonly small: Cutter;

  /** Large files that have the size and the time that they have in `last` are not read again. */
  constructor(
    private readonly keep: Keep,
    private readonly job: Job,
    private readonly last?: Side,
    private readonly wasProvisional = false,
  ) {
    this.small = new Cutter(keep);
  }

  get rest(): Buffer {
    return this.small.rest;
  }

  async add({ body, ...entry }: Entry & { body: Chunks }, start: Span[] = []): Promise<void> {
    const cutter = entry.size < OWN_PARTS_FROM_BYTES ? this.small : new Cutter(this.keep);
    const spans = entry.type === 'file' ? [...start, ...(await cutter.add(body))] : [];
    if (cutter !== this.small) await cutter.endPart();
    this.entries.set(entry.name, { ...entry, size: lengthOf(spans), spans });
  }

  addBytes(name: string, bytes: Buffer): Promise<void> {
    return this.addMade(name, bytes.length, chunksOf(bytes));
  }

  /** A file that lies on no disk. */
  private addMade(name: string, size: number, body: Chunks): Promise<void> {
    return this.add({ name, type: 'file', size, mode: PRIVATE_FILE, modifiedAt: Date.now(), body });
  }

  /** Takes over a file that only the last copy still has. */
  async carry(entry: StoredEntry, from: Contents): Promise<void> {
    if (entry.size >= OWN_PARTS_FROM_BYTES) this.entries.set(entry.name, entry);
    else await this.add({ ...entry, body: from.read(entry.name) });
  }

  /** A file that has gone since it was listed is passed over. One that cannot be read does not stop the rest. */
  async addMember(member: Member, name: string, isLog: boolean): Promise<void> {
    if ('content' in member) return this.addBytes(name, member.content);
    if ('stream' in member) return this.addMade(name, Infinity, member.stream(this.job));
    const { path: file, type } = member;
    let opened: { fd?: number; stats: fs.Stats } | undefined;
    try {
      if (type === 'other') throw new Error(t`A link or a special file cannot be copied: ${file}`);
      opened = unlessMissing(() => (type === 'file' ? openFile(file) : { stats: fs.lstatSync(file) }));
    } catch (error) {
      this.lacks ??= errorSentence(error);
    }
    if (!opened) return;
    const { fd, stats } = opened;
    const entry = {
      name,
      type,
      size: fd === undefined ? 0 : stats.size,
      mode: stats.mode & 0o777,
      modifiedAt: stats.mtimeMs,
    };
    if (fd === undefined) return this.add({ ...entry, body: chunksOf() });
    try {
      const known = this.last?.entries.get(name);
      if (
        known?.size === entry.size &&
        known.modifiedAt === entry.modifiedAt &&
        entry.size >= OWN_PARTS_FROM_BYTES &&
        !(isLog && this.wasProvisional)
      )
        return void this.entries.set(name, { ...entry, spans: known.spans });
      const start = isLog && Date.now() - entry.modifiedAt < STILL_MS ? await this.unchangedStartOf(fd, entry) : [];
      this.isProvisional ||= start.length > 0;
      // It is read only up to the size that it has now, since the agent may be writing.
      await this.add({ ...entry, body: readOpenFile(fd, this.job, lengthOf(start), entry.size) }, start);
    } finally {
      fs.closeSync(fd);
    }
  }

  /** The last copy's spans up to its last part, if the log still has that part and its first one in their places. */
  private async unchangedStartOf(fd: number, { name, size }: Entry): Promise<Span[]> {
    const { last, job } = this;
    const known = last?.entries.get(name);
    if (!last || !known || known.size < LARGE_LOG_BYTES || size <= known.size) return [];
    const lastPart = known.spans.at(-1)?.part.hash;
    const start = known.spans.slice(
      0,
      known.spans.findIndex(({ part }) => part.hash === lastPart),
    );
    const isInPlace = (from: number, to: number) =>
      beginsWith(readOpenFile(fd, job, from, to), sliceChunks(last.contents.read(name, from), 0, to - from));
    return (await isInPlace(0, known.spans[0]?.length ?? 0)) && (await isInPlace(lengthOf(start), known.size))
      ? start
      : [];
  }
}
