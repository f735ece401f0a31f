import { createHash } from 'node:crypto';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { groupBy } from '../../core/items';
import { MIB } from '../../core/sizes';
import { MAX_END_BYTES } from '../../core/transcript/bounds';
import type { Entry } from '../../core/transcript/model';
import { parseJson } from '../../system/files';
import type { Connection } from '../../system/sqlite/connection';
import { bytesAsText, endsOf, flag, headOf, maybeNumber, maybeText } from '../../system/sqlite/values';
import { entriesOfMessage } from '../database/rows';
import { describeArguments } from '../tool-arguments';
import { answerIn, entriesOfAgent, entriesOfUser } from './authorship';
import { timeOf, type Schema } from './schema';

/** Raise this when the same rows come to read differently, so that no cache keeps the earlier reading. */
export const READING = 5;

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
  isOwn: flag,
  role: maybeText,
  seconds: maybeNumber,
  at: maybeNumber,
  bytes: maybeNumber,
  hasSummary: flag,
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

const originSchema = z.object({ startedAt: maybeNumber, predecessorId: maybeText, branchedFrom: maybeText });

/** Hermes gives the rows that it writes in one batch times that are a microsecond apart. */
const BATCH_STEP_SECONDS = 2e-6;
const SUMMARY_OPENINGS = ['[CONTEXT COMPACTION', '[CONTEXT SUMMARY', '[PRIOR CONTEXT']
  .map((opening) => `instr(${headOf('content', 200)}, CAST('${opening}' AS BLOB))`)
  .join(' OR ');
/** A branch's copies are written one by one, but with no pause as long as this. */
const BRANCH_PAUSE_SECONDS = 1;

/** Rows of one role that Hermes wrote in one go, and the earlier rows that they may be copies of. */
interface Batch {
  rows: Listed[];
  earlier(): Listed[];
  /** By row, the identities of its copied parts. Worked out at first use. */
  copied?: Map<number, Set<string>>;
}

/**
 * One session's messages. Compaction copies the first and the last of them to around its summary: in the same session,
 * or in the one that continues it. What it copied is given only where it first stood. What a branch took over from its
 * parent is given, and marked.
 */
export class Messages {
  readonly listed: Listed[];
  /** Some builds give a copy the time of its original, so rows of the same role and time are compared. */
  private readonly alike: Map<string | null, Listed[]>;
  /** For a group of such rows, the row in which each part first stood. */
  private readonly firstRows = new Map<Listed[], Map<string, number>>();
  /** Other builds give copies new times. These give the compaction, or the start of a branch, that wrote each such row. */
  private readonly compactions = new Map<number, Batch>();
  private readonly branching = new Map<number, Batch>();
  private readonly identities = new Map<number, string[]>();

  constructor(
    connection: Connection,
    private readonly schema: Schema,
    sessionId: string,
  ) {
    const [origin] = connection.all(
      originSchema,
      `SELECT started_at AS startedAt, ${schema.predecessor} AS predecessorId, ${schema.branchedFrom} AS branchedFrom
       FROM sessions WHERE id = ?`,
      sessionId,
    );
    const rows = connection.all(
      listedSchema,
      `SELECT id, session_id = ?1 AS isOwn, role, timestamp AS seconds, ${timeOf('timestamp')} AS at, octet_length(content) AS bytes,
         coalesce(${schema.message('_compressed_summary')}, 0) OR (role != 'tool' AND (${SUMMARY_OPENINGS})) AS hasSummary
       FROM messages WHERE session_id IN (?1, ?2) AND ${schema.isShown} ORDER BY id`,
      sessionId,
      origin?.predecessorId ?? origin?.branchedFrom ?? null,
    );
    this.listed = rows.filter(({ isOwn }) => isOwn);
    const conversation = origin?.branchedFrom == null ? rows : this.listed;
    this.alike = groupBy(conversation, (row) => (row.at === null ? null : groupOf(row)));
    for (const batch of compactionsIn(this.listed)) addBatch(this.compactions, batch, conversation);
    if (origin?.branchedFrom != null) addBatch(this.branching, openingOf(this.listed, origin.startedAt ?? 0), rows);
  }

  /** Without what an earlier row has said. Empty if the row has gone. */
  entriesOf(connection: Connection, row: Listed): Entry[] {
    const group = this.alike.get(groupOf(row));
    let parts = partsOf(connection, this.schema, row.id);
    if (group && group[0]?.id !== row.id) {
      const firstOf = this.firstRows.get(group) ?? this.compare(connection, group);
      parts = parts.filter((part) => (firstOf.get(identityOf(part)) ?? row.id) === row.id);
    }
    const repeated = this.copiedParts(connection, this.compactions, row);
    if (repeated) parts = parts.filter((part) => !repeated.has(identityOf(part)));
    const inherited = this.copiedParts(connection, this.branching, row);
    for (const part of parts) {
      const isSaid = part.kind === 'prompt' || part.kind === 'reply';
      if (isSaid && inherited?.has(identityOf(part)))
        Object.assign(part, { label: t`before the fork`, untrusted: true });
      delete part.callId;
    }
    return parts;
  }

