import { createHash } from 'node:crypto';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { groupBy } from '../../core/items';
import { MIB } from '../../core/sizes';
import { MAX_TEXT_BYTES } from '../../core/transcript/bounds';
import type { Entry } from '../../core/transcript/model';
import { parseJson } from '../../system/files';
import type { Connection } from '../../system/sqlite/connection';
import { bytesAsText, endsOf, flag, headOf, maybeNumber, maybeText } from '../../system/sqlite/values';
import { entriesOfMessage } from '../database/rows';
import { describeArguments } from '../tool-arguments';
import { entriesOfAgent, entriesOfUser } from './authorship';
import { timeOf, type Schema } from './schema';

/** Raise this when the same rows come to read differently, so that no cache keeps the earlier reading. */
export const READING = 2;

const PARTS_MARK = '\0json:';
/** Multi-part content can contain images, and must be read whole to be parsed. */
const MAX_PARTS_BYTES = 32 * MIB;

const partSchema = z
  .union([z.string(), z.object({ type: z.string().optional(), text: z.string().optional() })])
  .catch('');
const partsSchema = z.union([z.array(partSchema), partSchema.transform((part) => [part])]);

/** Selects the start of a message's content, for `contentAsText`. */
const contentHead = (maxBytes: number): string =>
  `CASE WHEN ${headOf('content', 1)} = x'00' THEN ${headOf('content', MAX_PARTS_BYTES)} ELSE ${endsOf('content', maxBytes)} END`;

const contentAsText = bytesAsText.transform((content) => {
  if (!content.startsWith(PARTS_MARK)) return content;
  const json = content.slice(PARTS_MARK.length);
  const parsed = parseJson(json);
  if (parsed === undefined) return json;
  return partsSchema
    .parse(parsed)
    .map((part) => (typeof part === 'string' ? part : (part.text ?? `[${part.type ?? '?'}]`)))
    .join('\n');
});

const listedSchema = z.object({
  id: z.number(),
  isOwn: maybeNumber,
  role: maybeText,
  seconds: maybeNumber,
  at: maybeNumber,
  bytes: maybeNumber,
});
type Listed = z.infer<typeof listedSchema>;

const messageSchema = z.object({
  role: maybeText,
  displayKind: maybeText,
  isSummary: flag,
  content: contentAsText,
  reasoning: bytesAsText,
  callId: maybeText,
  toolName: maybeText,
  toolCalls: bytesAsText,
});
const callSchema = z.object({ id: maybeText, name: z.string().optional(), arguments: z.unknown().optional() });
const callsSchema = z.array(
  z.union([
    z.object({ id: maybeText, function: callSchema }).transform((call) => ({ ...call.function, id: call.id })),
    callSchema,
  ]),
);

/** Compaction shortens the arguments and the output in a tool call's copy, so a call is known by its id. */
type Part = Entry & { callId?: string | null };

/**
 * One session's messages. Compaction copies the last of them, with their times, to after its summary: in the same
 * session, or in the one that continues it. What was copied is given only where it first stood.
 */
export class Messages {
  readonly listed: Listed[];
  /** Only rows of the same role and time can be copies, so only those are compared. */
  private readonly alike: Map<string | null, Listed[]>;
  /** For a group of such rows, the row in which each part first stood. */
  private readonly firstRows = new Map<Listed[], Map<string, number>>();

  constructor(
    connection: Connection,
    private readonly schema: Schema,
    sessionId: string,
    { onlyUsers = false } = {},
  ) {
    const rows = connection.all(
      listedSchema,
      `SELECT id, session_id = ?1 AS isOwn, role, timestamp AS seconds, ${timeOf('timestamp')} AS at, octet_length(content) AS bytes
       FROM messages WHERE session_id IN (?1, (SELECT ${schema.predecessor} FROM sessions WHERE id = ?1))
         ${onlyUsers ? "AND role = 'user'" : ''} AND ${schema.isShown} ORDER BY id`,
      sessionId,
    );
    this.listed = rows.filter(({ isOwn }) => isOwn);
    this.alike = groupBy(rows, (row) => (row.at === null ? null : groupOf(row)));
  }

  /** Without what an earlier row has said. Empty if the row has gone. */
  entriesOf(connection: Connection, row: Listed): Entry[] {
    const group = this.alike.get(groupOf(row));
    let parts = partsOf(connection, this.schema, row.id);
    if (group && group[0]?.id !== row.id) {
      const firstOf = this.firstRows.get(group) ?? this.compare(connection, group);
      parts = parts.filter((part) => (firstOf.get(identityOf(part)) ?? row.id) === row.id);
    }
    for (const part of parts) delete part.callId;
    return parts;
  }

  private compare(connection: Connection, group: Listed[]): Map<string, number> {
    const firstOf = new Map<string, number>();
    for (const { id } of group.toReversed())
      for (const part of partsOf(connection, this.schema, id)) firstOf.set(identityOf(part), id);
    this.firstRows.set(group, firstOf);
    return firstOf;
  }
}

const groupOf = ({ role, seconds }: Listed): string => [role, seconds].join();

const identityOf = ({ kind, label, text, output, callId }: Part): string =>
  createHash('sha1')
    .update(JSON.stringify(callId ? [kind, callId] : [kind, label, text.trim(), output]))
    .digest('base64');

/** All of a row, copied or not. */
export function partsOf(connection: Connection, schema: Schema, id: number): Part[] {
  const column = (name: string): string => schema.column('messages', name);
  const most = MAX_TEXT_BYTES + 8;
  const sql = `SELECT role, ${column('display_kind')} AS displayKind, ${column('_compressed_summary')} AS isSummary,
      ${contentHead(most)} AS content,
      ${headOf(`coalesce(${column('reasoning')}, ${column('reasoning_content')})`, most)} AS reasoning,
      ${column('tool_call_id')} AS callId, ${column('tool_name')} AS toolName, ${headOf(column('tool_calls'), 8 * MIB)} AS toolCalls
    FROM messages WHERE id = ?`;
  return connection.all(messageSchema, sql, id).flatMap((message): Part[] => {
    const { role, content, callId, toolName, toolCalls } = message;
    if (role === 'user') return entriesOfUser(content, message);
    if (role === 'tool') {
      const label = toolName ? t`Output of ${toolName}` : t`Tool output`;
      return [{ kind: 'tool', label, text: '', output: content, callId }];
    }
    if (role !== 'assistant') return entriesOfMessage(message);
    return [
      ...entriesOfMessage({ ...message, content: '' }),
      ...entriesOfAgent(content, message),
      ...callsIn(toolCalls),
    ];
  });
}

function callsIn(json: string): Part[] {
  if (json === '') return [];
  const calls = callsSchema.safeParse(parseJson(json)).data ?? [{ id: null, name: undefined, arguments: json }];
  return calls.map(({ id, name, arguments: given }) => {
    const text = describeArguments(typeof given === 'string' ? (parseJson(given) ?? given) : given);
    return { kind: 'tool', label: name, text, callId: id };
  });
}
