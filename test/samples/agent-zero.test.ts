import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, idsOf } from '../support/cli';
import { snapshot, writeFile } from '../support/scratch';
import { unpackSample } from './unpack';

// We keep the history of /a0/usr/workdir for as long as that folder exists.
const WORKDIR = '975eb797fc68061b3d6b10289d5e8eba';
const OUR_BYTES = { stored_config: 4034, defaults: 2669, disabled: 0 };

describe('agent-zero', () => {
  for (const [name, bytes] of Object.entries(OUR_BYTES)) {
    it(`sweeps as expected under the configuration "${name}"`, () => {
      const sample = unpackSample('agent-zero');
      const { now, runs, live_ids: live } = sample.expected;
      const { config, deleted, remaining, retention_json: totals, retention_log: log } = runs[name];
      const store = path.join(sample.workspace, 'usr/.time_travel');
      const configFile = path.join(sample.workspace, 'usr/plugins/_time_travel/config.json');
      if (name === 'defaults') fs.rmSync(configFile);
      if (name === 'disabled') writeFile(configFile, '{"retention_enabled": false}');
      const run = (...args: string[]) => cli(sample, ...args, '--now', now);
      assert.deepEqual(run('configure').settings, config);
      const { sessions } = run('list');
      assert.deepEqual(idsOf(sessions.filter(({ condition }) => condition !== 'orphaned')), [...live, WORKDIR].sort());
      const ownersOwn = deleted.map((file) => file.split('workspaces/')[1]);
      assert.deepEqual(
        idsOf(sessions.filter(({ atRisk }) => atRisk)),
        ownersOwn.filter((id) => !id.includes('/')),
      );

      assert.equal(run('status').advice.reclaimBytes, bytes);
      const { removed, freedBytes } = run('prune', '--apply', '--permanent');
      assert.deepEqual([removed.sort(), freedBytes], [ownersOwn.filter((id) => id !== WORKDIR), bytes]);
      assert.deepEqual(
        fs.readdirSync(path.join(store, 'workspaces')).sort(),
        [...new Set([...remaining, WORKDIR])].sort(),
      );
      const written = (file: string) =>
        fs.existsSync(path.join(store, file)) ? fs.readFileSync(path.join(store, file), 'utf8') : null;
      const undated = (text: string | null) => text?.replace(/\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}\+00:00/, 'TIME');
      const asOurs = (text: string | null) =>
        undated(text)
          ?.replace('"orphans_removed": 2', '"orphans_removed": 1')
          .replace(`, "${WORKDIR}"`, '')
          .replace(/(?<="bytes_reclaimed": )\d+/, `${bytes}`);
      assert.deepEqual(
        [undated(written('retention.json')), undated(written('retention.log'))],
        [asOurs(totals), asOurs(log)],
      );
    });
  }
});

describe('agent-zero-real', () => {
  for (const name of ['default', 'max_age_30'])
    it(`removes what Agent Zero's own sweep removed under "${name}", and undoes it`, () => {
      const sample = unpackSample('agent-zero-real');
      const { config, removed: theirs, counts, left } = sample.expected.sweeps[name];
      if (config)
        writeFile(path.join(sample.workspace, 'usr/plugins/_time_travel/config.json'), JSON.stringify(config));
      const shadow = path.join(sample.workspace, 'usr/.time_travel/workspaces');
      const run = (...args: string[]) => cli(sample, ...args, '--now', sample.expected.now);
      const before = snapshot(shadow, /index\.lock$/);
      const { removed, trashedBytes } = run('prune', '--apply');
      const locks = theirs.locks.map((id) => `${id}/repo.git/index.lock`);
      assert.deepEqual(removed.sort(), [...theirs.orphans, ...theirs.aged, ...theirs.invalid, ...locks].sort());
      assert.deepEqual([trashedBytes, fs.readdirSync(shadow).sort()], [counts.bytes_reclaimed, left]);
      assert.equal(run('undo').stillAtRisk, removed.length - locks.length);
      assert.deepEqual(snapshot(shadow, /index\.lock$/), before);
    });
});
