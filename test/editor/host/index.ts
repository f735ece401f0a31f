import * as fs from 'node:fs';
import Mocha from 'mocha';
import { defineArguments } from './arguments';
import { defineSuite } from './suite';

/** The entry point that @vscode/test-electron and the driver extension both call. */
export async function run(): Promise<void> {
  // Each test goes on from the last one's state, so after a failure the rest would only wait for their time to end.
  const mocha = new Mocha({ timeout: 180_000, reporter: 'min', bail: true });
  mocha.suite.emit('pre-require', globalThis, 'suite', mocha);
  defineSuite();
  defineArguments();
  const passed: string[] = [];
  const failed: string[] = [];
  await new Promise((resolve) => {
    mocha
      .run(resolve)
      .on('pass', (test) => passed.push(test.title))
      .on('fail', (test, error) => failed.push(`${test.title}: ${error.stack}`));
  });
  const resultFile = process.env.SUITE_RESULT!;
  fs.writeFileSync(`${resultFile}.part`, JSON.stringify({ passed, failed }));
  fs.renameSync(`${resultFile}.part`, resultFile);
  if (failed.length > 0) throw new Error(failed.join('\n'));
}
