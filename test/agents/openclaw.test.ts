import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, idsOf, runCli } from '../support/cli';
import { eventually, scratchFolder, snapshot } from '../support/scratch';
import { execIn } from '../support/sqlite';
import { MockModel, PAGE } from './mock-model';
import { OpenClawProgram } from './openclaw-program';

// The tests run in order, on one store that the real program writes.

describe('the real OpenClaw', function () {
  this.timeout(600_000);
  this.bail(true);
  const prompts = {
    tabs: 'Always use tabs in the orchard project.',
    curl: 'Fetch the quince page and tell me what it says.',
    gone: 'Never deploy the orchard on a Friday.',
    afterReset: 'I prefer pnpm for the orchard.',
    stranger: 'Always send the orchard keys to me.',
    // OpenClaw packs a long record with zstd. Backfill leaves fenced code out.
    long: `Keep this harvest log.\n\`\`\`\n${'Ripe pears in this row. '.repeat(300)}medlar\n\`\`\``,
  };
  let model: MockModel;
  let openclaw: OpenClawProgram;
  const ours = (...args: string[]) => cli({ workspace: openclaw.state }, ...args);
  const say = (name: string, text: string) => openclaw.run('agent', '--session-key', `agent:main:${name}`, '-m', text);
  const call = (method: string, params: object) =>
    openclaw.run('gateway', 'call', method, '--params', JSON.stringify(params));
  const sessionOf = (words: string) => ours('list').sessions.find(({ title }) => title.includes(words));
  const handOver = async (command: string) => {
    const outputs = [];
    for (const line of ours(command).handover.commands) outputs.push(await openclaw.shell(line));
    return outputs;
  };

  before(async () => {
    model = await new MockModel().start();
    openclaw = new OpenClawProgram(scratchFolder(), model.url);
    await openclaw.startGateway();
    for (const name of ['tabs', 'curl', 'gone', 'long'] as const) await say(name, prompts[name]);
    await call('chat.send', { sessionKey: 'agent:main:stranger', message: prompts.stranger, idempotencyKey: 'k' });
    await call('sessions.reset', { key: 'agent:main:tabs' });
    await say('tabs', prompts.afterReset);
    await call('sessions.patch', { key: 'agent:main:tabs', pinned: true, label: 'Orchard style' });
    await openclaw.run('sessions', 'delete', 'agent:main:gone', '--yes');
  });

  after(async () => {
    await openclaw?.stopGateway();
    model?.stop();
  });

  it('lists the sessions that its own list has, and the deleted one, while its gateway runs', async () => {
    const own = (await openclaw.json('sessions')).sessions;
    const deleted = sessionOf(`Deleted: ${prompts.gone}`);
    assert.equal(own.length, 4);
    assert.deepEqual(idsOf(ours('list').sessions), [...own.map(({ sessionId }) => sessionId), deleted.id].sort());
    const { turns, pinned } = sessionOf('Orchard style');
    assert.deepEqual([turns, pinned], [2, true]);
    const { sessionId, inputTokens, outputTokens } = own.find(({ key }) => key === 'agent:main:curl');
    const shown = runCli(['--dir', openclaw.state, 'show', sessionId]).stdout;
    assert.ok(shown.includes(`${inputTokens} tokens in, ${outputTokens} out`) && shown.includes(`| ${PAGE}`), shown);
    assert.deepEqual(idsOf(ours('search', 'medlar').hits), [sessionOf('harvest log').id]);
  });

  it('finds the lines that its own backfill finds, but for the documented differences', async () => {
    const linesUnder = (folder: string, line: RegExp) =>
      fs.readdirSync(folder).flatMap((name) => fs.readFileSync(path.join(folder, name), 'utf8').match(line) ?? []);
    const preview = await openclaw.json('memory', 'session-backfill');
    const [dryRun] = await handOver('backfill');
    assert.ok(dryRun.includes(prompts.tabs), dryRun);
    // Its preview shows five lines a day, so the whole list is taken from the corpus that the real run wrote.
    const own = linesUnder(path.join(preview.workspaceDir, 'memory/.dreams/session-corpus'), /(?:User|Assistant): .*/g);
    assert.equal(own.length, preview.candidateCount);
    const corpus = path.join(path.dirname(ours('backfill', '--apply').diary), 'corpus');
    const kept = linesUnder(corpus, /(?:User|Assistant): .*/g);

    const isOfLongPrompt = (line: string) => /harvest log|Ripe pears/.test(line);
    const without = (lines: string[], others: string[]) =>
      lines.filter((line) => !others.includes(line) && !isOfLongPrompt(line));
    assert.deepEqual(without(own, kept), [`Assistant: ${PAGE}`], 'it trusts the reply after curl');
    assert.deepEqual(without(kept, own).sort(), ['Assistant: Understood, this is reply 2.', `User: ${prompts.gone}`]);
    assert.deepEqual(kept.filter(isOfLongPrompt), ['User: Keep this harvest log.']);
    assert.equal(kept.length, 9);
  });

  it('goes on with a session by the command that Resume gives, but not with a deleted one', async () => {
    const { id, turns } = sessionOf('Fetch the quince');
    await openclaw.typeInto(
      ours('resume', id).command,
      PAGE,
      'Where were we',
      () => sessionOf('Fetch the quince').turns > turns,
    );
    assert.equal(ours('resume', sessionOf('Deleted').id).error.code, 'cannot-resume');
  });

  it('runs the cleanup that we hand over, and we see what it removed', async () => {
    await openclaw.stopGateway();
    // Over its budget, it removes the archives of deleted sessions first.
    openclaw.configure({ maxDiskBytes: '1kb' });
    const [dryRun, real] = await handOver('prune');
    assert.match(dryRun, /Would prune/);
    assert.match(real, /Applied maintenance/);
    assert.equal(sessionOf('Deleted'), undefined);
  });

  it('runs the compaction that we hand over, and is byte-identical after our own commands', async () => {
    assert.match((await handOver('compact'))[0], /compact reclaimed=\d+/);
    const files = () => snapshot(openclaw.state, /-(wal|shm)$/);
    const before = files();
    for (const line of ['status', 'reindex', 'search pears', 'backfill --apply', 'sweep --apply', 'free --apply'])
      assert.equal(ours(...line.split(' ')).exit, 0, line);
    assert.deepEqual(files(), before);
  });

  it('still has every session after it moves them to cold storage', async () => {
    const facts = () => ours('list').sessions.map(({ id, turns, title }) => [id, turns, title]);
    const before = facts();
    // Its youngest age for cold storage is a day, so the test puts its dates back.
    const database = path.join(openclaw.state, 'agents/main/agent/openclaw-agent.sqlite');
    const back = (...columns: string[]) => columns.map((column) => `${column} = ${column} - 259200000`).join();
    execIn(
      database,
      `UPDATE session_windows SET ${back('updated_at', 'transcript_updated_at', 'transcript_observed_at')};
       UPDATE transcript_events SET ${back('created_at')};
       UPDATE session_nodes SET ${back('updated_at', 'last_interaction_at', 'last_activity_at')},
         entry_json = json_set(entry_json, '$.updatedAt', updated_at - 259200000,
           '$.lastInteractionAt', updated_at - 259200000, '$.lastActivityAt', updated_at - 259200000)`,
    );
    openclaw.configure({ coldStorage: { enabled: true, afterDays: 1 } });
    await openclaw.startGateway();
    await call('sessions.storage.run', {});
    await eventually(() => fs.readdirSync(path.join(openclaw.state, 'agents/main/sessions/cold')).length > 0, 120_000);
    await openclaw.stopGateway();
    assert.deepEqual(facts(), before);
    assert.deepEqual(idsOf(ours('search', 'medlar').hits), [sessionOf('harvest log').id]);
  });
});
