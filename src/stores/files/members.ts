import { compareText } from '../../core/items';
import { childPath, entriesOf, statOf } from '../../system/files';
import type { Member } from '../abilities';

type OnDisk = Member & { path: string };

/** A file, or a folder and all that is in it. Links are listed, never followed. */
export function membersAt(path: string, name: string): OnDisk[] {
  const stats = statOf(path);
  if (!stats?.isDirectory()) return stats ? [{ name, path, type: stats.isFile() ? 'file' : 'other' }] : [];
  const inside = entriesOf(path)
    .sort((a, b) => compareText(a.name, b.name))
    .flatMap((entry): OnDisk[] => {
      const [childName, child] = [name === '' ? entry.name : `${name}/${entry.name}`, childPath(path, entry.name)];
      return entry.isDirectory()
        ? membersAt(child, childName)
        : [{ name: childName, path: child, type: entry.isFile() ? 'file' : 'other' }];
    });
  return [{ name, path, type: 'directory' }, ...inside];
}
