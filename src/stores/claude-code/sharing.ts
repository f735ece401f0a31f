import * as path from 'node:path';
import { realPathOf } from '../../system/files';
import { isWithin } from '../../system/probes';
import { rememberBy } from '../../system/remember';
import type { Sharing } from '../files/layout';
import { promptsReader } from '../files/other-history';
import { pathsIn } from '../files/traces';
import { USUAL_NAME } from './locator';
import { PASTES } from './names';
import { LOCAL_SETTINGS, SETTINGS, settingsIn } from './settings';

const PLAN = /^plans\/[\w-]+\.md$/;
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
function movedPlans(root: string, projects: readonly string[]): [string, string][] {
  const usual = settingsIn(path.join(root, SETTINGS))?.plansFolder;
  return projects.flatMap((project) => {
    const own = [LOCAL_SETTINGS, SETTINGS].map((name) => settingsIn(path.join(project, USUAL_NAME, name))?.plansFolder);
    const given = own.find(Boolean) ?? usual;
    const folder = given && realPathOf(path.resolve(project, given));
    const files = folder && isWithin(folder, realPathOf(project)) ? pathsIn(folder) : [];
    return files
      .map((file): [string, string] => [`plans/${path.basename(file)}`, file])
      .filter(([name]) => PLAN.test(name));
  });
}

/** A log names its plans, which sessions can share, and a subagent's is named after its session's. The prompt history names the pastes. */
export function sharingOf(root: string, projects: () => readonly string[]): Sharing {
  const prompts = promptsReader(root);
  const senders = rememberBy(prompts, () => sendersOfPastes(prompts() ?? new Map()));
  return {
    folders: ['plans', PASTES],
    moved: () => movedPlans(root, projects()),
    mention: /"slug": ?"([\w-]{1,255})"/g,
    isPlace: (name) => PLAN.test(name) || PASTE.test(name),
    keysOf: (name) =>
      PASTE.test(name)
        ? (senders().get(path.basename(name)) ?? [])
        : [/^plans\/(.+)\.md$/, /^plans\/(.+)-agent-[\w-]+\.md$/].flatMap((each) => each.exec(name)?.[1] ?? []),
  };
}
