import * as path from 'node:path';
import * as z from 'zod';
import { unlessItFails } from '../../core/errors';
import { KIB, MIB } from '../../core/sizes';
import { decodeText, parseJson, peekJson, readBytes } from '../../system/files';
import { CAP_MARKER, INDEX, TURNS } from './layout';
import { counter, type Manifest } from './manifest';

const MAX_INDEX_BYTES = 64 * MIB;

const entrySchema = z.object({
  turn_number: counter,
  start_offset: counter,
  end_offset: counter,
  event_count: counter,
  ts: z.string(),
});
const indexSchema = z.object({ entries: z.array(entrySchema) });
const capMarkerSchema = z.object({ previous_file_len: counter, new_file_len: counter, retained_turn_base: counter });

export type TurnEntry = z.infer<typeof entrySchema>;

type TurnIndex = ReturnType<typeof readTurnIndex>;

export function readTurnIndex(folder: string, logBytes: number) {
  const marker = capMarkerSchema.safeParse(peekJson(path.join(folder, INDEX, CAP_MARKER), 64 * KIB)).data;
  const applies = marker?.new_file_len === logBytes && marker.new_file_len < marker.previous_file_len;
  const bytes = unlessItFails(() => readBytes(path.join(folder, INDEX, TURNS), MAX_INDEX_BYTES)) ?? Buffer.alloc(0);
  const entries = indexSchema.safeParse(parseJson(decodeText(bytes))).data?.entries ?? null;
  return {
    entries,
    /** False where only our more lenient reading got `entries`. */
    ownerCanRead: entries !== null && (bytes[0] ?? 0) < 0x80,
    /** The first turn's number according to an interrupted cap rewrite, if that describes this log. */
    pendingBase: applies ? marker.retained_turn_base : null,
  };
}

function fits(entries: readonly TurnEntry[], logBytes: number): boolean {
  return entries.every(
    (entry, position) =>
      entry.event_count > 0 &&
      (entries[position - 1]?.end_offset ?? 0) <= entry.start_offset &&
      entry.start_offset <= entry.end_offset &&
      entry.end_offset <= logBytes,
  );
}

/** The number of the first turn still in the log, whose front VT Code cuts past 10,000 events. */
export function firstTurnNumber(manifest: Manifest | undefined, index: TurnIndex, logBytes: number): number {
  const { entries, pendingBase } = index;
  const afterCut = (): number | undefined => {
    const before = manifest?.persisted_file_len ?? 0;
    if (!manifest || !entries || before <= logBytes || !fits(entries, before)) return undefined;
    const firstKept = entries.find((entry) => entry.start_offset >= before - logBytes);
    return firstKept?.turn_number ?? (logBytes === 0 ? manifest.turn_count + 1 : undefined);
  };
  const indexed = entries && fits(entries, logBytes) ? entries[0]?.turn_number : undefined;
  return Math.max(1, pendingBase ?? afterCut() ?? manifest?.retained_turn_base ?? indexed ?? 1);
}
