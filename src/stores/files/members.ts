import { compareText } from '../../core/items';
import type { Job } from '../../core/job';
import { chunksOf, readChunks } from '../../system/chunks';
import { childPath, entriesOf, isRealFolder, statOf } from '../../system/files';
import type { LogSource, Member } from '../abilities';

export type OnDisk = Member & { path: string };

/** A file, or a folder and all that is in it, one at a time. Links are listed, never followed. */
export function* membersAt(path: string, name: string): Generator<OnDisk> {
  const stats = statOf(path);
  if (!stats) return;
  yield { name, path, type: stats.isDirectory() ? 'directory' : stats.isFile() ? 'file' : 'other' };
  if (!stats.isDirectory()) return;
  for (const entry of entriesOf(path).sort((a, b) => compareText(a.name, b.name))) {
    const [childName, child] = [name === '' ? entry.name : `${name}/${entry.name}`, childPath(path, entry.name)];
    if (entry.isDirectory()) yield* membersAt(child, childName);
    else yield { name: childName, path: child, type: entry.isFile() ? 'file' : 'other' };
  }
}

/** Only the regular files among them. */
export const filesAmong = (members: Iterable<OnDisk>): OnDisk[] => [...members].filter(({ type }) => type === 'file');

export const foldersAbove = (name: string): string[] => name.split('/').slice(0, -1);

/** The entries of a folder inside the store, by their names there. One that a link leads to has none. */
export const namesIn = (root: string, folder: string): string[] =>
  isRealFolder(root, folder.split('/'))
    ? entriesOf(childPath(root, folder)).map(({ name }) => `${folder}/${name}`)
    : [];

/** A session's files besides its log, for reading. They are listed when first asked for. */
export function othersToRead(
  id: string,
  job: Job,
  list: () => Iterable<OnDisk>,
  bytes = 0,
): NonNullable<LogSource['others']> {
  let files: Map<string, string> | undefined;
  const listed = () => (files ??= new Map(filesAmong(list()).map((file) => [file.name, file.path])));
  const read = (file: string | undefined) => (file === undefined ? chunksOf() : readChunks(file, job));
  return {
    id,
    job,
    bytes,
    isEmpty: false,
    names: () => Promise.resolve([...listed().keys()]),
    read: (name) => read(listed().get(name)),
  };
}
