import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { writeSample } from '../../stores/registry';
import type { StoreRef } from '../../stores/store';
import type { HomeContext } from '../context';

/** A store to try things on. It and all our records of it lie in one new temporary folder, the sandbox. */
export function makeSample({ now }: HomeContext): { store: StoreRef; sandbox: string } {
  const sandbox = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'session-keeper-sample-')));
  return { sandbox, store: writeSample(path.join(sandbox, 'sample'), now) };
}
