import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { isNetworkTool, type Utterance } from '../../core/backfill/utterances';
import { KeeperError } from '../../core/errors';
import type { Job } from '../../core/job';
import { parseTime } from '../../core/times';
import { readChunks } from '../../system/chunks';
import { decodeText, parseJson } from '../../system/files';
import { lineRuns } from '../../system/lines';

// A transcript that OpenClaw wrote. It is no store of ours, only a source for backfill.

const time = z
  .union([
    z.string().transform(parseTime),
    z
      .number()
      .positive()
      .transform((count) => (count < 1e11 ? count * 1000 : count)),
  ])
  .pipe(z.number().max(8e15))
  .optional()
  .catch(undefined);
const block = z
  .object({ type: z.literal('text'), text: z.string() })
  .nullable()
  .catch(null);
const recordSchema = z.object({
  type: z.literal('message'),
  timestamp: time,
  message: z.object({
    role: z.enum(['user', 'assistant']),
    content: z
      .union([z.string(), z.array(block).transform((blocks) => blocks.flatMap((each) => each?.text ?? []).join('\n'))])
      .catch(''),
    timestamp: time,
    provenance: z.object({ kind: z.unknown().optional() }).optional().catch(undefined),
    __openclaw: z
      .object({ senderIsOwner: z.unknown().optional(), turnTainted: z.unknown().optional() })
      .optional()
      .catch(undefined),
  }),
});

const objectSchema = z.object({});
const toolResultSchema = z.object({ message: z.object({ role: z.literal('toolResult'), toolName: z.string() }) });

const INJECTED = /<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>[^]*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|$)/g;
const CHANNEL_METADATA =
  /^[^\n]{0,200}⟦openclaw:ctx⟧[ \t]*\r?\n(?:```[^]*?(?:```|$(?![^]))|(?:[^\r\n]+(?:\r?\n|$))*)/gm;
const STAMP = /^\s*\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,80}\]/;
const MACHINERY = {
  user: /^(?:NO_REPLY$|\[cron:|System(?: \(untrusted\))?: \[|Read HEARTBEAT\.md)/,
  assistant: /^(?:NO_REPLY|HEARTBEAT_OK)$/,
};

export interface FileReading {
  hasDistrusted: boolean;
  badLines: number;
}

/** The user's messages and the replies, as the file marks them. The user decides whether to trust the file. */
export async function readOwnersWords(
  file: string,
  job: Job,
  take: (utterance: Utterance) => void,
): Promise<FileReading> {
  const reading = { hasDistrusted: false, badLines: 0 };
  if (file.endsWith('.zst')) throw new KeeperError('unsupported', t`It is compressed. Unpack it with "zstd -d" first.`);
  if (/\.(checkpoint|bak|trajectory)\./.test(path.basename(file))) return reading;
  let isOwnersTurn = false;
  let place = 0;
  for await (const lines of lineRuns(readChunks(file, job), 0)) {
    for (const { bytes } of lines) {
      place++;
      const line = decodeText(bytes);
      const data = parseJson(line);
      if (!objectSchema.safeParse(data).success && line.trim() !== '') {
        reading.badLines++;
        // It may have been a stranger's message.
        isOwnersTurn = false;
      }
      const record = recordSchema.safeParse(data).data;
      if (!record) {
        // Not every file marks the replies that follow such a result.
        if (isNetworkTool(toolResultSchema.safeParse(data).data?.message.toolName ?? '')) isOwnersTurn = false;
        continue;
      }
      const { role, content, provenance, __openclaw: marks, timestamp = record.timestamp } = record.message;
      if (role === 'user') isOwnersTurn = marks?.senderIsOwner === true && provenance?.kind !== 'internal_system';
      const spoken = content.replace(INJECTED, ' ');
      const text = (role === 'user' ? spoken.replace(CHANNEL_METADATA, '').replace(STAMP, '') : spoken).trim();
      if (MACHINERY[role].test(text) || (role === 'user' && provenance?.kind === 'inter_session')) {
        // What answers a schedule or another session is no reply to the owner.
        if (role === 'user') isOwnersTurn = false;
        continue;
      }
      if (isOwnersTurn && marks?.turnTainted !== true) take({ role, text, at: timestamp ?? null, place });
      else reading.hasDistrusted = true;
    }
  }
  return reading;
}
