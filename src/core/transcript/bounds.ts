import { MIB } from '../sizes';
import type { Entry } from './model';

// Readers give entries whole. These limits only keep a monstrous one from taking all memory.

/** Of a value in a database or a file beside a log, this much is read from each end. */
export const MAX_END_BYTES = 16 * MIB;
/** A passage that holds this much ends at the next place where it can. */
export const PASSAGE_CHARACTERS = 2 * MIB;
/** A line that is asked for by itself is read whole, up to about the longest text that Node can hold. */
export const MAX_RAW_BYTES = 480 * MIB;

export const sizeOf = ({ text, output = '' }: Entry): number => text.length + output.length;
