import * as path from 'node:path';
import { ClaudeHome } from '../../support/claude-code-store';
import { CodexHome, idOf } from '../../support/codex-store';
import { bundleCensus, filesUnder, namesIn } from './census';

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
