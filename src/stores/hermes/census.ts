import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { indexById, totalBytes } from '../../core/items';
import type { Job } from '../../core/job';
import { oneLine } from '../../core/text';
import { DAY } from '../../core/times';
import { firstTitle, OPENING_PROMPTS, TITLE_LENGTH } from '../../core/titles';
import type { Entry } from '../../core/transcript/model';
import { LIST, type Connection } from '../../system/sqlite/connection';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import { bytesAsText, flag, headOf, maybeNumber, maybeText } from '../../system/sqlite/values';
import type { Memo } from '../store';
import { isInjected } from './authorship';
import { Messages, partsOf, READING } from './messages';
import { jsonField, timeOf, type Schema } from './schema';

const SESSIONS_AT_A_TIME = 50;
/** Editing a message does not change its session's stamp, so all sessions are weighed again this often. */
const WEIGHTS_VALID_MS = 7 * DAY;

/** Some builds made a title from the start of their own text. */
const givenTitle = bytesAsText.transform((title) => (isInjected(title) ? '' : title));
const rowSchema = z.object({
  id: maybeText,
  source: maybeText,
  title: givenTitle,
  parentId: maybeText,
  /** The session that this one continues after a compression. */
  predecessorId: maybeText,
  startedAt: maybeNumber,
  hasEnded: flag,
  endedAt: maybeNumber,
  endReason: maybeText,
  heartbeatAt: maybeNumber,
  pinned: flag,
  messageCount: maybeNumber,
  delegateFrom: maybeText,
});
const activitySchema = z.object({ id: maybeText, count: z.number(), lastId: maybeNumber, lastAt: maybeNumber });
const weightSchema = z.object({
  id: z.string(),
  bytes: z.number(),
  turns: z.number(),
  /** The first prompt that can serve as a title. */
  opening: z.string(),
  stamp: z.string(),
});
const runsSchema = z.object({
  /** When Hermes' auto-prune last ran. */
  prunedAt: z.number(),
  /** When the user last began a conversation in Hermes' command line. */
  startedAt: z.number(),
});
const memoSchema = z.object({ weighedAt: z.number(), weights: z.array(weightSchema), runs: runsSchema.optional() });
export type Runs = z.infer<typeof runsSchema>;
type Weight = z.infer<typeof weightSchema>;

export interface SessionRow extends Omit<z.infer<typeof rowSchema>, 'id'> {
  id: string;
  lastActiveAt: number | null;
  bytes: number;
  turns: number;
  stamp: string;
  hasMessages: boolean;
  /** Until when Hermes holds a lease or a lock on it. */
  heldUntil: number;
  hasQueuedWork: boolean;
}

export interface Census {
  rows: Map<string, SessionRow>;
  /** The weight of all messages, including those without a session. */
  totalWeight: number;
  weighedAt: number;
  /** Absent if Hermes' auto-prune has never run. */
  runs: Runs | undefined;
}

/** As the last scan in any process found them. It does not open the database. */
export const rememberedRuns = (memo: Memo): Runs | undefined => memo.read(memoSchema)?.runs;

export const isOutdated = ({ weighedAt }: Pick<Census, 'weighedAt'>, now: number): boolean =>
  Math.abs(now - weighedAt) > WEIGHTS_VALID_MS;

/** Weighing reads every message, so only sessions that changed since the memo are weighed. */
export async function takeCensus(
  database: DatabaseFile,
  schema: Schema,
  memo: Memo,
  now: number,
  job: Job,
): Promise<Census> {
  const { sessions, activity, held, queued, runs } = database.read((connection) =>
    connection.transaction(() => readAll(connection, schema), 'BEGIN'),
  );
  const facts = new Map(sessions.map(({ id, messageCount, predecessorId }) => [id, [messageCount, predecessorId]]));
  const stamps = new Map(
    activity.flatMap(({ id, count, lastId }) =>
      id === null ? [] : [[id, [READING, count, lastId, facts.get(id)].join()] as const],
    ),
  );
  const remembered = memo.read(memoSchema);
  const { weighedAt, weights: earlier } =
    remembered && !isOutdated(remembered, now) ? remembered : { weighedAt: now, weights: [] };
  const weights = indexById(earlier.filter(({ id, stamp }) => stamps.get(id) === stamp));
  const changed = [...stamps.keys()].filter((id) => !weights.has(id));
  for (let done = 0; done < changed.length; done += SESSIONS_AT_A_TIME) {
    job.progress(done, changed.length);
    await job.pause();
    const ids = changed.slice(done, done + SESSIONS_AT_A_TIME);
    for (const weight of database.read((connection) => weigh(connection, schema, ids)))
      weights.set(weight.id, { ...weight, stamp: stamps.get(weight.id) ?? '' });
  }
  if (changed.length > 0 || weights.size !== earlier.length || !isDeepStrictEqual(runs, remembered?.runs))
    memo.write(memoSchema, { weighedAt, weights: [...weights.values()], runs });

  const lastMessages = new Map(activity.map(({ id, lastAt }) => [id, lastAt]));
  const rows = sessions.flatMap(({ id, ...row }): SessionRow[] => {
    if (id === null) return [];
    const { bytes = 0, turns = 0, opening = '', stamp = 'none' } = weights.get(id) ?? {};
    const times = [row.heartbeatAt, lastMessages.get(id)].filter((time) => time != null);
    const title = firstTitle(row.title, opening) ?? oneLine(id, TITLE_LENGTH);
    const lastActiveAt = times.length > 0 ? Math.max(...times) : row.startedAt;
    const holds = { heldUntil: held.get(id) ?? 0, hasQueuedWork: queued.has(id) };
    return [
      {
        ...row,
        ...holds,
        id,
        title,
        lastActiveAt,
        bytes,
        turns,
        stamp: `${stamp},${bytes}`,
        hasMessages: weights.has(id),
      },
    ];
  });
  return { rows: indexById(rows), totalWeight: totalBytes(weights.values()), weighedAt, runs };
}

