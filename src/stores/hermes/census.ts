import * as z from 'zod';
import { indexById, totalBytes } from '../../core/items';
import { oneLine } from '../../core/text';
import { DAY } from '../../core/times';
import { firstTitle, OPENING_PROMPTS, TITLE_LENGTH } from '../../core/titles';
import type { Entry } from '../../core/transcript/model';
import type { Connection } from '../../system/sqlite/connection';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import { bytesAsText, flag, headOf, maybeNumber, maybeText } from '../../system/sqlite/values';
import type { Moment } from '../abilities';
import type { Recall, Topic } from '../learning';
import { isInjected } from './authorship';
import { Messages, opensTurn, partsOf, READING } from './messages';
import { buildSchema, jsonField, timeOf, type Schema } from './schema';

/** Editing a message does not change its session's stamp, so each session is weighed again this often. */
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
  branchedFrom: maybeText,
  startedAt: maybeNumber,
  /** As Hermes compares it, even if it is no possible time. */
  rawStart: maybeNumber,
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
  fingerprint: z.string(),
  weighedAt: z.number(),
  bytes: z.number(),
  turns: z.number(),
  /** The first prompt that can serve as one. */
  title: z.string(),
});
const runsSchema = z.object({
  /** When Hermes' auto-prune last ran. */
  prunedAt: z.number(),
  /** When the user last began a conversation in Hermes' command line. */
  startedAt: z.number(),
});
/** `runs` is absent if Hermes' auto-prune has never run. */
const habitsSchema = z.object({ build: buildSchema, runs: runsSchema.optional() });
export type Habits = z.infer<typeof habitsSchema>;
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

export interface Census extends Habits {
  rows: Map<string, SessionRow>;
  /** The weight of all messages, including those without a session. */
  totalWeight: number;
  /** When the oldest of the weights was taken. */
  weighedAt: number;
  hasMessagesWithoutSession: boolean;
}

const HABITS = 'hermes';
/** Every census reads them. They are in the catalog only for a process that must not open the database. */
const habitsTopic: Topic<{ id: string; habits: Habits }, Habits & { fingerprint: string }> = {
  name: 'habits',
  schema: habitsSchema.extend({ fingerprint: z.string() }),
  fingerprintOf: ({ habits }) => JSON.stringify(habits),
  describe: ({ habits }) => ({ ...habits, fingerprint: JSON.stringify(habits) }),
};

export const recalledHabits = (recall: Recall): Habits | undefined => recall(habitsTopic, HABITS);

export const isOutdated = ({ weighedAt }: Pick<Census, 'weighedAt'>, now: number): boolean =>
  Math.abs(now - weighedAt) > WEIGHTS_VALID_MS;

export async function takeCensus(database: DatabaseFile, schema: Schema, { now, job, learn }: Moment): Promise<Census> {
  const { sessions, activity, held, queued, runs } = database.snapshot((connection) => readAll(connection, schema));
  const facts = new Map(sessions.map((row) => [row.id, [row.messageCount, row.predecessorId ?? row.branchedFrom]]));
  const written = activity.flatMap(({ id, count, lastId }, place) =>
    id === null ? [] : { id, place, fingerprint: [READING, count, lastId, facts.get(id)].join() },
  );
  const weighing: Topic<(typeof written)[number], Weight> = {
    name: 'weights',
    schema: weightSchema,
    fingerprintOf: ({ fingerprint }, earlier) => (isOutdated(earlier, now) ? '' : fingerprint),
    describe({ id, place, fingerprint }) {
      job.progress(place, written.length);
      return { fingerprint, weighedAt: now, ...database.read((connection) => weigh(connection, schema, id)) };
    },
  };
  const learnt = await learn(weighing, written);
  const habits = { build: schema.build, ...(runs && { runs }) };
  await learn(habitsTopic, [{ id: HABITS, habits }]);

  const weights = new Map(written.map(({ id }, place) => [id, learnt[place]]));
  const lastMessages = new Map(activity.map(({ id, lastAt }) => [id, lastAt]));
  const rows = sessions.flatMap(({ id, ...row }): SessionRow[] => {
    if (id === null) return [];
    const { bytes = 0, turns = 0, title: opening, fingerprint = 'none' } = weights.get(id) ?? {};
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
        stamp: `${fingerprint},${bytes}`,
        hasMessages: weights.has(id),
      },
    ];
  });
  const weighedAt = learnt.reduce((oldest, weight) => Math.min(oldest, weight.weighedAt), now);
  const hasMessagesWithoutSession = activity.some(({ id }) => id === null || !facts.has(id));
  return { rows: indexById(rows), totalWeight: totalBytes(learnt), weighedAt, hasMessagesWithoutSession, ...habits };
}

