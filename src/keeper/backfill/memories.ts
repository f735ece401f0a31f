import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { claimKey } from '../../core/backfill/scoring';
import { KeeperError } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { decodeForEditing, decodeText, isRealFolder, readBytes, statOf, unlessMissing } from '../../system/files';
import { ensureFolders, writeAtomically } from '../../system/writing';
import type { Context } from '../context';
import { changeStore } from '../locking';
import { BackfillFiles, type Staged } from './files';

/** The agent reads the file at every start, so it must stay short. */
const MAX_RULES = 100;
const HEADING = '# Lessons from earlier sessions\n\n';

/** Escapes the text so that it cannot become a link, a comment or an `@file` import. */
const asRule = (text: string): string => `- ${oneLine(text).replace(/(\\*)([<[@])/g, '$1$1\\$2')}`;

function rulesFileOf({ store }: Context): { file: string; bytes: Buffer; folders: string[] } {
  if (!store.rulesFile) throw new KeeperError('unsupported', t`${store.owner} has no file for project instructions.`);
  const folders = store.rulesFile.slice(0, -1);
  const file = path.join(store.ref.root, ...store.rulesFile);
  const bytes = isRealFolder(store.ref.root, folders) ? unlessMissing(() => readBytes(file, MIB)) : undefined;
  return { file, folders, bytes: bytes ?? Buffer.alloc(0) };
}

const rulesIn = (text: string): string[] => text.split('\n').filter((row) => row.startsWith('- '));

export const stagedMemories = ({ records }: Context): Staged[] =>
  new BackfillFiles(records).staged.read()?.entries ?? [];

/** Returns the rules file, and those of `texts` that it does not hold yet. */
export function unremembered(context: Context, { texts }: { texts: string[] }): { file: string; texts: string[] } {
  const { file, bytes } = rulesFileOf(context);
  const known = new Set(rulesIn(decodeText(bytes)).map(claimKey));
  return {
    file,
    texts: texts.filter((each) => !known.has(claimKey(asRule(each))) && known.add(claimKey(asRule(each)))),
  };
}

/** Appends to the rules file, and leaves the user's own text as it is. */
export function remember(context: Context, request: { texts: string[] }): Promise<{ file: string; added: number }> {
  return changeStore(context, () => {
    const { file, folders, bytes } = rulesFileOf(context);
    const added = unremembered(context, request).texts.map(asRule);
    if (added.length === 0) return { file, added: 0 };
    const text = decodeForEditing(bytes, file);
    if (rulesIn(text).length + added.length > MAX_RULES)
      throw new KeeperError(
        'too-long',
        t`${file} would have over ${MAX_RULES} lines, and the agent reads them all at every start. Choose fewer memories, or shorten the file.`,
      );
    const newline = text.includes('\r\n') ? '\r\n' : '\n';
    ensureFolders(context.store.ref.root, folders);
    const start = text === '' ? HEADING : text.endsWith('\n') ? text : text + newline;
    writeAtomically(file, start + added.map((rule) => rule + newline).join(''), statOf(file));
    return { file, added: added.length };
  });
}

/** The rules file, if it may hold a memory from one of these sessions. The user may have reworded it, so it stays. */
export function rulesQuoting(context: Context, ids: ReadonlySet<string>): string[] {
  const { store, records } = context;
  const file = store.rulesFile && path.join(store.ref.root, ...store.rulesFile);
  if (file === undefined || !statOf(file)) return [];
  try {
    // After a rollback, nothing tells any more where a memory came from.
    const sources = new BackfillFiles(records).sources();
    return sources.size === 0 || [...ids].some((id) => sources.has(id)) ? [file] : [];
  } catch {
    return [file];
  }
}
