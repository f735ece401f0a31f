import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { TotalsCounter, type Entry } from '../../src/core/transcript/model';
import { survey } from '../../src/keeper/library/survey';
import { ask, contextOf } from '../support/keeper';
import { passagesOf } from '../support/routes';
import { claudeFacts, codexFacts, linesIn, type Facts } from './real-counts';

// People's own logs are not ours to publish. REAL_LOGS names a folder with a folder for each set, which holds `.claude`
// or `.codex`. A failure names sessions and counts, and quotes nothing.

const FOLDER = process.env.REAL_LOGS;
const AGENTS = [
  { kind: 'claude-code', name: '.claude', log: /^projects\/[^/]+\/([\da-f-]{36})\.jsonl$/, factsOf: claudeFacts },
  { kind: 'codex', name: '.codex', log: /sessions\/.*([\da-f-]{36})\.jsonl$/, factsOf: codexFacts },
] as const;

const plain = (text: string): string => text.replace(/\s+/g, ' ').trim();
const isUsers = ({ kind, untrusted }: Entry): boolean => kind === 'prompt' && !untrusted;

/** How many of `some` are not among `others`, where a repeated text counts each time. */
function countBeyond(some: string[], others: string[]): number {
  const left = others.map(plain);
  return some.map(plain).filter((text) => !left.includes(text) || !left.splice(left.indexOf(text), 1)).length;
}

describe('people’s real logs', function () {
  this.timeout(300_000);
  if (!FOLDER) return void it('needs REAL_LOGS');

  const homes = fs.readdirSync(FOLDER).flatMap((set) => AGENTS.map((agent) => ({ set, ...agent })));
  for (const { set, kind, name, log, factsOf } of homes) {
    const workspace = path.join(FOLDER, set);
    const store = { kind, workspace, root: path.join(workspace, name) };
    if (!fs.existsSync(store.root)) continue;

    describe(`${set}/${name}`, () => {
      const sessions: { id: string; facts: Facts; said: string[]; title: string; tokens: number[] }[] = [];
      const failing = (test: (session: (typeof sessions)[number]) => unknown) =>
        sessions.flatMap((session) => (test(session) ? `${session.id}: ${String(test(session))}` : []));

      before(async () => {
        const context = contextOf(store);
        await survey(context);
        for (const file of fs.readdirSync(store.root, { recursive: true, encoding: 'utf8' })) {
          const id = log.exec(file.replaceAll(path.sep, '/'))?.[1];
          if (id === undefined) continue;
          const [passages, counter] = [await passagesOf(store, id), new TotalsCounter()];
          for (const passage of passages) counter.add(passage);
          sessions.push({
            id,
            facts: factsOf(linesIn(path.join(store.root, file)), id, store.root),
            said: passages.flatMap(({ entries }) => entries.filter(isUsers).flatMap(({ text }) => text || [])),
            title: context.store.titleOf(id),
            tokens: [counter.totals.inputTokens ?? 0, counter.totals.outputTokens ?? 0],
          });
        }
        const typed = sessions.flatMap(({ facts }) => facts.typed).length;
        console.log(`      ${sessions.length} sessions, ${typed} typed prompts`);
        assert.ok(typed > 0);
      });

      it('misses no typed prompt', () => {
        assert.deepEqual(
          failing(({ facts, said }) => countBeyond(facts.typed, said)),
          [],
        );
      });

      it('gives the user no other words, and none twice', () => {
        assert.deepEqual(
          failing(({ facts, said }) => countBeyond(said, facts.typed)),
          [],
        );
      });

      it('has each prompt that the agent’s own prompt history lists, with or without its log', async () => {
        const history = path.join(store.root, 'history.jsonl');
        const missing: string[] = [];
        for (const line of fs.existsSync(history) ? linesIn(history) : []) {
          const [id, text] = [line.sessionId ?? line.session_id, line.display ?? line.text];
          // A command need not reach the log, and there a paste a picture or a skill has lost its mark.
          if (/^\s*[/!]|\[(Pasted text #|Image #|\$)|^Implement the plan\.$/.test(text)) continue;
          // Whether that was sent is for the count above to say.
          if (sessions.some((each) => each.id === id && each.facts.queued?.includes(text.trim()))) continue;
          const said =
            sessions.find((each) => each.id === id && each.said.length > 0)?.said ??
            (await passagesOf(store, `remains-${id}`)).flatMap(({ entries }) =>
              entries.filter(isUsers).map((each) => each.text),
            );
          if (!said.some((each) => plain(each).includes(plain(text))))
            missing.push(`${id} at ${line.timestamp ?? line.ts}`);
        }
        assert.deepEqual(missing, []);
      });

      it('titles each session with its own name, or else its own first words', () => {
        const isOwn = ({ facts, title }: (typeof sessions)[number]): boolean =>
          (facts.names.length > 0 ? facts.names : facts.openings).some((text) =>
            plain(text).startsWith(title.replace(/…$/, '').trim()),
          ) ||
          (facts.names.length + facts.openings.length === 0 && /^Untitled|^[\da-f-]{36}$/.test(title));
        assert.deepEqual(
          failing((session) => !isOwn(session)),
          [],
        );
      });

      it('counts the tokens of each reply once', () => {
        assert.deepEqual(
          sessions.map(({ id, tokens }) => [id, tokens]),
          sessions.map(({ id, facts }) => [id, facts.tokens]),
        );
      });

      it('knows every type of record', async () => {
        const { unknownTypes, unreadable } = await ask(store, 'checkLogs', undefined);
        assert.deepEqual([unknownTypes, unreadable], [[], []]);
      });
    });
  }
});
