import * as path from 'node:path';
import { t } from '@vscode/l10n';
import type { InstructionSpace } from '../../core/backfill/rules';
import { KeeperError } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { isRealFolder, readBytes, realPathOf, statOf, unlessMissing } from '../../system/files';
import { isWithin } from '../../system/probes';
import type { Context } from '../records/context';

/** The file that most agents read. An override takes the other's place. */
const AGENTS_FILES = ['AGENTS.override.md', 'AGENTS.md'] as const;

/** Where memories go, so that the agent reads them. */
export interface RulesFile {
  file: string;
  /** The file lies in these `folders` under `root`. */
  root: string;
  folders: string[];
  bytes: Buffer;
  /** It is the user's own file, in which ours is one section. */
  isShared: boolean;
  space?: InstructionSpace;
}

/** `AGENTS.md` is often a link to `CLAUDE.md`. A cloned repository could point it anywhere. */
function agentsFileIn(project: string): string[] {
  const name = AGENTS_FILES.find((each) => statOf(path.join(project, each))) ?? AGENTS_FILES[1];
  const real = realPathOf(path.join(project, name));
  if (!isWithin(real, project) || !/\.md$/i.test(real))
    throw new KeeperError(
      'not-a-file',
      t`${path.join(project, name)} is a link to something other than a Markdown file of this project, so it is left alone.`,
    );
  return path.relative(project, real).split(path.sep);
}

/** Without a `project`, the store must have a rules file of its own. */
export function rulesFileOf({ store }: Context, project?: string): RulesFile {
  const own = store.rulesFile;
  if (!own && project === undefined)
    throw new KeeperError('unsupported', t`Name the project whose instructions these memories are for.`);
  const root = own || project === undefined ? store.ref.root : realPathOf(project);
  if (!own && !statOf(root)?.isDirectory()) throw new KeeperError('not-a-folder', t`${root} is not a folder.`);
  const names = own ?? store.projectRulesFile ?? agentsFileIn(root);
  const [file, folders] = [path.join(root, ...names), names.slice(0, -1)];
  const bytes = isRealFolder(root, folders) ? unlessMissing(() => readBytes(file, MIB)) : undefined;
  const isShared = !own && !store.projectRulesFile;
  return { file, root, folders, bytes: bytes ?? Buffer.alloc(0), isShared, space: store.instructionSpace?.() };
}
