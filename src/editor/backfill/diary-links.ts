import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { TURN_LINK } from '../../core/backfill/links';
import { percentDecoded } from '../../core/text';
import type { WorkspaceStores } from '../stores/workspace-stores';

/** Makes each `turn 3` in a diary open that turn. A link can do nothing else, whatever the file says. */
export const registerDiaryLinks = (stores: WorkspaceStores): vscode.Disposable =>
  vscode.languages.registerDocumentLinkProvider(
    { pattern: '**/backfill/diary.md' },
    {
      async provideDocumentLinks(document) {
        await stores.found;
        const owner = () =>
          stores.shown.find(
            ({ overview }) => overview?.diary && vscode.Uri.file(overview.diary).fsPath === document.uri.fsPath,
          );
        if (!owner()) await stores.refresh();
        const root = owner()?.ref.root;
        return Array.from(
          root === undefined ? [] : document.getText().matchAll(TURN_LINK),
          ({ index, 1: label = '', 2: id = '', 3: turn }) => {
            const range = new vscode.Range(
              document.positionAt(index + 1),
              document.positionAt(index + 1 + label.length),
            );
            const query = encodeURIComponent(JSON.stringify([{ root, id: percentDecoded(id), turn: Number(turn) }]));
            return {
              range,
              target: vscode.Uri.parse(`command:sessionKeeper.open?${query}`),
              tooltip: t`Open this turn`,
            };
          },
        );
      },
    },
  );
