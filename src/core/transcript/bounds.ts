import { KIB } from '../sizes';
import { firstBytes } from '../text';
import type { Entry } from './model';

const MAX_OUTPUT_BYTES = 2000;
const MAX_COMMAND_BYTES = 8 * KIB;
export const MAX_TEXT_BYTES = 256 * KIB;
export const MAX_RAW_BYTES = 2048 * KIB;

/** Cuts a long entry, and notes where the full text is. */
export function bounded(entry: Entry, rawAt: number | undefined, lineWasCut = false): Entry {
  const text = firstBytes(entry.text, entry.kind === 'tool' ? MAX_COMMAND_BYTES : MAX_TEXT_BYTES);
  const output = entry.output && firstBytes(entry.output, MAX_OUTPUT_BYTES);
  const isCut = lineWasCut || text.length < entry.text.length || output?.length !== entry.output?.length;
  return isCut ? { ...entry, text, output, rawAt } : entry;
}
