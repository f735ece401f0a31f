import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { writeSample } from '../../stores/vtcode/sample';
import type { StoreRef } from '../../stores/store';
import type { HomeContext } from '../records/context';

/** Creates a sample store. It and our records of it live in a new temporary folder, the sandbox. */
export function makeSample({ now }: HomeContext): { store: StoreRef; sandbox: string } {
  const sandbox = fs.realpathSync.native(fs.mkdtempSync(path.join(tmpdir(), 'session-keeper-sample-')));
  return { sandbox, store: writeSample(path.join(sandbox, 'sample'), now) };
}
