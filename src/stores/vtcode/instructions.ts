import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import ignore from 'ignore';
import * as z from 'zod';
import type { InstructionSpace } from '../../core/backfill/rules';
import { unlessItFails } from '../../core/errors';
import { KIB, MIB } from '../../core/sizes';
import { entriesOf, readTextOrNothing, realPathOf, statOf } from '../../system/files';
import { workTreeOf } from '../../system/git';
import { configFolder, configured, earlierFolder } from './user-folders';

// The result only decides a warning, so what cannot be read counts as absent.

export const RULES_FILE = ['rules', 'session-keeper.md'];
const DEFAULT_LIMIT_BYTES = 16 * KIB;

const configSchema = z.object({ agent: z.object({ instruction_max_bytes: z.int().min(0) }) });

/** Through a link, as VT Code reads it: `CLAUDE.md` is often one. No file is opened. */
const sizeOf = (file: string): number => unlessItFails(() => fs.statSync(file).size) ?? 0;

const rulesUnder = (folder: string): string[] =>
  (unlessItFails(() => entriesOf(folder)) ?? []).flatMap((entry) => {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) return rulesUnder(file);
    return entry.name.endsWith('.md') && entry.name.toLowerCase() !== 'readme.md' ? file : [];
  });

const textOf = (file: string): string => unlessItFails(() => readTextOrNothing(realPathOf(file), MIB)) ?? '';

const AGENTS_FILES = ['AGENTS.override.md', 'AGENTS.md'];
const IGNORE_FILES = ['.gitignore', '.ignore', '.vtcodegitignore'];

/** In a project's folder, unlike the user's, the override takes the place of the other file. */
const agentsFileIn = (folder: string): string =>
  AGENTS_FILES.map((name) => path.join(folder, name)).find((file) => statOf(file)) ?? path.join(folder, 'AGENTS.md');
const instructionsIn = (folder: string): string[] => [agentsFileIn(folder), path.join(folder, 'CLAUDE.md')];

const foldersUpTo = (top: string, folder: string): string[] =>
  folder === top ? [top] : [folder, ...foldersUpTo(top, path.dirname(folder))];

/** VT Code starts its walk in the rules folder, so only a pattern that matches the file itself hides it. */
function isIgnored(top: string, file: string): boolean {
  return foldersUpTo(top, path.dirname(file)).some((folder) => {
    const names = path.relative(folder, file).split(path.sep);
    const foldersOnTheWay = names.slice(1).map((_, depth) => `!/${names.slice(0, depth + 1).join('/')}/`);
    const patterns = ['.git/info/exclude', ...IGNORE_FILES].map((name) => textOf(path.join(folder, name)));
    return ignore({ ignorecase: false }).add(patterns.join('\n')).add(foldersOnTheWay).ignores(names.join('/'));
  });
}

/** VT Code looks for rules only at the top of a repository. Elsewhere an instruction file has to import ours. */
function missingImport(root: string, top: string): InstructionSpace['missingImport'] {
  const workspace = path.dirname(root);
  const name = [path.basename(root), ...RULES_FILE].join('/');
  const isFound = workspace === top && !isIgnored(top, path.join(root, ...RULES_FILE));
  const imports = (file: string): boolean => textOf(file).replaceAll('@./', '@').split(/\s/).includes(`@${name}`);
  if (isFound || instructionsIn(workspace).some(imports)) return null;
  const why =
    workspace === top
      ? t`an ignore file, such as .gitignore, hides them`
      : t`this folder is not the top of a git repository`;
  return { why, file: agentsFileIn(workspace), line: `@${name}` };
}

/** All instruction files share one limit, and the workspace's rules come last. What they import is not counted. */
export function instructionSpace(root: string): InstructionSpace {
  const workspace = path.dirname(root);
  const top = workTreeOf(workspace) ?? path.parse(workspace).root;
  const userFolders = [homedir(), earlierFolder(), path.join(homedir(), '.config/vtcode'), configFolder()];
  const files = [
    ...userFolders.flatMap((folder) => AGENTS_FILES.map((name) => path.join(folder, name))),
    ...foldersUpTo(top, workspace).flatMap(instructionsIn),
    ...[...userFolders, path.join(top, path.basename(root))].flatMap((folder) =>
      rulesUnder(path.join(folder, 'rules')),
    ),
  ];
  const others = new Set(files.map(realPathOf));
  others.delete(realPathOf(path.join(root, ...RULES_FILE)));
  return {
    limitBytes: configured(root, configSchema)?.agent.instruction_max_bytes ?? DEFAULT_LIMIT_BYTES,
    othersBytes: [...others].reduce((sum, file) => sum + sizeOf(file), 0),
    setting: 'agent.instruction_max_bytes',
    missingImport: missingImport(root, top),
  };
}
