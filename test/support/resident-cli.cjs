// Starting Node and compiling the command line take most of a short command's time. So one process runs the commands
// of many tests, each in a fresh instance of the bundle. This file is that process, and the thread that talks to it.
const { fork } = require('node:child_process');
const fs = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');
const { compileFunction } = require('node:vm');
const { isMainThread, parentPort, workerData } = require('node:worker_threads');

/** Tests call without `await`, so they sleep on `signal` while this thread waits for the process. */
function relay({ cli, port, signal }) {
  let resident;
  const answer = (result) => {
    port.postMessage(result);
    Atomics.store(signal, 0, 1);
    Atomics.notify(signal, 0);
  };
  parentPort.on('message', (command) => {
    if (!resident) {
      let result;
      resident = fork(__filename, [cli], {
        execArgv: ['--expose-gc'],
        env: command.env,
        stdio: ['ignore', 'ignore', 2, 'ipc'],
      });
      resident.on('message', (message) => (message.isLast ? (result = message) : answer(message)));
      resident.on('close', (status) => {
        resident = undefined;
        answer(result ?? { status, stdout: '', stderr: 'The command line crashed.' });
      });
    }
    resident.send(command);
  });
}

function serve(cli) {
  const code = fs.readFileSync(cli, 'utf8').replace(/^#!.*/, '');
  const start = compileFunction(code, ['require', 'module', '__filename', '__dirname', 'setTimeout'], {
    filename: cli,
  });
  const openFiles = () =>
    fs.readdirSync('/proc/self/fd').filter((fd) => {
      const stats = fs.statSync(`/proc/self/fd/${fd}`, { throwIfNoEntry: false });
      return stats?.isFile() || stats?.isDirectory();
    }).length;
  const openAtStart = openFiles();

  process.on('message', ({ args, env, cwd }) => {
    for (const name of Object.keys(process.env)) if (!(name in env)) delete process.env[name];
    Object.assign(process.env, env);
    process.chdir(cwd);
    process.argv = [process.execPath, cli, ...args];
    // A sweep compares the start of its process with the time of the last one.
    Object.defineProperty(performance, 'timeOrigin', { value: Date.now(), configurable: true });
    const timers = new Map();
    const noteTimer = (run, ...rest) => {
      const timer = setTimeout(run, ...rest);
      timers.set(timer, run);
      return timer;
    };
    const printed = { stdout: '', stderr: '' };
    for (const name of Object.keys(printed)) process[name].write = (text) => ((printed[name] += text), true);

    // The command has ended when a process of its own would: once nothing is left to wait for.
    process.channel.unref();
    process.once('beforeExit', async () => {
      const status = process.exitCode ?? 0;
      process.exitCode = undefined;
      process.removeAllListeners('SIGINT');
      process.stdout.removeAllListeners('error');
      process.channel.ref();
      // A database is closed by a timer that keeps no process alive, or else by the end of the process.
      for (const [timer, run] of timers) {
        if (!timer.hasRef()) run();
        clearTimeout(timer);
      }
      // SQLite closes a file only when its statements are collected. Whatever is still open then ends with this process.
      if (openFiles() > openAtStart) await new Promise((resolve) => (globalThis.gc(), setImmediate(resolve)));
      // Each instance leaves a few megabytes behind, which in time would slow every command down.
      const isLast = openFiles() > openAtStart || process.memoryUsage().heapUsed > 150e6;
      process.send({ status, ...printed, isLast }, () => isLast && process.exit());
    });
    start(createRequire(cli), {}, cli, path.dirname(cli), noteTimer);
  });
}

if (isMainThread) serve(process.argv[2]);
else relay(workerData);
