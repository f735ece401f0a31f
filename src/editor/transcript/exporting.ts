import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { cancellation, KeeperError, throwIfCancelled } from '../../core/errors';
import { groupBy } from '../../core/items';
import { mergeReports } from '../../core/job';
import { sentences } from '../../core/text';
import { describeReplaced } from '../../core/wording/summaries';
import { sessionCount } from '../../core/wording/words';
import type { Exported } from '../../keeper/transcripts/exporting';
import { storeAt, type Invocation } from '../invocation';
import type { Subject } from '../subjects';
import { pickFolder } from '../ui/picks';
import { withProgress } from '../ui/progress';
import { openFile } from '../ui/workbench';

type Chosen = Pick<Subject, 'root' | 'generation'> & { id: string };

/** Asks only if there is something to mask. */
async function wantsMask({ stores, messages }: Invocation, sessions: Chosen[]): Promise<boolean> {
  const secret = await withProgress(t`Looking for secrets`, async ({ signal, onProgress }) => {
    for (const [position, { root, ...ref }] of sessions.entries()) {
      onProgress?.(position, sessions.length);
      try {
        const found = await stores.byRoot(root)?.call('firstSecret', ref, { signal });
        if (found) return found;
      } catch (error) {
        throwIfCancelled(error);
        // What could not be checked may hold a secret. The export itself says what cannot be read.
        return { turn: 0, isUnchecked: true };
      }
    }
    return undefined;
  });
  if (!secret) return false;
  const isOne = sessions.length === 1;
  const detail = sentences(
    isOne && secret.turn > 0 && t`The first is in turn ${secret.turn}.`,
    t`Masking writes *** in place of keys, tokens and passwords, also in code. It can miss some, so read the file before you share it.`,
  );

  const question =
    'isUnchecked' in secret
      ? t`Not all could be checked for secrets. Mask them in the export?`
      : isOne
        ? t`This session holds what looks like a secret. Mask it in the export?`
        : t`These sessions hold what looks like a secret. Mask it in the export?`;
  return messages.ask(question, detail, { [t`Mask Secrets`]: () => true, [t`Export Unmasked`]: () => false });
}

function localPath(chosen: vscode.Uri | undefined): string {
  if (!chosen) throw cancellation();
  if (chosen.scheme !== 'file')
    throw new KeeperError('not-local', t`Choose a place on the machine that holds the workspace.`);
  return chosen.fsPath;
}

async function exportOne({ store, messages }: Invocation, { id, generation }: Chosen, near: vscode.Uri, mask: boolean) {
  const file = localPath(
    await vscode.window.showSaveDialog({
      title: t`Export as Markdown`,
      defaultUri: vscode.Uri.joinPath(near, `${id.replace(/[^\w.-]/g, '_')}.md`),
      filters: { Markdown: ['md'] },
    }),
  );
  await store.callWithProgress(t`Exporting`, 'exportMarkdown', { id, generation, file, mask });
  messages.info(t`Exported to ${file}`, { [t`Open`]: () => openFile(file) });
}

async function exportMany({ stores, messages }: Invocation, all: Chosen[], near: vscode.Uri, mask: boolean) {
  const folder = localPath(await pickFolder(t`Export ${sessionCount(all.length)} as Markdown`, t`Export Here`, near));
  const reports: Exported[] = [];
  for (const [root, chosen] of groupBy(all, (each) => each.root)) {
    if (reports.at(-1)?.cancelled) break;
    const sessions = chosen.map(({ id, generation }) => ({ id, generation }));
    const request = { sessions, folder, mask, taken: reports.flatMap(({ files }) => files) };
    reports.push(await storeAt(stores, root).callWithProgress(t`Exporting`, 'exportToFolder', request));
  }
  const files = reports.flatMap((report) => report.files);
  const [first] = files;
  const summary = sentences(t`Exported ${sessionCount(files.length)} to ${folder}.`, describeReplaced(reports));
  const reveal = first !== undefined && (() => messages.reveal(vscode.Uri.file(first)));
  messages.report(summary, mergeReports(...reports), { [t`Reveal`]: reveal });
}

export async function exportMarkdown(invocation: Invocation): Promise<void> {
  const { store, selection, subjects } = invocation;
  // A command runs once for each store of its selection. The first run exports all of it, to ask only once.
  if (subjects[0] !== selection[0]) return;
  const sessions = selection.flatMap(({ root, id, generation }) => (id === undefined ? [] : { root, id, generation }));
  const mask = await wantsMask(invocation, sessions);
  const near = vscode.workspace.workspaceFolders?.[0]?.uri ?? vscode.Uri.file(path.dirname(store.ref.root));
  const [only] = sessions;
  await (only && sessions.length === 1
    ? exportOne(invocation, only, near, mask)
    : exportMany(invocation, sessions, near, mask));
}
