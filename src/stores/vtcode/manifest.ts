import { isUtf8 } from 'node:buffer';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, errorSentence } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { isoTime, parseTime } from '../../core/times';
import { compiled } from '../../system/compiled';
import { childPath, decodeText, parseJson, readBytes } from '../../system/files';
import { isTooDeep, nestedTooDeeply } from '../../system/nesting';
import { MANIFEST } from './layout';

const MAX_MANIFEST_BYTES = MIB;
export const counter = z.int().min(0);

/** What VT Code's retention goes by. It ignores a session that lacks any of the required fields. */
export const summarySchema = z.object({ turn_count: counter, status: z.string(), updated_at: z.string() });
const requiredSchema = summarySchema.extend({ session_id: z.string(), event_count: counter });

const manifestSchema = compiled(
  z.looseObject({
    ...requiredSchema.shape,
    schema_version: z.literal(1),
    status: z.enum(['active', 'completed']),
    created_at: z.string(),
    in_turn: z.boolean().nullish(),
    persisted_file_len: counter.nullish(),
    retained_turn_base: counter.nullish(),
  }),
);

const dialectSchema = z.object({ schema_version: z.unknown().optional(), status: z.unknown().optional() });

export type Manifest = z.infer<typeof manifestSchema>;
export type Summary = z.infer<typeof summarySchema>;

export type ManifestReading = {
  /** What VT Code's stricter parser gets from the file, which decides what it deletes. */
  summary: Summary | null;
} & (
  | { kind: 'ok'; manifest: Manifest; updatedAt: number }
  | { kind: 'missing'; manifest?: never }
  /** Reindex may replace a damaged manifest, but never a foreign one: it may be a newer VT Code's. */
  | { kind: 'damaged' | 'foreign'; manifest?: never; problem: string }
);

export function readManifest(folder: string): ManifestReading {
  let bytes: Buffer;
  try {
    bytes = readBytes(childPath(folder, MANIFEST), MAX_MANIFEST_BYTES);
  } catch (error) {
    const code = errorCode(error);
    if (code === 'ENOENT') return { kind: 'missing', summary: null };
    return { kind: code === 'oversized' ? 'damaged' : 'foreign', problem: errorSentence(error), summary: null };
  }

  const text = decodeText(bytes);
  // VT Code itself reads only UTF-8 with no byte order mark.
  const ownerCanRead = isUtf8(bytes) && bytes[0] !== 0xef;
  const data = parseJson(text);
  if (data === undefined && isTooDeep(text))
    return { kind: 'damaged', problem: nestedTooDeeply(MANIFEST).message, summary: null };
  const parsed = manifestSchema.safeParse(data);
  const fields = ownerCanRead && (parsed.data ?? requiredSchema.safeParse(data).data);
  const summary = fields
    ? { turn_count: fields.turn_count, status: fields.status, updated_at: fields.updated_at }
    : null;
  if (!parsed.success) return { ...diagnose(data, text.length, parsed.error), summary };

  const updatedAt = parseTime(parsed.data.updated_at);
  if (updatedAt !== null) return { kind: 'ok', manifest: parsed.data, updatedAt, summary };
  const problem = t`${MANIFEST} has an updated_at that is not a clear date: ${quote(parsed.data.updated_at)}.`;
  return { kind: 'damaged', problem, summary };
}

const quote = (value: unknown): string => oneLine(JSON.stringify(value), 40);

function diagnose(data: unknown, size: number, error: z.ZodError): { kind: 'damaged' | 'foreign'; problem: string } {
  if (size === 0) return { kind: 'damaged', problem: t`${MANIFEST} is empty.` };
  const dialect = dialectSchema.safeParse(data).data;
  if (!dialect) return { kind: 'damaged', problem: t`${MANIFEST} is incomplete or is not a JSON object.` };
  const { schema_version: version, status } = dialect;
  if (version !== undefined && version !== 1)
    return { kind: 'foreign', problem: t`${MANIFEST} has an unknown schema_version: ${quote(version)}.` };
  if (typeof status === 'string' && status !== 'active' && status !== 'completed')
    return { kind: 'foreign', problem: t`${MANIFEST} has an unknown status: ${quote(status)}.` };
  const fields = error.issues.map(({ path }) => path.join('.')).join(', ');
  return { kind: 'damaged', problem: t`${MANIFEST} has missing or invalid fields: ${fields}.` };
}

/** Whether the log has moved on since the manifest was saved. Manifests of 0.147 cannot tell. */
export const lagsBehind = (manifest: Manifest, logBytes: number): boolean =>
  (manifest.persisted_file_len ?? logBytes) !== logBytes;

/** VT Code orders these as strings, so they must be spelled as it spells them. */
export const ownerTime = (time: number): string => isoTime(time).replace('Z', '+00:00');

export const isOwnerTime = (text: string): boolean => /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?\+00:00$/.test(text);
