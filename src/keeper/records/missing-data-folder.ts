import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { localFolderOf } from '../../system/data-folder';

/** Exists once this user has used the data folder. */
export const usageNoteOf = (dataFolder: string): string => path.join(localFolderOf(dataFolder), 'data-folder.json');

/** The folder itself proves nothing, since it may be the place where a disk is mounted. */
export const holdsRecords = (dataFolder: string): boolean =>
  ['stores', 'machine.json', 'timer'].some((name) => existsSync(path.join(dataFolder, name)));

/**
 * Set if the data folder was used before, and is now gone or empty. `perform` then refuses every operation that is not
 * marked `worksWithoutData`.
 */
export function missingDataFolder(dataFolder: string): KeeperError | null {
  if (!existsSync(usageNoteOf(dataFolder)) || holdsRecords(dataFolder)) return null;
  return new KeeperError(
    'no-data-folder',
    t`The data folder ${dataFolder}, which held your archive and pins, is missing or empty. Connect its disk, or set the right folder. Until then nothing is copied or removed. To go on without it, start afresh ("session-keeper relink --afresh").`,
  );
}
