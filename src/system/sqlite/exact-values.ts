import { isUtf8 } from 'node:buffer';
import { isUint8Array } from 'node:util/types';
import * as z from 'zod';

// The library ends a text at its first NUL, mends invalid UTF-8, and cannot tell 1 from 1.0. So a value crosses in
// a form that it leaves alone: an integer as its digits, and a text or a blob as bytes behind a letter for its type.

const [TEXT, BLOB] = [Buffer.from('t'), Buffer.from('b')];

/** Any value of SQLite's, as JSON. What JSON cannot say is an object that names the type, with bytes in base64. */
export const exactValue = z.union([
  z.null(),
  z.string(),
  z.number(),
  z.object({ integer: z.string().regex(/^-?\d+$/) }),
  z.object({ real: z.string() }),
  z.object({ text: z.string() }),
  z.object({ blob: z.string() }),
]);
export type ExactValue = z.infer<typeof exactValue>;

export const exactText = (bytes: Buffer): ExactValue =>
  isUtf8(bytes) ? bytes.toString() : { text: bytes.toString('base64') };

export const exactBlob = (bytes: Buffer): ExactValue => ({ blob: bytes.toString('base64') });

export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** SQL that selects a value for `selectedExactly`. */
export const selectExactly = (value: string): string =>
  `CASE typeof(${value}) WHEN 'integer' THEN CAST(${value} AS TEXT) WHEN 'text' THEN CAST('t' || ${value} AS BLOB)
    WHEN 'blob' THEN CAST('b' || ${value} AS BLOB) ELSE ${value} END`;

export const selectedExactly = z
  .custom<null | string | number | Uint8Array>(
    (value) => typeof value !== 'object' || value === null || isUint8Array(value),
  )
  .transform((value): ExactValue => {
    if (value === null) return null;
    if (typeof value === 'string') return Number.isSafeInteger(Number(value)) ? Number(value) : { integer: value };
    if (typeof value === 'number')
      return Number.isFinite(value) && !Number.isInteger(value)
        ? value
        : { real: Object.is(value, -0) ? '-0' : String(value) };
    return (value[0] === TEXT[0] ? exactText : exactBlob)(asBuffer(value).subarray(1));
  });

/** SQL for the value whose `parameterOf` is bound at this place, counted from 1. The library binds -0 as 0. */
export const insertExactly = (place: number): string =>
  `CASE typeof(?${place}) WHEN 'text' THEN iif(?${place} = '-0', -0.0, CAST(?${place} AS INTEGER)) WHEN 'blob' THEN
    CASE substr(?${place}, 1, 1) WHEN CAST('t' AS BLOB) THEN CAST(substr(?${place}, 2) AS TEXT) ELSE substr(?${place}, 2) END
    ELSE CAST(?${place} AS REAL) END`;

export function parameterOf(value: ExactValue): string | number | Buffer | null {
  if (value === null) return null;
  if (typeof value === 'number') return Number.isSafeInteger(value) ? String(value) : value;
  if (typeof value === 'string') return Buffer.concat([TEXT, Buffer.from(value)]);
  if ('integer' in value) return value.integer;
  if ('real' in value) return value.real === '-0' ? value.real : Number(value.real);
  const [type, bytes] = 'text' in value ? [TEXT, value.text] : [BLOB, value.blob];
  return Buffer.concat([type, Buffer.from(bytes, 'base64')]);
}
