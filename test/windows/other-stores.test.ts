import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { AgentZeroHome } from '../support/agent-zero-store';
import { idsOf } from '../support/cli';
import { HermesHome } from '../support/hermes-store';
import { OpenClawAgent, replied, said } from '../support/openclaw-store';
import { TinyStore } from '../support/tinyagents-store';
import { contentOf, RULE } from './stores';
import { cli, commandsOn, describeOnWindows, inHome, spelled } from './wine';

function assertReads(run: ReturnType<typeof commandsOn>, ids: string[]): void {
  assert.ok(run('status').storeBytes > 0);
  assert.deepEqual(idsOf(run('list').sessions), ids.toSorted());
  assert.deepEqual(idsOf(run('search', 'quokka').hits), [ids[0]]);
}

describeOnWindows('the other stores', () => {
  it('does the main job for tinyagents', () => {
    const store = new TinyStore(inHome('бот #1 100%'));
    const old = store.add({ daysOld: 100, messages: [RULE, 'Yes'], output: 'x'.repeat(500_000) });
    const pinned = store.add({ daysOld: 100 });
    store.exec("UPDATE sessions SET source_channel = 'cli'");
    const [before, run] = [store.dump(), commandsOn(store.workspace)];
    assertReads(run, [old, pinned]);
    run('backfill', '--apply');
    assert.equal(run('memories').memories[0].text, RULE);
    assert.deepEqual(run('pin', pinned).pinned, [pinned]);
    assert.deepEqual(idsOf(run('prune').remove), [old]);
    assert.deepEqual(run('prune', '--apply').removed, [old]);
    assert.deepEqual(store.hits('quokka'), []);
    assert.deepEqual(run('undo').restored, [old]);
    assert.deepEqual(store.dump(), before);

    store.exec('DELETE FROM sessions_fts');
    run('reindex');
    assert.deepEqual(store.hits('quokka'), [old]);
    assert.deepEqual(run('prune', '--apply').removed, [old]);
    assert.deepEqual(run('trash', '--empty').removed, [old]);
    run('compact', '--apply');
    assert.ok(fs.statSync(store.file).size < 500_000);
    store.assertSound();
  });

  it('reads Hermes, and hands its prune over', () => {
    const home = new HermesHome(inHome('.hermes'));
    const ids = [home.add({ daysOld: 100, messages: [RULE, 'Yes'] }), home.add()];
    const [before, run] = [home.checksum, commandsOn(home.root)];
    assertReads(run, ids);
    assert.ok(run('reindex').indexedRows >= 2);
    run('backfill', '--apply');
    assert.equal(run('memories').memories[0].text, RULE);
    assert.deepEqual(idsOf(run('prune').remove), [ids[0]]);
    const [command] = cli(home, 'prune', '--apply').handover.commands;
    assert.ok(command.startsWith(`$env:HERMES_HOME='${spelled(home.root)}'; hermes `), command);
    assert.equal(home.checksum, before);
  });

  it('reads OpenClaw, with what it has deleted, and hands its prune over', () => {
    const agent = new OpenClawAgent(inHome('.openclaw'));
    const ids = [agent.add([said(RULE), replied('Yes')]), 'deleted-1'];
    agent.archive(ids[1], [said('Почини корзину')]);
    const [before, run] = [contentOf(agent.root), commandsOn(agent.root)];
    assertReads(run, ids);
    assert.ok(run('reindex').indexedRows >= 2);
    assert.deepEqual(idsOf(run('search', 'корзину').hits), [ids[1]]);
    run('backfill', '--apply');
    assert.equal(run('memories').memories[0].text, RULE);
    assert.match(cli(agent, 'prune', '--apply').handover.commands[0], /^\$env:OPENCLAW_STATE_DIR='Z:.*; openclaw /);
    assert.deepEqual(contentOf(agent.root), before);
  });

  it('does the main job for Agent Zero', () => {
    const home = new AgentZeroHome(inHome('a0 данные'));
    const attached = home.attached('projects/магазин 店', { hoursIdle: 900 });
    const orphan = home.orphan('projects/gone', { hoursIdle: 900, metadata: { project_name: 'gone' } });
    const pinned = home.orphan('projects/may-return', { hoursIdle: 900 });
    const [before, run] = [contentOf(home.root), commandsOn(home.workspace)];
    assert.ok(run('status').storeBytes > 0);
    assert.deepEqual(idsOf(run('list').sessions), [attached, orphan, pinned].sort());
    assert.deepEqual(run('pin', pinned).pinned, [pinned]);
    assert.deepEqual(idsOf(run('prune').remove), [orphan]);
    assert.deepEqual(run('prune', '--apply').removed, [orphan]);
    assert.deepEqual(run('undo').restored, [orphan]);
    const after = contentOf(home.root);
    assert.deepEqual({ ...after, ...before }, after);
    // Git's objects are read-only, which on Windows stops a plain deletion.
    assert.deepEqual(run('prune', '--apply', '--permanent').removed, [orphan]);
    assert.deepEqual(home.remaining(), [attached, pinned].sort());
  });
});
