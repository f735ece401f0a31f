import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { DAY, isoTime } from '../../core/times';
import type { StoreRef } from '../store';
import { LOCK, LOG, MANIFEST, sessionPath } from './layout';
import { ownerTime } from './manifest';

/** Days old, lines of test output, a prompt and its reply. */
const SESSIONS: [number, number, string, string][] = [
  [0.1, 900, 'Add gift cards', 'Gift cards now reduce the total before tax.'],
  [1.2, 5200, 'Fix cart rounding', 'Totals are now summed in **integer cents**, so they no longer drift.'],
  [3, 300, 'Never push to main.', 'Understood. I will always open a branch.'],
  [6, 31_000, 'Speed up search', 'A trigram index brings the slowest query to 40 ms.'],
  [12, 7400, 'Cache shipping quotes', 'Quotes are cached for ten minutes for each postcode.'],
  [21, 2100, 'Translate receipts', 'Receipts now come in German and Japanese.'],
  [34, 48_000, 'Design refunds', 'Refunds go through a ledger, so partial ones reconcile.'],
  [58, 96_000, 'Migrate to ESM', 'All 42 modules use ESM imports.'],
  [120, 12_000, 'Draft the VAT report', 'The report groups sales by country and rate.'],
];

/** An invented project's history, in an empty folder. */
export function writeSample(project: string, now: number): StoreRef {
  const root = path.join(project, '.vtcode');
  for (const [serial, [daysOld, outputLines, prompt, reply]] of SESSIONS.entries()) {
    const time = Math.round(now - daysOld * DAY);
    const id = `session-sample-${isoTime(time).replace(/[-:]|\.\d+/g, '')}_000000-0000${serial}`;
    const timestamp = ownerTime(time);
    const output = Array.from(
      { length: outputLines },
      (_, n) => `ok ${n} - checkout handles case ${(n * 7919) % 10007}`,
    ).join('\n');
    const item = (fields: object): object => ({ type: 'item.completed', item: { status: 'completed', ...fields } });
    const usage = { input_tokens: 9000 + outputLines, output_tokens: 350 };
    const events = [
      { type: 'thread.started', thread_id: id },
      {
        type: 'turn.started',
        context: { task_id: 'task', turn_id: 'turn', actor_id: 'main', origin: 'user', goal: prompt, timestamp },
      },
      item({ id: 'tests', type: 'command_execution', command: 'npm test', aggregated_output: output }),
      item({ id: 'reply', type: 'agent_message', text: reply }),
      { type: 'turn.completed', usage },
      {
        type: 'thread.completed',
        thread_id: id,
        session_id: id,
        subtype: 'success',
        outcome_code: 'exit',
        usage,
        num_turns: 1,
      },
    ];
    const manifest = {
      session_id: id,
      schema_version: 1,
      status: 'completed',
      created_at: timestamp,
      updated_at: timestamp,
      turn_count: 1,
      event_count: events.length,
    };
    const files = {
      [LOG]: events.map((event) => `${JSON.stringify({ schema_version: '0.22.0', event })}\n`).join(''),
      [MANIFEST]: JSON.stringify(manifest),
      [LOCK]: '',
    };
    fs.mkdirSync(sessionPath(root, id), { recursive: true });
    for (const [name, content] of Object.entries(files))
      fs.writeFileSync(path.join(sessionPath(root, id), name), content);
  }
  return { kind: 'vtcode', root, name: t`Sample` };
}
