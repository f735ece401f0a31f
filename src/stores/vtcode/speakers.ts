import * as fs from 'node:fs';
import * as path from 'node:path';
import type { Distrust } from '../../core/backfill/outcomes';
import { unlessItFails } from '../../core/errors';
import { KIB } from '../../core/sizes';
import { childPath, stampOf, statOf } from '../../system/files';
import { rememberBy } from '../../system/remember';
import { firstMatchIn } from '../files/mentions';
import { filesAt } from '../files/traces';
import { LOG, possibleParents, SESSIONS } from './layout';
import { configFolder, earlierFolder, stateFolder } from './user-folders';

// Prompts that VT Code logs as the user's, and that only files outside the log show to be someone else's.

/** The runs are read again for each new session, and this often, since a run's log may name its session a moment later. */
const RUNS_FRESH_MS = 10_000;

/** The scheduler keeps a second log of each run, and never deletes it. */
export const scheduledLogs = (): string[] =>
  filesAt(path.join(stateFolder(), 'scheduled_tasks', 'runs')).filter((file) => path.basename(file) === LOG);

export function speakersIn(root: string) {
  const scheduled = rememberBy(
    () =>
      [unlessItFails(() => stampOf(statOf(childPath(root, SESSIONS)))), Math.floor(Date.now() / RUNS_FRESH_MS)].join(),
    () => new Set(scheduledLogs().map((log) => firstMatchIn(log, /"thread_id": ?"([^"]+)"/, 4 * KIB))),
  );
  return {
    distrustOf: (id: string): Distrust | null =>
      possibleParents(id).length > 0 ? 'subagent' : scheduled().has(id) ? 'scheduled' : null,
    /** Such a command puts its template into the input box, so that the next line submitted is the template's text. */
    isTemplate: (command: string): boolean => {
      const name = /^\s*\/([\w-]+)(?:\s|$)/.exec(command)?.[1]?.toLowerCase();
      const folders = [root, configFolder(), earlierFolder()];
      return !!name && folders.some((folder) => fs.existsSync(path.join(folder, 'prompts/templates', `${name}.md`)));
    },
  };
}
export type Speakers = ReturnType<typeof speakersIn>;
