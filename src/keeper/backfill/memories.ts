import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { asRule, endsInComment, ruleKey, rulesIn, spaceWarning, withMendedRules } from '../../core/backfill/rules';
import { maskSecrets } from '../../core/backfill/secrets';
import { KeeperError, throwIfCancelled } from '../../core/errors';
import { sentences } from '../../core/text';
import { projectName } from '../../core/wording/agents';
import { decodeForEditing, decodeText, notUtf8, statOf } from '../../system/files';
import { ensureFolders, keepOwnership, writeAtomically } from '../../system/writing';
import { copiesOf } from '../archive/copies';
import { changeStore } from '../library/intent';
import { recentLibrary } from '../library/opening';
import { inProject, namedProjectOf } from '../library/projects';
import { BackfillFiles, type Staged } from '../records/backfill-files';
import type { Context } from '../records/context';
import { assertTrusted } from '../records/locking';
import { rulesFileOf, type RulesFile } from './rules-file';

/** The agent reads the file at every start, so it must stay short. */
const MAX_RULES = 100;
const TITLE = 'Lessons from earlier sessions';

const stagedEntries = ({ records }: Context): Staged[] => new BackfillFiles(records).staged.read()?.entries ?? [];

export interface Memory extends Staged {
  /** The name of the project in which it was said, or `null` if its source does not say. */
  project: string | null;
  /** That is the project in `folders`, or one of its worktrees. */
  isHere: boolean;
}

/** Best first, but those of the project in `folders` before all others. */
export async function stagedMemories(context: Context, request?: { folders: string[] }): Promise<Memory[]> {
  const entries = stagedEntries(context);
  // A store that spans projects knows a session's only after a scan.
  if (context.store.spansProjects && entries.length > 0) await recentLibrary(context).catch(throwIfCancelled);
  const isHere = inProject(context.dataFolder, request?.folders);
  const copies = copiesOf(context.records);
  return entries
    .map((entry) => {
      const id = entry.source;
      const folder = id.startsWith('file:') ? null : namedProjectOf(context, { id }, () => copies.get(id));
      // Masked again, since the release that staged a line may have known fewer kinds of secret.
      return {
        ...entry,
        text: maskSecrets(entry.text),
        project: folder && projectName(folder),
        isHere: isHere(folder),
      };
    })
    .sort((a, b) => Number(b.isHere) - Number(a.isHere));
}

interface Chosen {
  texts: string[];
  /** The project's folder, for a store that has no rules file of its own. */
  project?: string;
}

interface Outlook {
  file: string;
  /** Set if the agent would not read the rules, or would be close to the size of instructions that it reads. */
  warning: string | null;
  /** A new instruction file, whose one line makes the agent read the rules. */
  importer: { file: string; line: string } | null;
}

/** What the file would be with those of `texts` that it lacks. */
function withRules({ store }: Context, { isShared, space }: RulesFile, text: string, texts: string[]) {
  const known = new Set(rulesIn(text).map(ruleKey));
  const fresh = texts.filter((each) => {
    const key = ruleKey(asRule(each));
    return !known.has(key) && known.add(key);
  });
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  let start = text === '' || text.endsWith('\n') ? text : text + newline;
  if (text === '') start = `# ${TITLE}\n\n`;
  else if (
    isShared &&
    !text
      .match(/^#+ .*/gm)
      ?.at(-1)
      ?.includes(TITLE)
  )
    start += `${newline}## ${TITLE}${newline}${newline}`;
  const after = fresh.length === 0 ? text : start + fresh.map((each) => asRule(each) + newline).join('');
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
export function unremembered(context: Context, { texts, project }: Chosen): Outlook & { texts: string[] } {
  const rules = rulesFileOf(context, project);
  const { file, bytes } = rules;
  const { fresh, warning, importer } = withRules(context, rules, decodeText(bytes), texts);
  return { file, texts: fresh, warning, importer };
}

/** Appends to the rules file, and leaves the user's own text as it is. */
function addRules(context: Context, { texts, project }: Chosen): Outlook & { added: number } {
  const rules = rulesFileOf(context, project);
  const { file, root, folders, bytes, isShared } = rules;
  const before = decodeForEditing(bytes, file);
  const mended = isShared
    ? before
    : withMendedRules(before, [...texts, ...stagedEntries(context).map(({ text }) => text)]);
  const { fresh, after, warning, importer } = withRules(context, rules, mended, texts);
  if (fresh.length > 0 && rulesIn(after.slice(isShared ? after.indexOf(TITLE) : 0)).length > MAX_RULES)
    throw new KeeperError(
      'too-long',
      t`${file} would have over ${MAX_RULES} lines, and the agent reads them all at every start. Choose fewer memories, or shorten the file.`,
    );
  if (fresh.length > 0 && endsInComment(mended))
    throw new KeeperError(
      'open-comment',
      t`${file} has a comment that is never closed, which would hide new rules from the agent. Close it with --> first.`,
    );
  if (after !== before && isShared && bytes.length > 0) {
    // The file is the user's own. Appending keeps its byte order mark, its hard links and its permissions.
    if (!isUtf8(bytes)) throw notUtf8(file);
    fs.appendFileSync(file, after.slice(before.length));
  } else if (after !== before) {
    ensureFolders(root, folders);
    writeAtomically(file, after, statOf(file));
  }
  if (importer) {
    fs.writeFileSync(importer.file, `${importer.line}\n`, { flag: 'wx' });
    keepOwnership(importer.file, path.dirname(importer.file));
  }
  return { file, added: fresh.length, warning, importer };
}

export const remember = (context: Context, chosen: Pick<Chosen, 'texts'>) =>
  changeStore(context, () => addRules(context, chosen));

/** It changes nothing in the store, which may be read-only. */
export function rememberInProject(context: Context, chosen: Required<Chosen>) {
  assertTrusted(context);
  const { records } = context;
  const known = records.answers.read()?.rulesFiles ?? [];
  const result = addRules(context, chosen);
  if (result.added > 0 && !known.includes(result.file)) records.answer({ rulesFiles: [...known, result.file] });
  return result;
}

/** The rules files that may hold a memory from one of these sessions. The user may have reworded it, so they stay. */
export function rulesQuoting(context: Context, ids: ReadonlySet<string>): string[] {
  const { store, records } = context;
  const named = store.rulesFile ? [path.join(store.ref.root, ...store.rulesFile)] : records.answers.peek()?.rulesFiles;
  const files = (named ?? []).filter((file) => statOf(file));
  if (files.length === 0) return [];
  try {
    // After a rollback, nothing tells any more where a memory came from.
    const sources = new BackfillFiles(records).sources();
    return sources.size === 0 || [...ids].some((id) => sources.has(id)) ? files : [];
  } catch {
    return files;
  }
}
