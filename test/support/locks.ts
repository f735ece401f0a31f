import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import which from 'which';

const held = new Set<() => Promise<void>>();

// Where util-linux is missing, as on macOS, Perl makes the same system call.
const PERL_HOLDER = 'open(F, "<", $ARGV[0]) or die; flock(F, $ARGV[1]) or die; $| = 1; print "held\\n"; <STDIN>';

/** Holds a real `flock` from another process, as a running VT Code does. */
export async function holdLock(file: string, mode: 'exclusive' | 'shared' = 'exclusive'): Promise<() => Promise<void>> {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  if (!fs.existsSync(file)) fs.writeFileSync(file, '');
  const holder = which.sync('flock', { nothrow: true })
    ? spawn('flock', [`--${mode}`, file, 'sh', '-c', 'echo held; cat'])
    : spawn('perl', ['-e', PERL_HOLDER, file, mode === 'shared' ? '1' : '2']);
  await once(holder.stdout, 'data');
  const release = async (): Promise<void> => {
    if (!held.delete(release)) return;
    holder.stdin.end();
    await once(holder, 'exit');
  };
  held.add(release);
  return release;
}

export async function releaseLocks(): Promise<void> {
  for (const release of held) await release();
}
