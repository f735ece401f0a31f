import * as fs from 'node:fs';
import * as path from 'node:path';
import { ClaudeHome } from '../../support/claude-code-store';
import { CodexHome, idOf } from '../../support/codex-store';
import { TestStore, writeResumeFile } from '../../support/vtcode-store';
import { bundleCensus, filesUnder, namesIn, type Sighting } from './census';
import type { Scenario } from './scenarios';

/** Every file with a session's id in its path belongs to that session. */
function stageOf(root: string, ids: string[]) {
  const owners = new Map(
    filesUnder(root).flatMap((name) => ids.filter((id) => name.includes(id)).map((id) => [name, id] as const)),
  );
  return {
    census: () => bundleCensus(root, owners),
    outcome: () => namesIn(root).filter((name) => name.includes('moving')),
  };
}

export const OLD_SESSION = idOf(1);

/** An old session with side files in three folders, and a recent one. */
export function claudeCode(workspace: string) {
  const home = new ClaudeHome(workspace);
  const ids = [home.add(undefined, { daysOld: 20, id: OLD_SESSION }), home.add()];
  home.beside(OLD_SESSION, 'tool-results/big.txt', 'the only whole copy', 20);
  home.file(`file-history/${OLD_SESSION}/abc@v1`, 'before the edit', 20);
  home.file(`debug/${OLD_SESSION}.txt`, 'what happened', 20);
  return stageOf(path.join(workspace, '.claude'), ids);
}

/** An old session with a revert and a subagent, and a recent one. */
export function codex(workspace: string) {
  const home = new CodexHome(workspace);
  home.add(1);
  home.add(1, { revert: 9, base: 1 });
  home.add(2, { parent: 1 });
  home.add(3, { ageDays: 2 });
  return stageOf(home.root, [1, 2, 3].map(idOf));
}

/** The last of these flags is struck. Codex is left out, since it makes its own change. */
export const renamedProject =
  (...flags: string[]): Scenario =>
  async (workspace, keeper) => {
    const home = new ClaudeHome(process.env.HOME);
    const old = home.project;
    for (const id of [home.add(), home.add()]) home.beside(id, `subagents/agent-${id}.jsonl`, 'what the subagent said');
    for (const name of ['MEMORY.md', 'pears.md']) home.file(`${home.folderOf()}/memory/${name}`, name);
    const resumeFile = writeResumeFile(new TestStore(old).add(), [['Fix the cart', 'Done.']], old);
    for (const folder of [old, home.root]) await keeper('--dir', folder, 'list');
    fs.renameSync(old, workspace);
    const commands = flags.map((flag) => ['relink', old, '--with-sessions', flag]);
    for (const command of [['list'], ...commands.slice(0, -1)]) await keeper(...command);
    const projects = path.join(home.root, 'projects');
    const files = () =>
      [...filesUnder(projects).map((name) => path.join(projects, name)), resumeFile].map(
        (file) => [file, fs.readFileSync(file, 'utf8')] as const,
      );
    return {
      command: commands.at(-1)!,
      // Wherever a file lies, it may differ only by whole lines that tell of a move, or in the project that it names.
      census: () =>
        files().map(([file, text]): Sighting => ({
          id: path.basename(file),
          place: 'store',
          digest:
            file === resumeFile ? text.replace(workspace, old) : text.replace(/^\{"type":"relocated".*\}\n/gm, ''),
        })),
      outcome: () => files().map(([file, text]) => [file, text.replace(/"relocatedAt":\d+/g, '')]),
    };
  };
