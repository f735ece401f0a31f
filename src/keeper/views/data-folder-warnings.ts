import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import type { Note } from '../../stores/store';
import { unmovedDataFolder, usualDataFolder } from '../../system/data-folder';
import { realPathOf } from '../../system/files';
import { workTreeOf } from '../../system/git';
import type { Context } from '../records/context';

/** Warns of places where archives could be lost along with a project. */
export function dataFolderWarnings({ dataFolder, store, caller }: Context): Note[] {
  if (caller.sandbox) return [];
  const warnings: Note[] = [];
  const workTree = existsSync(dataFolder) ? workTreeOf(realPathOf(dataFolder)) : undefined;
  // People who keep their home folder in git do not clean it, and the usual data folder lies there.
  if (workTree !== undefined && workTree !== realPathOf(homedir()))
    warnings.push({
      text: t`The data folder is inside a git work tree`,
      detail: t`"git clean" in ${workTree} would delete your archives. Move ${dataFolder} elsewhere, and point SESSION_KEEPER_HOME or the dataFolder setting at it.`,
    });
  if (dataFolder === unmovedDataFolder())
    warnings.push({
      text: t`The data folder would be deleted with the editor`,
      detail: t`${dataFolder} could not be moved to ${usualDataFolder()}. Make sure that this can be written and has room, and restart the editor.`,
    });
  // Release 0.1.0 did not expand `~` in this variable, and made a folder of that name wherever it ran.
  const unexpanded = process.env.SESSION_KEEPER_HOME ?? '';
  const stray = [path.dirname(store.ref.root), process.cwd(), homedir()]
    .map((folder) => path.resolve(folder, unexpanded))
    .find((folder) => unexpanded.startsWith('~') && folder !== dataFolder && existsSync(path.join(folder, 'stores')));
  if (stray !== undefined)
    warnings.push({
      text: t`Some records are in a folder named ~`,
      detail: t`${stray} may hold archives and pins. They are not used until you move its contents to ${dataFolder}.`,
    });
  return warnings;
}