export function readTitle(connection: Connection, schema: Schema, id: string): string {
  const sql = `SELECT ${headOf(schema.column('sessions', 'title'), 10 * TITLE_LENGTH)} FROM sessions WHERE id = ?`;
  const [given] = connection.column(givenTitle, sql, id);
  return firstTitle(given) ?? firstTitle(readPrompts(connection, schema, id).title) ?? oneLine(id, TITLE_LENGTH);
}

function readAll(connection: Connection, schema: Schema) {
  const column = (name: string): string => schema.column('sessions', name);
  const sessions = connection.all(
    rowSchema,
    `SELECT id, source, ${headOf(column('title'), 10 * TITLE_LENGTH)} AS title, parent_session_id AS parentId,
       ${timeOf('started_at')} AS startedAt, CASE WHEN typeof(started_at) != 'text' THEN started_at * 1000 END AS rawStart,
       ended_at IS NOT NULL AS hasEnded, ${timeOf('ended_at')} AS endedAt,
       end_reason AS endReason, ${timeOf(column('last_activity_at'))} AS heartbeatAt, ${column('pinned')} AS pinned,
       ${column('message_count')} AS messageCount, ${schema.predecessor} AS predecessorId, ${schema.branchedFrom} AS branchedFrom,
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

function readRuns(connection: Connection): Habits['runs'] {
  const prunedAt =
    connection.columnsOf('state_meta').length > 0 &&
    connection.number(`SELECT ${timeOf('CAST(value AS REAL)')} FROM state_meta WHERE key = 'last_auto_prune'`);
  if (!prunedAt) return undefined;
  const latest = `SELECT max(${timeOf('started_at')}) FROM sessions WHERE source = 'cli' AND parent_session_id IS NULL`;
  return { prunedAt, startedAt: connection.number(latest) };
}

/** It reads every message of the session. */
function weigh(connection: Connection, schema: Schema, id: string): Pick<Weight, 'bytes' | 'turns' | 'title'> {
  const bytes = connection.number(`SELECT total(${schema.messageWeight}) FROM messages WHERE session_id = ?`, id);
  return { bytes, ...readPrompts(connection, schema, id) };
}

function readPrompts(connection: Connection, schema: Schema, id: string): Pick<Weight, 'turns' | 'title'> {
  const messages = new Messages(connection, schema, id);
  const isPrompt = ({ kind }: Entry): boolean => kind === 'prompt';
  let [turns, tried, opening] = [0, 0, ''];
  for (const row of messages.listed) {
    if (row.role !== 'user') continue;
    const entries = messages.entriesOf(connection, row);
    if (opensTurn(row, entries)) turns++;
    if (opening !== '' || tried === OPENING_PROMPTS) continue;
    // A prompt that was copied from the session before is no turn of this one, but says what it is about.
    const prompt = entries.find(isPrompt) ?? partsOf(connection, schema, row.id).find(isPrompt);
    if (prompt) [tried, opening] = [tried + 1, firstTitle(prompt.text) ?? ''];
  }
  return { turns, title: opening };
}
