import { KIB, MIB } from '../sizes';
import type { Entry } from './model';

// Readers give entries whole. These limits only keep a monstrous one from taking all memory.

/** Of a value in a database or a file beside a log, this much is read from each end. */
export const MAX_END_BYTES = 16 * MIB;
/** A passage that holds this much ends at the next place where it can. */
export const PASSAGE_CHARACTERS = 2 * MIB;
export const MAX_RAW_BYTES = 2048 * KIB;

export const sizeOf = ({ text, output = '' }: Entry): number => text.length + output.length;
