import type { Dirent } from 'node:fs';
import { t } from '@vscode/l10n';
import { errorSentence } from '../core/errors';
import { entriesOf, realPathOf, statOf } from '../system/files';
import { isWithin } from '../system/probes';

// The reasons that all stores have for passing over a place, each with what the user can do about it.

export interface PassedOver {
  /** The file or folder, by its absolute path. */
  path: string;
  /** Whole sentences that name the path, say why it was passed over, and say what the user can do. */
  message: string;
}

/** Nothing if it leads to a place inside `listed`, whose sessions are seen there. One that leads nowhere may be to a disk that is away. */
export function linkAt(path: string, listed?: string): PassedOver[] {
  const target = realPathOf(path);
  if (listed !== undefined && target !== path && isWithin(target, realPathOf(listed))) return [];
  const message = t`${path} is a link, and links are not followed. Put what it points to in its place, or mount that there.`;
  return [{ path, message }];
}

/** For places that should be real files or folders, if they exist. */
export function linksAmong(paths: readonly string[]): PassedOver[] {
  return paths.flatMap((path) => {
    try {
      return statOf(path)?.isSymbolicLink() ? linkAt(path) : [];
    } catch (error) {
      return unreadableAt(path, error);
    }
  });
}

export const unreadableAt = (path: string, error: unknown): PassedOver => ({
  path,
  message: t`${path} cannot be read (${errorSentence(error).replace(`: ${path}`, '')}). Give your user the right to read it, or move it away.`,
});

export const misnamedAt = (path: string, owner: string): PassedOver => ({
  path,
  message: t`${path} looks like a session, but ${owner} gives none such a name. Give it back its name and form, or move it away.`,
});

export const rowsWithoutSession = (path: string): PassedOver => ({
  path,
  message: t`${path} has messages that no listed session shows, so no copy has them. To keep them, back up that file.`,
});

/** A folder that cannot be listed has no entries, and is added to `passedOver`. */
export function entriesOrPassOver(folder: string, passedOver: PassedOver[]): Dirent[] {
  try {
    return entriesOf(folder);
  } catch (error) {
    passedOver.push(unreadableAt(folder, error));
    return [];
  }
}

/** Several stores can pass over the same place, as VT Code's do with its resume files. */
export const distinctPlaces = (places: readonly PassedOver[]): PassedOver[] => [
  ...new Map(places.map((place) => [place.path, place])).values(),
];
