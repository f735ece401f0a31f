import * as z from 'zod';
import { MIB } from '../../core/sizes';
import { parseJson } from '../../system/files';
import { bytesAsText, endsOf, headOf } from '../../system/sqlite/values';

const PARTS_MARK = '\0json:';
/** Multi-part content can contain images, and must be read whole to be parsed. */
const MAX_PARTS_BYTES = 32 * MIB;

const partSchema = z
  .union([z.string(), z.object({ type: z.string().optional(), text: z.string().optional() })])
  .catch('');
const partsSchema = z.union([z.array(partSchema), partSchema.transform((part) => [part])]);

/** Selects the start of a message's content, for `contentAsText`. */
export const contentHead = (maxBytes: number): string =>
  `CASE WHEN ${headOf('content', 1)} = x'00' THEN ${headOf('content', MAX_PARTS_BYTES)} ELSE ${endsOf('content', maxBytes)} END`;

export const contentAsText = bytesAsText.transform((content) => {
  if (!content.startsWith(PARTS_MARK)) return content;
  const json = content.slice(PARTS_MARK.length);
  const parsed = parseJson(json);
  if (parsed === undefined) return json;
  return partsSchema
    .parse(parsed)
    .map((part) => (typeof part === 'string' ? part : (part.text ?? `[${part.type ?? '?'}]`)))
    .join('\n');
});
