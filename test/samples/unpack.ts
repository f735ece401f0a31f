import { execFileSync } from 'node:child_process';
import * as path from 'node:path';
import { readJson, scratchFolder } from '../support/scratch';

export function unpackSample(name: string) {
  const workspace = scratchFolder();
  execFileSync('tar', ['-xpzf', path.join(process.env.SAMPLES!, `${name}.tar.gz`), '-C', workspace]);
  return { workspace, expected: readJson(path.join(process.env.SAMPLES!, `${name}.expected.json`)) };
}
