import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { parse } from 'smol-toml';
import * as z from 'zod';
import type { InstructionSpace } from '../../core/backfill/rules';
import { KIB, MIB } from '../../core/sizes';
import { entriesOf, readTextOrNothing, realPathOf } from '../../system/files';

export const RULES_FILE = ['rules', 'session-keeper.md'];
const DEFAULT_LIMIT_BYTES = 16 * KIB;

const configSchema = z.object({ agent: z.object({ instruction_max_bytes: z.int().min(0) }) });

/** The result only decides a warning, so what cannot be read counts as absent. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Through a link, as VT Code reads it: `CLAUDE.md` is often one. No file is opened. */
const sizeOf = (file: string): number => attempt(() => fs.statSync(file).size) ?? 0;

const rulesUnder = (folder: string): string[] =>
  (attempt(() => entriesOf(folder)) ?? []).flatMap((entry) => {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) return rulesUnder(file);
    return entry.name.endsWith('.md') && entry.name.toLowerCase() !== 'readme.md' ? file : [];
  });

/** All instruction files share one limit, and the workspace's rules come last. What they import is not counted. */
export function instructionSpace(root: string): InstructionSpace {
  const [workspace, home] = [path.dirname(root), homedir()];
  const userFolders = [path.join(home, '.vtcode'), path.join(home, '.config/vtcode')];
  const agentsFiles = (folder: string) => ['AGENTS.override.md', 'AGENTS.md'].map((name) => path.join(folder, name));
  const files = [
    ...[home, ...userFolders].flatMap(agentsFiles),
    // Only in the workspace does the override take the place of the other file.
    ...agentsFiles(workspace).filter(sizeOf).slice(0, 1),
    path.join(workspace, 'CLAUDE.md'),
    ...[...userFolders, root].flatMap((folder) => rulesUnder(path.join(folder, 'rules'))),
  ];
  const others = new Set(files.map(realPathOf));
  others.delete(realPathOf(path.join(root, ...RULES_FILE)));
  const limitIn = (folder: string) =>
    attempt(() => configSchema.parse(parse(readTextOrNothing(path.join(folder, 'vtcode.toml'), MIB))));
  return {
    limitBytes: (limitIn(workspace) ?? limitIn(root))?.agent.instruction_max_bytes ?? DEFAULT_LIMIT_BYTES,
    othersBytes: [...others].reduce((sum, file) => sum + sizeOf(file), 0),
    setting: 'agent.instruction_max_bytes',
  };
}
