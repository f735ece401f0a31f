import * as fs from 'node:fs';
import { hostname } from 'node:os';
import * as path from 'node:path';
import * as z from 'zod';
import { unlessItFails } from '../../core/errors';
import { KIB } from '../../core/sizes';
import { DAY, MINUTE } from '../../core/times';
import { entriesOf, peekJson, statOf } from '../../system/files';
import { isRunning } from '../../system/processes';
import type { Scanned } from '../files/measuring';
import { PROCESSES } from './locator';

/** Claude Code takes no lock, and earlier versions leave no sign of a process, so a recent write counts as use. */
export const QUIET_MS = 10 * MINUTE;

const processSchema = z.object({
  sessionId: z.string(),
  procStart: z.union([z.string(), z.number()]).nullish(),
  pidDomain: z.string().nullish(),
});

/** Where a process id means the same as it does to us, in lower case. */
function ownDomain(): string {
  if (process.platform === 'darwin') return 'darwin';
  if (process.platform === 'win32') return `win32:${hostname().toLowerCase()}`;
  const machine = unlessItFails(() => fs.readFileSync('/etc/machine-id', 'utf8').trim()) ?? '';
  return `${process.platform}:${machine}:${unlessItFails(() => fs.readlinkSync('/proc/self/ns/pid')) ?? ''}`;
}

/** Field 22 of the process's status. The second field is its name, which can hold anything. */
function startOf(pid: number): string | undefined {
  const status = unlessItFails(() => fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
  return status?.slice(status.lastIndexOf(')') + 2).split(' ')[19];
}

/** A process's file stays after a kill, and its id may since have gone to another process. */
export function readProcesses(root: string) {
  const folder = path.join(root, PROCESSES);
  const found = {
    /** The sessions that may be open, and so are never changed. */
    open: new Set<string>(),
    /** Those whose process we have seen. Only Linux tells us that a process id has not gone to another program. */
    surelyOpen: new Set<string>(),
    /** The files of processes on another machine or in a container. We cannot see whether those have ended. */
    foreign: new Array<string>(),
    /** What cannot be read and may stand for a running process, which could have any session open. */
    unreadable: undefined as string | undefined,
  };
  try {
    for (const { name } of entriesOf(folder)) {
      if (!/^[1-9]\d*\.json$/.test(name)) continue;
      const [file, pid] = [path.join(folder, name), parseInt(name, 10)];
      const told = processSchema.safeParse(peekJson(file, 256 * KIB)).data;
      if (!told) {
        if (isRunning(pid) && statOf(file)) found.unreadable = file;
        continue;
      }
      const isForeign = told.pidDomain != null && told.pidDomain.toLowerCase() !== ownDomain();
      const start = startOf(pid);
      const isAnother = start !== undefined && told.procStart != null && String(told.procStart) !== start;
      if (isForeign) found.foreign.push(file);
      if (isForeign || (isRunning(pid) && !isAnother)) found.open.add(told.sessionId);
      if (!isForeign && start !== undefined && !isAnother) found.surelyOpen.add(told.sessionId);
    }
  } catch {
    found.unreadable = folder;
  }
  return found;
}

/** The writer's clock may be ahead of ours, but a date far in the future is a mistake and no sign of use. */
export const isJustWritten = ({ modifiedAt, isJustRestored }: Scanned, now: number): boolean =>
  !isJustRestored && modifiedAt > now - QUIET_MS && modifiedAt < now + DAY;
