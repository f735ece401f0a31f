// Loaded by `npm run test:quick`. A test is skipped at the moment when it would start our built command line or worker.
import childProcess from 'node:child_process';

process.env.OWN_PROCESSES = '1';

let currentTest: Mocha.Test | undefined;

function skipInsteadOfStarting(owner, method: string): void {
  const start = owner[method];
  owner[method] = function (...args: unknown[]) {
    if (/dist[\\/]+(cli|worker)\.js/.test(JSON.stringify(args))) currentTest?.ctx?.skip();
    return start.apply(this, args);
  };
}

skipInsteadOfStarting(childProcess, 'spawnSync');
skipInsteadOfStarting(childProcess.ChildProcess.prototype, 'spawn');

export const mochaHooks = {
  beforeEach(this: Mocha.Context) {
    currentTest = this.currentTest;
  },
};
