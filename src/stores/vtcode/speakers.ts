import { createHash } from 'node:crypto';
import * as path from 'node:path';
import { unlessItFails } from '../../core/errors';
import { KIB, MIB } from '../../core/sizes';
import { childPath, readTextOrNothing, stampOf, statOf } from '../../system/files';
import { rememberBy } from '../../system/remember';
import { firstMatchIn } from '../files/mentions';
import { filesAt, pathsIn } from '../files/traces';
import { LOG, SESSIONS } from './layout';
import { skillAskedBy } from './typed-text';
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
  const folders = [root, configFolder(), earlierFolder()].map((folder) => path.join(folder, 'prompts/templates'));
  const templateFile = (key: number): string | undefined =>
    folders.flatMap((folder) => pathsIn(folder)).find((file) => keyOf(path.basename(file)) === key);
  return {
    isScheduled: (id: string): boolean => scheduled().has(id),
    /** Whether this prompt has the words of the template that `templateAskedBy` gave. The user may have typed others. */
    isFromTemplate: (key: number, prompt: string): boolean => {
      const file = templateFile(key);
      const words = file && longestWordsOf(unlessItFails(() => readTextOrNothing(file, MIB)) ?? '');
      return !!words && evenlySpaced(prompt).includes(words);
    },
  };
}
export type Speakers = ReturnType<typeof speakersIn>;

const keyOf = (fileName: string): number => createHash('sha256').update(fileName.toLowerCase()).digest().readUInt32BE();

/** `/name` puts the template of that name, if there is one, into the input box. A cursor holds only numbers, and 0 is none. */
export function templateAskedBy(command: string): number {
  const name = /^\s*\/([\w-]+)(?:\s|$)/.exec(command)?.[1];
  return name === undefined || skillAskedBy(command) ? 0 : keyOf(`${name}.md`);
}

const evenlySpaced = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** The longest part that is the same whatever the arguments are. Front matter is not sent. */
const longestWordsOf = (template: string): string =>
  template
    .replace(/^---\r?\n[^]*?\n---\r?\n/, '')
    .split(/\$(?:@|ARGUMENTS|\d+)/)
    .map(evenlySpaced)
    .reduce((longest, part) => (part.length > longest.length ? part : longest));
