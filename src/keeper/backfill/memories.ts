import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { asRule, endsInComment, ruleKey, rulesIn, spaceWarning, withMendedRules } from '../../core/backfill/rules';
import { maskSecrets } from '../../core/backfill/secrets';
import { KeeperError } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { sentences } from '../../core/text';
import { decodeForEditing, decodeText, isRealFolder, readBytes, statOf, unlessMissing } from '../../system/files';
import { ensureFolders, keepOwnership, writeAtomically } from '../../system/writing';
import { changeStore } from '../library/intent';
import { BackfillFiles, type Staged } from '../records/backfill-files';
import type { Context } from '../records/context';

/** The agent reads the file at every start, so it must stay short. */
const MAX_RULES = 100;
const HEADING = '# Lessons from earlier sessions\n\n';

function rulesFileOf({ store }: Context): { file: string; bytes: Buffer; folders: string[] } {
  if (!store.rulesFile) throw new KeeperError('unsupported', t`${store.owner} has no file for project instructions.`);
  const folders = store.rulesFile.slice(0, -1);
  const file = path.join(store.ref.root, ...store.rulesFile);
  const bytes = isRealFolder(store.ref.root, folders) ? unlessMissing(() => readBytes(file, MIB)) : undefined;
  return { file, folders, bytes: bytes ?? Buffer.alloc(0) };
}

const stagedEntries = ({ records }: Context): Staged[] => new BackfillFiles(records).staged.read()?.entries ?? [];

/** Masked again, since the release that staged a line may have known fewer kinds of secret. */
export const stagedMemories = (context: Context): Staged[] =>
  stagedEntries(context).map((entry) => ({ ...entry, text: maskSecrets(entry.text) }));

interface Outlook {
  file: string;
  /** Set if the agent would not read the rules, or would be close to the size of instructions that it reads. */
  warning: string | null;
  /** A new instruction file, whose one line makes the agent read the rules. */
  importer: { file: string; line: string } | null;
}

/** What the file would be with those of `texts` that it lacks. */
function withRules({ store }: Context, text: string, texts: string[]) {
  const known = new Set(rulesIn(text).map(ruleKey));
  const fresh = texts.filter((each) => {
    const key = ruleKey(asRule(each));
    return !known.has(key) && known.add(key);
  });
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const start = text === '' ? HEADING : text.endsWith('\n') ? text : text + newline;
  const after = fresh.length === 0 ? text : start + fresh.map((each) => asRule(each) + newline).join('');
  const space = store.instructionSpace?.();
  const missing = after === '' ? null : space?.missingImport;
  // An instruction file that already exists is the user's own, so we only say what to add to it.
  const importer = missing && texts.length > 0 && !statOf(missing.file) ? missing : null;
  const warning = sentences(
    missing &&
      !importer &&
      t`${store.owner} will not read these rules, because ${missing.why}. To make it read them, add the line ${missing.line} to ${missing.file}.`,
    space && spaceWarning(store.owner, space, Buffer.byteLength(after)),
  );
  return { fresh, after, importer, warning: warning || null };
}

/** Returns the rules file, and those of `texts` that it does not hold yet. Writes nothing. */
export function unremembered(context: Context, { texts }: { texts: string[] }): Outlook & { texts: string[] } {
  const { file, bytes } = rulesFileOf(context);
  const { fresh, warning, importer } = withRules(context, decodeText(bytes), texts);
  return { file, texts: fresh, warning, importer };
}

/** Appends to the rules file, and leaves the user's own text as it is. */
export function remember(context: Context, { texts }: { texts: string[] }): Promise<Outlook & { added: number }> {
  return changeStore(context, () => {
    const { file, folders, bytes } = rulesFileOf(context);
    const before = decodeForEditing(bytes, file);
    const mended = withMendedRules(before, [...texts, ...stagedEntries(context).map(({ text }) => text)]);
    const { fresh, after, warning, importer } = withRules(context, mended, texts);
    if (fresh.length > 0 && rulesIn(after).length > MAX_RULES)
      throw new KeeperError(
        'too-long',
        t`${file} would have over ${MAX_RULES} lines, and the agent reads them all at every start. Choose fewer memories, or shorten the file.`,
      );
    if (fresh.length > 0 && endsInComment(mended))
      throw new KeeperError(
        'open-comment',
        t`${file} has a comment that is never closed, which would hide new rules from the agent. Close it with --> first.`,
      );
    if (after !== before) {
      ensureFolders(context.store.ref.root, folders);
      writeAtomically(file, after, statOf(file));
    }
    if (importer) {
      fs.writeFileSync(importer.file, `${importer.line}\n`, { flag: 'wx' });
      keepOwnership(importer.file, path.dirname(importer.file));
    }
    return { file, added: fresh.length, warning, importer };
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
