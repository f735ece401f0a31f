import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { eventually, PROJECT, readJson, scratchFolder, writeFile } from '../support/scratch';
import { canDriveEditor, Workbench } from '../support/workbench';
import { onMachine } from '../support/machine';
import { makeProjects } from './machine';
import { median, ms, print, values } from './measuring';
import { storeOf } from './stores';

const STARTS = 5;

// Runs beside ours in the extension host. The editor's own marks time our loading and our activate(). A 1 ms timer
// watches for gaps until the tree has been on show for a while. It cannot tell who caused one, and the editor's own
// extensions cause many as they start. So with PROBE_MOVE, the store arrives only after they have settled.
const PROBE = `exports.activate = async () => {
  const vscode = require('vscode');
  const fs = require('fs');
  const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const { stores } = await vscode.extensions.getExtension('session-keeper.session-keeper').activate();
  if (process.env.PROBE_MOVE) {
    await wait(8000);
    fs.renameSync(...JSON.parse(process.env.PROBE_MOVE));
  }
  let [last, longest] = [performance.now(), 0];
  const timer = setInterval(() => { longest = Math.max(longest, performance.now() - last); last = performance.now(); }, 1);
  while (!stores.all[0]?.overview) await wait(20);
  await vscode.commands.executeCommand('sessionKeeper.sessions.focus');
  await wait(3000);
  clearInterval(timer);
  const at = (name) => globalThis.MonacoPerformanceMarks.getMarks().find((mark) => mark.name === 'code/extHost/' + name + '/session-keeper.session-keeper').startTime;
  const [load, activate] = ['LoadExtensionCode', 'ActivateExtension'].map((step) => at('did' + step) - at('will' + step));
  fs.writeFileSync(process.env.PROBE_RESULT, JSON.stringify({ load, activate, longest }));
};`;

type Timings = Record<'load' | 'activate' | 'longest', number>;

async function start(workspace: string, env: Record<string, string> = {}): Promise<Timings> {
  const home = scratchFolder();
  const probe = path.join(home, 'extensions/test.probe-1.0.0');
  const manifest = { name: 'probe', publisher: 'test', version: '1.0.0', engines: { vscode: '^1.96.0' } };
  writeFile(
    path.join(probe, 'package.json'),
    JSON.stringify({ ...manifest, main: 'main.js', activationEvents: ['onStartupFinished'] }),
  );
  writeFile(path.join(probe, 'main.js'), PROBE);
  const result = path.join(home, 'result.json');
  const editor = await Workbench.open(workspace, { home, env: { ...env, PROBE_RESULT: result } });
  await eventually(() => fs.existsSync(result), 180_000).finally(editor.close);
  return readJson(result);
}

export async function activation(): Promise<void> {
  if (!canDriveEditor) return print('not run: code-server is not installed', '');
  execFileSync('npm', ['run', 'package'], { cwd: PROJECT, stdio: 'ignore' });
  for (const [sessions, hasOthers] of [
    [50, false],
    [50_000, false],
    [50, true],
  ] as const) {
    if (sessions > 50 && !values.slow) continue;
    const { workspace, root } = storeOf(sessions);
    const data = { SESSION_KEEPER_HOME: (process.env.SESSION_KEEPER_HOME = scratchFolder()) };
    if (hasOthers) onMachine('stores', '--scan', path.join(makeProjects(scratchFolder())[0].workspace, '../..'));
    const aside = path.join(scratchFolder(), 'store');
    const [present, arriving]: Timings[][] = [[], []];
    for (let run = 0; run < STARTS; run++) {
      present.push(await start(workspace, hasOthers ? data : {}));
      fs.renameSync(root, aside);
      arriving.push(await start(workspace, { ...(hasOthers && data), PROBE_MOVE: JSON.stringify([aside, root]) }));
    }
    for (const [what, starts, figure, target] of [
      ['loading our code', present, 'load', 'under 50 ms'],
      ['activate()', present, 'activate', 'under 20 ms'],
      ['longest gap, other extensions settled', arriving, 'longest', 'under 50 ms'],
      ['longest gap, other extensions starting', present, 'longest', ''],
    ] as const) {
      const times = starts.map((timings) => timings[figure]);
      print(
        `${sessions} sessions${hasOthers ? ', 200 other stores' : ''}: ${what} (worst ${ms(Math.max(...times))})`,
        ms(median(times)),
        target,
      );
    }
  }
}
