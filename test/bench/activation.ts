import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { eventually, PROJECT, readJson, scratchFolder, writeFile } from '../support/scratch';
import { canDriveEditor, Workbench } from '../support/workbench';
import { ms, print } from './measuring';
import { storeOf } from './stores';

// Runs beside ours in the extension host. The editor's own marks time our loading and our activate(). From then on a
// 1 ms timer watches for gaps, whoever causes them, until the tree has been on show for a while.
const PROBE = `exports.activate = async () => {
  const vscode = require('vscode');
  const { stores } = await vscode.extensions.getExtension('session-keeper.session-keeper').activate();
  let [last, longest] = [performance.now(), 0];
  const timer = setInterval(() => { longest = Math.max(longest, performance.now() - last); last = performance.now(); }, 1);
  const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  while (!stores.all[0]?.overview) await wait(20);
  await vscode.commands.executeCommand('sessionKeeper.sessions.focus');
  await wait(3000);
  clearInterval(timer);
  const at = (name) => globalThis.MonacoPerformanceMarks.getMarks().find((mark) => mark.name === 'code/extHost/' + name + '/session-keeper.session-keeper').startTime;
  const [load, activate] = ['LoadExtensionCode', 'ActivateExtension'].map((step) => at('did' + step) - at('will' + step));
  require('fs').writeFileSync(process.env.PROBE_RESULT, JSON.stringify({ load, activate, longest }));
};`;

export async function activation(): Promise<void> {
  if (!canDriveEditor) return print('not run: code-server is not installed', '');
  execFileSync('npm', ['run', 'package'], { cwd: PROJECT, stdio: 'ignore' });
  for (const sessions of [50, 50_000]) {
    const home = scratchFolder();
    const manifest = {
      name: 'probe',
      publisher: 'test',
      version: '1.0.0',
      engines: { vscode: '^1.96.0' },
      main: 'main.js',
    };
    writeFile(
      path.join(home, 'extensions/test.probe-1.0.0/package.json'),
      JSON.stringify({ ...manifest, activationEvents: ['onStartupFinished'] }),
    );
    writeFile(path.join(home, 'extensions/test.probe-1.0.0/main.js'), PROBE);
    const result = path.join(home, 'result.json');
    const editor = await Workbench.open(storeOf(sessions).workspace, { home, env: { PROBE_RESULT: result } });
    await eventually(() => fs.existsSync(result), 180_000).finally(editor.close);
    const { load, activate, longest } = readJson(result);
    print(`${sessions} sessions: loading our code`, ms(load), 'under 50 ms');
    print(`${sessions} sessions: activate()`, ms(activate), 'under 20 ms');
    print(`${sessions} sessions: longest gap in the extension host afterwards`, ms(longest), 'under 50 ms');
  }
}
