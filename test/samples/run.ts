import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { PROJECT } from '../support/scratch';

const folder = process.argv[2] && path.resolve(process.env.INIT_CWD ?? '.', process.argv[2]);
if (!folder || !fs.existsSync(folder)) {
  console.error('Usage: npm run test:samples -- <folder with the sample stores>');
  process.exit(2);
}
const mocha = [require.resolve('mocha/bin/mocha.js'), 'test/samples/*.test.ts'];
process.exit(
  spawnSync(process.execPath, mocha, { cwd: PROJECT, stdio: 'inherit', env: { ...process.env, SAMPLES: folder } })
    .status ?? 1,
);
