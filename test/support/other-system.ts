import * as path from 'node:path';
import { scratchFolder, writeFile } from './scratch';

/** While `work` runs, the command line takes itself to be on this platform. `script` imitates what else differs there. */
export function asIfOn<T>(platform: NodeJS.Platform, work: () => T, script = ''): T {
  const preload = writeFile(
    path.join(scratchFolder(), 'preload.cjs'),
    `Object.defineProperty(process, 'platform', { value: '${platform}' });
    const fs = require('node:fs');
    const refused = (code, syscall, path) => Object.assign(new Error(code), { code, syscall, path });
    ${script}`,
  );
  process.env.NODE_OPTIONS = `--require ${preload}`;
  try {
    return work();
  } finally {
    delete process.env.NODE_OPTIONS;
  }
}
