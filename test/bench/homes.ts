import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import * as path from 'node:path';
import { openTranscript, outlineOf } from '../../src/keeper/transcripts/transcripts';
import { contextOf } from '../support/keeper';
import { scratchFolder, writeFile } from '../support/scratch';
import { compare, MB, peer, print, timed, timedCli, timedInShell } from './measuring';
import { proseWriter } from './text';

const SESSIONS = 2000;
const TURN = { prompt: 200, reply: 3000, output: 6000 };
const USAGE = { input: 100, cached: 300, output: 30 };
const { text } = proseWriter(8);
const texts = Array.from({ length: 100 }, () => [text(TURN.prompt), text(TURN.reply), text(TURN.output)]);

interface Place {
  id: string;
  cwd: string;
  timestamp: string;
}

/** Each gives a log's name, its first records, and the records of one turn, in the shape that the agent writes. */
const KINDS = {
  claude: {
    name: ({ id, cwd }: Place) => `.claude/projects/${cwd.replace(/\W/g, '-')}/${id}.jsonl`,
    head: (): object[] => [],
    turn({ id: sessionId, cwd, timestamp }: Place, [prompt, reply, output]: string[]): object[] {
      const [id, common] = [randomUUID(), { sessionId, cwd, timestamp, version: '2.1.358' }];
      const line = (type: string, content: unknown, more = {}) => ({
        ...{ type, uuid: randomUUID(), requestId: id, ...common },
        message: { role: type, content, ...more },
      });
      const usage = { input_tokens: USAGE.input, cache_read_input_tokens: USAGE.cached, output_tokens: USAGE.output };
      const more = { id, model: 'claude-sonnet-4-5', usage };
      return [
        line('user', prompt),
        line('assistant', [{ type: 'text', text: reply }], more),
        line('assistant', [{ type: 'tool_use', id, name: 'Bash', input: { command: 'ls' } }], more),
        line('user', [{ type: 'tool_result', tool_use_id: id, content: output }]),
      ];
    },
  },
  codex: {
    name: ({ id, timestamp }: Place) =>
      `.codex/sessions/${timestamp.slice(0, 10).replaceAll('-', '/')}/rollout-${timestamp.slice(0, 19).replaceAll(':', '-')}-${id}.jsonl`,
    head: ({ id, cwd, timestamp }: Place): object[] => [
      {
        ...{ timestamp, ordinal: 0, type: 'session_meta' },
        payload: {
          id,
          cwd,
          timestamp,
          source: 'exec',
          history_mode: 'paginated',
          base_instructions: { text: 'x'.repeat(21_000) },
        },
      },
      { timestamp, ordinal: 1, type: 'turn_context', payload: { model: 'gpt-5' } },
    ],
    turn({ timestamp }: Place, [prompt, reply, output]: string[], turns: number): object[] {
      const line = (type: string, payload: object) => ({ timestamp, ordinal: turns, type, payload });
      const item = (type: string, more: object) =>
        line('event_msg', { type: 'item_completed', item: { type, ...more } });
      const usage = (times: number) => ({
        input_tokens: times * (USAGE.input + USAGE.cached),
        cached_input_tokens: times * USAGE.cached,
        output_tokens: times * USAGE.output,
        total_tokens: times * (USAGE.input + USAGE.cached + USAGE.output),
      });
      return [
        item('UserMessage', { content: [{ type: 'text', text: prompt }] }),
        item('CommandExecution', { command: ['ls'], aggregated_output: output, exit_code: 0 }),
        item('AgentMessage', { content: [{ type: 'Text', text: reply }] }),
        line('token_usage_record', { usage: usage(1) }),
        line('event_msg', {
          type: 'token_count',
          info: { total_token_usage: usage(turns), last_token_usage: usage(1) },
        }),
      ];
    },
  },
};

/** 2 GB of logs in 2,000 sessions of 20 projects. */
function fillHome(kind: keyof typeof KINDS): string {
  const [home, { name, head, turn }] = [scratchFolder(), KINDS[kind]];
  const linesOf = (records: object[]) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
  for (let n = 0; n < SESSIONS; n++) {
    const started = Date.now() - (n + 100) * 600_000;
    const at = (turns: number) => new Date(started + 1000 * turns).toISOString();
    const place = { id: randomUUID(), cwd: `/projects/project-${n % 20}`, timestamp: at(0) };
    let log = linesOf(head(place));
    for (let turns = 1; log.length < (2048 * MB) / SESSIONS; turns++)
      log += linesOf(turn({ ...place, timestamp: at(turns) }, texts[(n + turns) % texts.length], turns));
    writeFile(path.join(home, name(place)), log, started);
  }
  return home;
}

export async function homes(): Promise<void> {
  if (!peer('ccusage', scratchFolder())) return;
  for (const kind of ['claude', 'codex'] as const) {
    const home = fillHome(kind);
    const root = path.join(home, `.${kind}`);
    let theirs = { totalTokens: 0 };
    const ccusage = () =>
      timed(() => {
        const [program, ...args] = [...peer('ccusage', home)!, kind, 'session', '--json', '--offline'];
        theirs = JSON.parse(execFileSync(program, args, { maxBuffer: 2 ** 30 }).toString()).totals;
      });
    let [peak, ids] = [0, [] as string[]];
    const list = async () => {
      const { time, json, peak: used } = await timedCli(root, 'list');
      const sessions = json.sessions as { id: string; title: string }[];
      assert.equal(
        sessions.filter(({ title }) => texts.some(([prompt]) => prompt.startsWith(title.slice(0, 3)))).length,
        SESSIONS,
      );
      [peak, ids] = [Math.max(peak, parseInt(used)), sessions.map(({ id }) => id)];
      return time;
    };
    await compare(`${kind}: a first list with titles, against ccusage`, 'under 1', 3, async () => {
      process.env.SESSION_KEEPER_HOME = scratchFolder();
      return [await list(), await ccusage()];
    });
    await compare(`${kind}: a second list, Node's own start aside, against ccusage`, 'at most 0.2', 5, async () => [
      (await list()) - (await timedInShell(process.execPath, '-e', '')),
      await ccusage(),
    ]);
    print('peak memory', `${peak} MB`, 'under 300 MB');

    let ours = 0;
    const context = contextOf({ kind: kind === 'claude' ? 'claude-code' : kind, root, workspace: root });
    for (const id of ids) {
      const { totals } = (await outlineOf(context, await openTranscript(context, { id }))).header;
      ours += totals!.inputTokens! + totals!.outputTokens!;
    }
    print(`${kind}: our tokens; ccusage's`, `${ours}; ${theirs.totalTokens}`, 'the same');
  }
}
