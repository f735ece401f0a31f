import * as path from 'node:path';
import { realPathOf } from '../../system/files';
import { isLocal, isWithin } from '../../system/probes';
import { rememberBy } from '../../system/remember';
import type { SharedEntry, Sharing } from '../files/layout';
import { promptsReader } from '../files/other-history';
import { pathsIn } from '../files/traces';
import { USUAL_NAME } from './locator';
import { PASTES } from './names';
import { LOCAL_SETTINGS, SETTINGS, settingsIn } from './settings';

const PLAN = /^plans\/[\w-]+\.md$/;
const MOVED_ENDING = /\.moved\.md$/;
const PASTE = new RegExp(String.raw`^${PASTES}/\w+\.txt$`);

/** By a paste's file name, the sessions whose prompts have it. An empty id stands for a prompt of an unknown one. */
export function sendersOfPastes(prompts: ReadonlyMap<string | undefined, string[]>): Map<string, string[]> {
  const senders = new Map<string, string[]>();
  for (const [id = '', lines] of prompts)
    for (const [, hash = ''] of lines.join().matchAll(/"contentHash": ?"(\w+)"/g))
      senders.set(`${hash}.txt`, [...(senders.get(`${hash}.txt`) ?? []), id]);
  return senders;
}

/** Claude Code takes a `plansDirectory` only if it lies inside the project. */
function movedPlans(root: string, project: string): SharedEntry[] {
  const sources = [
    path.join(project, USUAL_NAME, LOCAL_SETTINGS),
    path.join(project, USUAL_NAME, SETTINGS),
    path.join(root, SETTINGS),
  ];
  const given = sources.map((source) => settingsIn(source)?.plansFolder).find(Boolean);
  const folder = given && realPathOf(path.resolve(project, given));
  const files = folder && isWithin(folder, realPathOf(project)) ? pathsIn(folder) : [];
  return files
    .filter((file) => PLAN.test(`plans/${path.basename(file)}`))
    .map((file) => [`plans/${path.basename(file, '.md')}.moved.md`, file]);
}

const usualNameOf = (name: string): string => name.replace(MOVED_ENDING, '.md');

/** A log names its plans, which sessions can share, and a subagent's is named after its session's. The prompt history names the pastes. */
export function sharingOf(root: string): Sharing {
  const prompts = promptsReader(root);
  const senders = rememberBy(prompts, () => sendersOfPastes(prompts() ?? new Map()));
  return {
    folders: ['plans', PASTES],
    moved: { filesIn: (project) => (isLocal(project) ? movedPlans(root, project) : []), usualNameOf },
    mention: /"slug": ?"([\w-]{1,255})"/g,
    isPlace: (name) => PLAN.test(usualNameOf(name)) || PASTE.test(name),
    keysOf: (name) =>
      PASTE.test(name)
        ? (senders().get(path.basename(name)) ?? [])
        : [/^plans\/(.+)\.md$/, /^plans\/(.+)-agent-[\w-]+\.md$/].flatMap(
            (each) => each.exec(usualNameOf(name))?.[1] ?? [],
          ),
  };
}
