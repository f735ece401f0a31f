import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { downloadAndUnzipVSCode, runTests } from '@vscode/test-electron';
import { buildSync } from 'esbuild';
import { eventually, PROJECT, readJson, scratchEnvironment, scratchFolder, writeFile } from '../support/scratch';
import { canDriveEditor, skipWithoutEditor, Workbench } from '../support/workbench';
import { actAsUser } from './host/user';

const SUITE = path.join(PROJECT, 'out/host/index.js');

/** code-server has no flag for running tests, so a tiny extension calls the module that desktop VS Code would. */
function installDriver(home: string): void {
  const folder = path.join(home, 'extensions/test.driver-1.0.0');
  const manifest = { name: 'driver', publisher: 'test', version: '1.0.0', engines: { vscode: '^1.96.0' } };
  writeFile(
    path.join(folder, 'package.json'),
    JSON.stringify({ ...manifest, main: 'main.js', activationEvents: ['onStartupFinished'] }),
  );
  writeFile(
    path.join(folder, 'main.js'),
    `exports.activate = () => void require(${JSON.stringify(SUITE)}).run().catch(() => {});`,
  );
}

describe('in a real extension host', () => {
  it('passes the suite in test/editor/host', async function () {
    this.timeout(600_000);
    const entryPoints = [path.join(__dirname, 'host/index.ts')];
    buildSync({ entryPoints, outfile: SUITE, bundle: true, platform: 'node', external: ['vscode', 'mocha'] });
    const home = scratchFolder();
    const folders = ['shop', 'blog'].map((name) => ({ path: path.join(home, name) }));
    for (const folder of folders) fs.mkdirSync(folder.path);
    const workspace = writeFile(path.join(home, 'two.code-workspace'), JSON.stringify({ folders }));
    const resultFile = path.join(home, 'result.json');
    const env = { ...scratchEnvironment(home), SUITE_RESULT: resultFile };

    if (canDriveEditor) {
      installDriver(home);
      const requests = scratchFolder();
      const editor = await Workbench.open(workspace, { home, env: { ...env, SUITE_USER: requests } });
      await eventually(() => fs.existsSync(resultFile) || actAsUser(editor, requests), 300_000)
        .finally(() => editor.screenshot('host'))
        .finally(editor.close);
    } else {
      const vscodeExecutablePath = await downloadAndUnzipVSCode().catch(() => skipWithoutEditor(this));
      const launchArgs = [workspace, '--disable-extensions', `--user-data-dir=${path.join(home, 'user-data')}`];
      const options = { vscodeExecutablePath, launchArgs, extensionTestsEnv: env };
      await runTests({ ...options, extensionDevelopmentPath: PROJECT, extensionTestsPath: SUITE }).catch(console.error);
    }

    const { passed, failed } = readJson(resultFile);
    for (const title of passed) console.log(`      ✔ ${title}`);
    assert.deepEqual(failed, []);
    assert.ok(passed.length > 0);
  });
});