export function readTitle(connection: Connection, schema: Schema, id: string): string {
  const sql = `SELECT ${headOf(schema.column('sessions', 'title'), 10 * TITLE_LENGTH)} FROM sessions WHERE id = ?`;
  const [given] = connection.column(givenTitle, sql, id);
  return firstTitle(given) ?? firstTitle(readPrompts(connection, schema, id).opening) ?? oneLine(id, TITLE_LENGTH);
}

function readAll(connection: Connection, schema: Schema) {
  const column = (name: string): string => schema.column('sessions', name);
  const sessions = connection.all(
    rowSchema,
    `SELECT id, source, ${headOf(column('title'), 10 * TITLE_LENGTH)} AS title, parent_session_id AS parentId,
       ${timeOf('started_at')} AS startedAt, ended_at IS NOT NULL AS hasEnded, ${timeOf('ended_at')} AS endedAt,
       end_reason AS endReason, ${timeOf(column('last_activity_at'))} AS heartbeatAt, ${column('pinned')} AS pinned,
       ${column('message_count')} AS messageCount, ${schema.predecessor} AS predecessorId,
       ${jsonField(column('model_config'), '_delegate_from')} AS delegateFrom
     FROM sessions`,
  );
  const activity = connection.all(
    activitySchema,
    `SELECT session_id AS id, count(*) AS count, max(id) AS lastId, max(${timeOf('timestamp')}) AS lastAt FROM messages GROUP BY session_id`,
  );
  const pairs = (table: string, id: string, needed: string, value: string): [string | null, number][] => {
    const names = connection.columnNames(table);
    const pair = z.object({ id: maybeText, value: z.number().catch(0) });
    const rows =
      names.includes(id) && names.includes(needed)
        ? connection.all(pair, `SELECT ${id} AS id, max(${value}) AS value FROM ${table} GROUP BY 1`)
        : [];
    return rows.flatMap((row) => (row.value > 0 ? [[row.id, row.value]] : []));
  };
  const held = new Map([
    ...pairs('compression_locks', 'session_id', 'expires_at', timeOf('expires_at')),
    ...pairs('session_turn_leases', 'conversation_id', 'expires_at', timeOf('expires_at')),
  ]);
  const queued = new Map([
    ...pairs('session_admissions', 'target_session_id', 'status', "status != 'terminal'"),
    ...pairs('worker_executions', 'session_id', 'status', "status != 'terminal'"),
  ]);
  return { sessions, activity, held, queued, runs: readRuns(connection) };
}

function readRuns(connection: Connection): Runs | undefined {
  const prunedAt =
    connection.columnsOf('state_meta').length > 0 &&
    connection.number(`SELECT ${timeOf('CAST(value AS REAL)')} FROM state_meta WHERE key = 'last_auto_prune'`);
  if (!prunedAt) return undefined;
  const latest = `SELECT max(${timeOf('started_at')}) FROM sessions WHERE source = 'cli' AND parent_session_id IS NULL`;
  return { prunedAt, startedAt: connection.number(latest) };
}

function weigh(connection: Connection, schema: Schema, ids: readonly string[]): Omit<Weight, 'stamp'>[] {
  const sums = z.object({ id: z.string(), bytes: z.number() });
  const sql = `SELECT session_id AS id, total(${schema.messageWeight}) AS bytes FROM messages WHERE session_id IN ${LIST} GROUP BY session_id`;
  return connection
    .all(sums, sql, JSON.stringify(ids))
    .map((sum) => ({ ...sum, ...readPrompts(connection, schema, sum.id) }));
}

function readPrompts(connection: Connection, schema: Schema, id: string): Pick<Weight, 'turns' | 'opening'> {
  const messages = new Messages(connection, schema, id, { onlyUsers: true });
  const isPrompt = ({ kind }: Entry): boolean => kind === 'prompt';
  let [turns, tried, opening] = [0, 0, ''];
  for (const row of messages.listed) {
    const own = messages.entriesOf(connection, row).find(isPrompt);
    if (own) turns++;
    if (opening !== '' || tried === OPENING_PROMPTS) continue;
    // A prompt that was copied from the session before is no turn of this one, but says what it is about.
    const prompt = own ?? partsOf(connection, schema, row.id).find(isPrompt);
    if (prompt) [tried, opening] = [tried + 1, firstTitle(prompt.text) ?? ''];
  }
  return { turns, opening };
}
