import * as fs from 'node:fs';
import * as path from 'node:path';
import { writeFile } from './scratch';
import { DAY, TestStore, type SessionSpec } from './vtcode-store';

const testRun = (count: number): string =>
  Array.from({ length: count }, (_, n) => `  ✓ suite ${n % 37} handles case ${(n * 7919) % 10007} (${n % 90} ms)`).join(
    '\n',
  );

/** A project with a few weeks of history in every state that the extension shows. */
export function makeDemo(workspace: string) {
  const store = new TestStore(workspace);
  const work = (daysOld: number, prompt: string, reply: string, lines: number, more: SessionSpec = {}): string =>
    store.add({
      daysOld,
      turns: [
        { prompt, reply, command: 'npm test', output: testRun(lines), changedFile: 'src/cart.ts' },
        {
          prompt: 'Run the linter too',
          reply: 'The linter reports nothing.',
          command: 'npm run lint',
          output: '0 problems',
        },
      ],
      ...more,
    });

  const live = work(0.001, 'Add gift cards to checkout', 'Gift cards now reduce the total before tax.', 900, {
    closed: false,
  });
  const parent = work(
    0.2,
    'Fix cart total rounding',
    'Totals are now summed in **integer cents**, so `0.1 + 0.2` no longer drifts.',
    5200,
  );
  work(0.21, 'Find float arithmetic', 'Three places add prices as floats.', 300, { parent });
  work(0.22, 'List the tax rules', 'There are four tax rules, all in src/tax.ts.', 150, { parent });
  work(1.3, 'Speed up product search', 'A trigram index brings the slowest query to 40 ms.', 31_000);
  work(3, 'Translate receipts: 日本語', '領収書のラベルを日本語に翻訳しました。', 2100);
  work(6, 'Upgrade the payment SDK', 'The SDK is on version 9, and webhooks verify again.', 12_000, { closed: false });
  work(12, 'Cache shipping quotes', 'Quotes are cached for ten minutes for each postcode.', 7400);
  const torn = work(9, 'Tidy the order emails', 'The three templates now share one layout.', 800);
  fs.truncateSync(store.file(torn, 'manifest.json'), 70);
  const blocked = work(52, 'Deploy to staging', 'The deploy waits for database credentials.', 1500);
  store.pinAsBlocker(blocked);
  const atRisk = [
    work(34, 'Design the refund flow', 'Refunds go through a ledger, so partial ones reconcile.', 48_000),
    work(41, 'Migrate modules to ESM', 'All 42 modules use ESM imports.', 96_000),
    work(58, 'Draft the VAT report', 'The report groups sales by country and rate.', 4300, { closed: false }),
  ];
  const empty = [store.add({ daysOld: 2, turns: [] }), store.add({ daysOld: 8, turns: [] })];

  writeFile(path.join(workspace, 'README.md'), '# Shop\n\nA made-up project for trying Session Keeper.\n');
  writeFile(path.join(store.root, 'vtcode.toml'), '[agent]\n');
  const longAgo = store.now - 45 * DAY;
  const leftover = (name: string, content: string): string => writeFile(path.join(store.root, name), content, longAgo);
  const goneId = 'session-shop-20260301T091500Z_000000-00900';
  leftover(
    `history/${goneId.slice(0, 32)}.memory.json`,
    JSON.stringify({ session_id: goneId, summary: 'Set up the project.' }),
  );
  leftover('logs/trajectory-20260301T091500Z.jsonl', '{"kind":"tool","turn":1,"ts":1772356500}\n'.repeat(30_000));
  leftover('logs/trajectory.jsonl', '{"kind":"route","turn":1,"ts":1772356500}\n');
  leftover('context/tool_outputs/exec_command_1772356500000000.txt', testRun(9000));
  leftover('checkpoints/turn_1.json', JSON.stringify({ metadata: {}, conversation: [testRun(20_000)], files: [] }));
  return { store, live, parent, torn, blocked, atRisk, empty };
}
