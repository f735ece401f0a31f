import assert from 'node:assert/strict';
import * as path from 'node:path';
import { CLI, runCli } from '../support/cli';
import { PROJECT, readJson } from '../support/scratch';
import { commandsOf, flagsOf, play, RELEASED, settingsOf, type Kind, type Printed } from './fixture';

const released = readJson(RELEASED);
const manifest = readJson(path.join(PROJECT, 'package.json'));

/** A later release may add anything. */
const lost = (before: string[], now: string[]): string[] => before.filter((each) => !now.includes(each));

describe(`the interface of release ${released.version}`, () => {
  it('keeps its editor commands declared', () => {
    assert.deepEqual(lost(released.commands, [...commandsOf(manifest), ...released.undeclared]), []);
  });

  it('keeps its settings, with their types, defaults and scopes', () => {
    const current = settingsOf(manifest);
    for (const setting of released.settings)
      assert.deepEqual(
        current.find(({ id }) => id === setting.id),
        setting,
      );
  });

  it('keeps its commands and flags', async () => {
    const missing = await Promise.all(
      Object.entries<string[]>(released.flags).map(async ([command, flags]) =>
        lost(flags, await flagsOf(CLI, command)).map((flag) => `${command} ${flag}`),
      ),
    );
    assert.deepEqual(missing.flat(), []);
    assert.equal(runCli(['-V']).stdout, `${manifest.version}\n`);
  });

  describe('keeps its JSON keys, exit codes and error codes', () => {
    const recorded = Object.entries<Printed[]>(released.json);
    let current: Printed[][];
    before(async () => {
      current = await Promise.all(
        recorded.map(([kind, steps]) =>
          play(
            CLI,
            kind as Kind,
            steps.map(({ line }) => line),
          ),
        ),
      );
    });

    for (const [position, [kind, steps]] of recorded.entries()) {
      it(`on a store of ${kind}`, () => {
        const broken = steps.flatMap(({ line, exit, errorCode, keys }, step) => {
          const now = current[position][step];
          return [
            ...(now.exit === exit ? [] : [`exits with ${now.exit}, not ${exit}`]),
            ...(now.errorCode === errorCode ? [] : [`gives the error ${now.errorCode}, not ${errorCode}`]),
            ...lost(keys.split(' '), now.keys.split(' ')).map((key) => `lacks ${key}`),
          ].map((problem) => `${line}: ${problem}`);
        });
        assert.deepEqual(broken, []);
      });
    }
  });
});
