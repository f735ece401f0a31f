import * as z from 'zod';
import { indexById, totalBytes } from '../../core/items';
import { oneLine } from '../../core/text';
import { firstTitle, OPENING_PROMPTS, TITLE_LENGTH } from '../../core/titles';
import type { Entry } from '../../core/transcript/model';
import type { Connection } from '../../system/sqlite/connection';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import { bytesAsText, flag, headOf, maybeNumber, maybeText } from '../../system/sqlite/values';
import type { Moment } from '../abilities';
import { digestsOf } from '../database/digests';
import type { Recall, Topic } from '../learning';
import { isInjected } from './authorship';
import { Messages, opensTurn, partsOf, READING } from './messages';
import { buildSchema, timeOf, type Schema } from './schema';

/** Some builds made a title from the start of their own text. */
const givenTitle = bytesAsText.transform((title) => (isInjected(title) ? '' : title));
const rowSchema = z.object({
  id: z.string(),
  title: givenTitle,
  parentId: maybeText,
  isSubagent: flag,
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
  /** Until when Hermes holds a lease or a lock on it. */
  heldUntil: z.number(),
  hasQueuedWork: flag,
});
const activitySchema = z.object({ id: maybeText, count: z.number(), lastId: maybeNumber, lastAt: maybeNumber });
const weightSchema = z.object({
  fingerprint: z.string(),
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

export interface SessionRow extends z.infer<typeof rowSchema> {
  lastActiveAt: number | null;
  bytes: number;
  turns: number;
  stamp: string;
  hasMessages: boolean;
}

export interface Census extends Habits {
  rows: Map<string, SessionRow>;
  /** The weight of all messages, including those without a session. */
  totalWeight: number;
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

export async function takeCensus(database: DatabaseFile, schema: Schema, moment: Moment): Promise<Census> {
  const { job, learn } = moment;
  const { sessions, activity, runs } = database.snapshot((connection) => ({
    sessions: indexById(readSessions(connection, schema)),
    activity: connection.all(
      activitySchema,
      `SELECT session_id AS id, count(*) AS count, max(id) AS lastId, max(${timeOf('timestamp')}) AS lastAt FROM messages GROUP BY session_id`,
    ),
    runs: readRuns(connection),
  }));
  const written = indexById(activity.flatMap(({ id, ...rest }) => (id === null ? [] : { id, ...rest })));
  const outlines = new Map<string, string>();
  for (const { id, count, lastId } of written.values())
    outlines.set(id, [count, lastId, sessions.get(id)?.messageCount].join());
  const digests = await digestsOf(database, ['messages'], outlines, moment);
  const toWeigh = [...digests].map(([id, digest], place) => {
    const { predecessorId, branchedFrom } = sessions.get(id) ?? {};
    return { id, place, fingerprint: [READING, digest, predecessorId ?? branchedFrom].join() };
  });
  const weighing: Topic<(typeof toWeigh)[number], Weight> = {
    name: 'weights',
    schema: weightSchema,
    fingerprintOf: ({ fingerprint }) => fingerprint,
    describe({ id, place, fingerprint }) {
      job.progress(place, toWeigh.length);
      return { fingerprint, ...database.read((connection) => weigh(connection, schema, id)) };
    },
  };
  const learnt = await learn(weighing, toWeigh);
  const habits = { build: schema.build, ...(runs && { runs }) };
  await learn(habitsTopic, [{ id: HABITS, habits }]);

  const weights = new Map(toWeigh.map(({ id }, place) => [id, learnt[place]]));
  const rows = [...sessions.values()].map((row): SessionRow => {
    const { bytes = 0, turns = 0, title: opening, fingerprint: stamp = 'none' } = weights.get(row.id) ?? {};
    const times = [row.heartbeatAt, written.get(row.id)?.lastAt].filter((time) => time != null);
    const title = firstTitle(row.title, opening) ?? oneLine(row.id, TITLE_LENGTH);
    const lastActiveAt = times.length > 0 ? Math.max(...times) : row.startedAt;
    return { ...row, title, lastActiveAt, bytes, turns, stamp, hasMessages: written.has(row.id) };
  });
  const hasMessagesWithoutSession = activity.some(({ id }) => id === null || !sessions.has(id));
  return { rows: indexById(rows), totalWeight: totalBytes(learnt), hasMessagesWithoutSession, ...habits };
}

export function readTitle(connection: Connection, schema: Schema, id: string): string {
  const sql = `SELECT ${headOf(schema.session('title'), 10 * TITLE_LENGTH)} FROM sessions WHERE id = ?`;
  const [given] = connection.column(givenTitle, sql, id);
  return firstTitle(given) ?? firstTitle(weigh(connection, schema, id).title) ?? oneLine(id, TITLE_LENGTH);
}

function readSessions(connection: Connection, schema: Schema): z.infer<typeof rowSchema>[] {
  const column = schema.session;
  const heldIn = (table: string, id: string): string =>
    connection.hasColumns({ [table]: [id, 'expires_at'] })
      ? `coalesce((SELECT max(${timeOf('expires_at')}) FROM ${table} WHERE ${id} = sessions.id), 0)`
      : '0';
  const isQueuedIn = (table: string, id: string): string =>
    connection.hasColumns({ [table]: [id, 'status'] })
      ? `id IN (SELECT ${id} FROM ${table} WHERE status != 'terminal')`
      : '0';
  return connection.all(
    rowSchema,
    `SELECT id, ${headOf(column('title'), 10 * TITLE_LENGTH)} AS title, parent_session_id AS parentId, ${schema.isSubagent} AS isSubagent,
       ${timeOf('started_at')} AS startedAt, CASE WHEN typeof(started_at) != 'text' THEN started_at * 1000 END AS rawStart,
       ended_at IS NOT NULL AS hasEnded, ${timeOf('ended_at')} AS endedAt,
       end_reason AS endReason, ${timeOf(column('last_activity_at'))} AS heartbeatAt, ${column('pinned')} AS pinned,
       ${column('message_count')} AS messageCount, ${schema.predecessor} AS predecessorId, ${schema.branchedFrom} AS branchedFrom,
       max(${heldIn('compression_locks', 'session_id')}, ${heldIn('session_turn_leases', 'conversation_id')}) AS heldUntil,
       ${isQueuedIn('session_admissions', 'target_session_id')} OR ${isQueuedIn('worker_executions', 'session_id')} AS hasQueuedWork
     FROM sessions WHERE typeof(id) = 'text'`,
  );
}

function readRuns(connection: Connection): Habits['runs'] {
  const prunedAt =
    connection.columnsOf('state_meta').length > 0 &&
    connection.number(`SELECT ${timeOf('CAST(value AS REAL)')} FROM state_meta WHERE key = 'last_auto_prune'`);
  if (!prunedAt) return undefined;
  const latest = `SELECT max(${timeOf('started_at')}) FROM sessions WHERE source = 'cli' AND parent_session_id IS NULL`;
  return { prunedAt, startedAt: connection.number(latest) };
}

/** It reads every prompt of the session. */
function weigh(connection: Connection, schema: Schema, id: string): Omit<Weight, 'fingerprint'> {
  const bytes = connection.number(`SELECT total(${schema.messageWeight}) FROM messages WHERE session_id = ?`, id);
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
  return { bytes, turns, title: opening };
}
