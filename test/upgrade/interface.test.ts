import assert from 'node:assert/strict';
import * as path from 'node:path';
import { CLI, runCli } from '../support/cli';
import { PROJECT, readJson } from '../support/scratch';
import { commandsOf, firstScripts, flagsOf, interfaceOf, play, settingsOf, type Script } from './fixture';
import { breaches, unpackTypes, type PackedTypes, type Types } from './json-types';

/** Of 0.1.0 only the keys were recorded, and of later releases their types too. */
type Step = { line: string; exit: number; errorCode?: string } & ({ keys: string } | { types: PackedTypes });
type Recorded = Omit<Script, 'lines'> & { steps: Step[] };

const manifest = readJson(path.join(PROJECT, 'package.json'));

/** Results that were wrong in a release, each with its line in the changelog. */
const CORRECTED = [
  // A deleted project fails no run.
  /^(sweep|keep-everything off) --all.*: lacks stores\[\]\.error/,
  /^keep-everything off --all: exits with 0, not 1$/,
];

/** A later release may add anything. */
const lost = (before: string[], now: string[]): string[] => before.filter((each) => !now.includes(each));

/** Releases share commands and scripts, so each is run once for all. */
const results = new Map<string, unknown>();
function once<T>(key: string, work: () => T): T {
  if (!results.has(key)) results.set(key, work());
  return results.get(key) as T;
}

function played({ steps, ...where }: Recorded) {
  const script = { ...where, lines: steps.map(({ line }) => line) };
  return once(JSON.stringify(script), () => play(CLI, script));
}

const commandOf = (line: string): string => line.replace(/^--dir \S+ /, '').split(' ')[0];

for (const release of ['0.1.0', '0.2.0']) {
  const released = readJson(interfaceOf(release));
  const scripts: Recorded[] = released.scripts ?? firstScripts();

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
          lost(flags, await once(command, () => flagsOf(CLI, command))).map((flag) => `${command} ${flag}`),
        ),
      );
      assert.deepEqual(missing.flat(), []);
      assert.equal(runCli(['-V']).stdout, `${manifest.version}\n`);
    });

    describe('keeps its JSON, exit codes and error codes', () => {
      before(() => Promise.all(scripts.map(played)));

      const allSteps = scripts.flatMap(({ steps }) => steps);
      function changesIn(step: Step, now: Types): string[] {
        if ('keys' in step) return lost(step.keys.split(' '), [...now.keys()]).map((key) => `lacks ${key}`);
        const elsewhere = allSteps.flatMap((other) =>
          'types' in other && commandOf(other.line) === commandOf(step.line) ? [unpackTypes(other.types)] : [],
        );
        return breaches(unpackTypes(step.types), now, elsewhere);
      }

      for (const script of scripts) {
        it(`in ${script.dir}`, async () => {
          const current = await played(script);
          const broken = script.steps.flatMap((step, position) => {
            const [{ line, exit, errorCode }, now] = [step, current[position]];
            return [
              ...(now.exit === exit ? [] : [`exits with ${now.exit}, not ${exit}`]),
              ...(now.errorCode === errorCode ? [] : [`gives the error ${now.errorCode}, not ${errorCode}`]),
              ...changesIn(step, now.types),
            ].map((problem) => `${line}: ${problem}`);
          });
          assert.deepEqual(
            broken.filter((problem) => !CORRECTED.some((each) => each.test(problem))),
            [],
          );
        });
      }
    });
  });
}
