// Runs the built command line once for each request. The bundle is evaluated afresh each time, so no run
// remembers another, but Node starts only once.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { compileFunction } from 'node:vm';

const [cli, shimFile] = process.argv.slice(2);
const require = createRequire(cli);
const parameters = ['require', 'module', 'exports', '__filename', '__dirname'];
const bundle = compileFunction(readFileSync(cli, 'utf8').replace(/^#!.*/, ''), parameters, { filename: cli });

const shim = shimFile && require('koffi').load(shimFile);
const [arm, count, hit] = [
  'void fault_arm(const char *, int, int)',
  'int fault_count()',
  'const char *fault_hit()',
].map((signature) => (shim ? shim.func(signature) : () => undefined));

let output = '';
process.stdout.write = (text) => Boolean((output += text));
process.stderr.write = () => true;

process.on('message', ({ args, env, fault }) => {
  Object.assign(process.env, env);
  Object.defineProperty(performance, 'timeOrigin', { value: Date.now(), configurable: true });
  process.argv = [process.execPath, cli, ...args];
  process.exitCode = 0;
  output = '';
  // The run has ended when nothing is left to wait for, as in a process of its own.
  process.channel.unref();
  process.once('beforeExit', () => {
    const result = { output, exit: process.exitCode, writes: count(), hit: hit() };
    arm('', 0, 0);
    process.removeAllListeners('SIGINT');
    process.stdout.removeAllListeners('error');
    process.channel.ref();
    process.send(result);
  });
  if (fault) arm(fault.under, fault.at, fault.errno);
  const module = { exports: {} };
  bundle(require, module, module.exports, cli, dirname(cli));
});