  private identitiesOf(connection: Connection, id: number): string[] {
    const identities = this.identities.get(id) ?? partsOf(connection, this.schema, id).map(identityOf);
    this.identities.set(id, identities);
    return identities;
  }

  private compare(connection: Connection, group: Listed[]): Map<string, number> {
    const firstOf = new Map<string, number>();
    for (const { id } of group.toReversed())
      for (const part of this.identitiesOf(connection, id)) firstOf.set(part, id);
    this.firstRows.set(group, firstOf);
    return firstOf;
  }

  /** Copies keep the order of their originals, which tells them from a prompt that was typed again. */
  private copiedParts(connection: Connection, batches: Map<number, Batch>, row: Listed): Set<string> | undefined {
    const batch = batches.get(row.id);
    if (batch && !batch.copied) {
      const originals = batch.earlier().flatMap(({ id }) => this.identitiesOf(connection, id));
      let next = 0;
      const isCopy = (part: string): boolean => {
        const place = originals.indexOf(part, next);
        next = Math.max(next, place + 1);
        return place >= 0;
      };
      batch.copied = new Map(
        batch.rows.map(({ id }) => [id, new Set(this.identitiesOf(connection, id).filter(isCopy))]),
      );
    }
    return batch?.copied?.get(row.id);
  }
}

/** An answer to Hermes' question begins no turn, and nor does a prompt from before a branch. */
export const opensTurn = ({ role }: Listed, entries: readonly Entry[]): boolean =>
  role === 'user' && entries.some(({ kind, untrusted }) => kind === 'prompt' && !untrusted);

function addBatch(batches: Map<number, Batch>, written: Listed[], among: Listed[]): void {
  const firstId = written[0]?.id ?? 0;
  for (const [role, rows] of groupBy(written, (row) => row.role)) {
    const batch = { rows, earlier: () => among.filter((row) => row.role === role && row.id < firstId) };
    for (const row of rows) batches.set(row.id, batch);
  }
}

/**
 * The batches that hold a summary. Later builds write every ordinary turn as a batch too. A row in a batch that kept
 * its own time is left out of it, but takes up a step.
 */
function compactionsIn(rows: Listed[]): Listed[][] {
  const batches: Listed[][] = [];
  let [latest, steps] = [0, 0];
  for (const row of rows) {
    steps++;
    const gap = row.at === null ? 0 : (row.seconds ?? 0) - latest;
    if (gap <= 0) continue;
    if (gap > steps * BATCH_STEP_SECONDS) batches.push([]);
    batches.at(-1)?.push(row);
    [latest, steps] = [row.seconds ?? 0, 0];
  }
  const summaries = rows.filter(({ hasSummary }) => hasSummary);
  const holdsSummary = (batch: Listed[]): boolean =>
    summaries.some(({ id }) => id >= (batch[0]?.id ?? 0) && id <= (batch.at(-1)?.id ?? 0));
  return batches.filter((batch) => batch.length > 1 && holdsSummary(batch));
}

/** The rows that a session had from its start. */
function openingOf(rows: Listed[], startedAt: number): Listed[] {
  const timeAt = (place: number): number => Math.max(startedAt, rows[place]?.seconds ?? 0);
  const end = rows.findIndex((_, place) => timeAt(place) - timeAt(place - 1) > BRANCH_PAUSE_SECONDS);
  return end < 0 ? rows : rows.slice(0, end);
}

const groupOf = ({ role, seconds }: Listed): string => [role, seconds].join();

const identityOf = ({ kind, label, text, output, callId }: Part): string =>
  createHash('sha1')
    .update(JSON.stringify(callId ? [kind, callId] : [kind, label, text.trim(), output]))
    .digest('base64');

/** All of a row, copied or not. */
export function partsOf(connection: Connection, { message: column }: Schema, id: number): Part[] {
  const sql = `SELECT role, ${column('display_kind')} AS displayKind, ${column('_compressed_summary')} AS isSummary,
      ${contentHead(MAX_END_BYTES)} AS content,
      ${headOf(`coalesce(${column('reasoning')}, ${column('reasoning_content')})`, MAX_END_BYTES)} AS reasoning,
      ${column('tool_call_id')} AS callId, ${column('tool_name')} AS toolName, ${headOf(column('tool_calls'), 8 * MIB)} AS toolCalls
    FROM messages WHERE id = ?`;
  return connection.all(messageSchema, sql, id).flatMap((message): Part[] => {
    const { role, content, callId, toolName, toolCalls } = message;
    if (role === 'user') return entriesOfUser(content, message);
    if (role === 'tool') {
      const label = toolName ? t`Output of ${toolName}` : t`Tool output`;
      return [{ kind: 'tool', label, text: '', output: content, callId }, ...answerIn(toolName, content)];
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
