import * as z from 'zod';

// SQLite allows any type in any column. A value of the wrong type reads as unknown, and the row still loads.

export const maybeText = z.string().nullable().catch(null);
export const maybeNumber = z.number().nullable().catch(null);
export const flag = z.unknown().transform(Boolean);

/** Selects the start of a text as bytes, for `bytesAsText`: as a string it would end at its first NUL. */
export const headOf = (column: string, maxBytes: number): string => `substr(CAST(${column} AS BLOB), 1, ${maxBytes})`;

/** Like `headOf`, but a longer text gives its two ends, with a line between them that counts the bytes left out. */
export const endsOf = (column: string, maxBytes: number): string =>
  `CAST(CASE WHEN octet_length(${column}) <= ${2 * maxBytes} THEN ${column}
    ELSE ${headOf(column, maxBytes)} || char(10) || '[… ' || (octet_length(${column}) - ${2 * maxBytes}) || ' B …]' || char(10)
      || substr(CAST(${column} AS BLOB), -${maxBytes}) END AS BLOB)`;

export const bytesAsText = z
  .instanceof(Uint8Array)
  .transform((bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString())
  .catch('');

/** The bytes that these columns of a row hold. It does not read long values. */
export const weightOf = (columns: readonly string[]): string =>
  `(${columns.map((column) => `coalesce(octet_length(${column}), 0)`).join(' + ') || '0'})`;
