import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { isFileSource, QUOTE_LINK, sourceAt } from '../../core/backfill/links';
import type { WorkspaceStores } from '../stores/workspace-stores';
import { linkBehind } from './diary-preview';

/** The root of the store whose diary this is. */
async function ownerOf(stores: WorkspaceStores, diary: vscode.Uri): Promise<string | undefined> {
  await stores.found;
  const owner = () =>
    stores.shown.find(({ overview }) => overview?.diary && vscode.Uri.file(overview.diary).fsPath === diary.fsPath);
  if (!owner()) await stores.refresh();
  return owner()?.ref.root;
}

/** A link opens a turn, or a line of a file. It can do nothing else, whatever the diary says. */
function commandFor(root: string, address: string, place: number): [command: string, argument: object] {
  const source = sourceAt(address) ?? address;
  return isFileSource(source)
    ? ['vscode.open', vscode.Uri.parse(source).with({ fragment: `L${place}` })]
    : ['sessionKeeper.open', { root, id: source, turn: place }];
}

const inTextEditor = (stores: WorkspaceStores): vscode.DocumentLinkProvider => ({
  async provideDocumentLinks(document) {
    const root = await ownerOf(stores, document.uri);
    if (root === undefined) return [];
    return Array.from(document.getText().matchAll(QUOTE_LINK), ({ index, 0: link, 2: address = '', 3: place }) => {
      // The range takes in the address, which the editor would otherwise try to open by itself.
      const range = new vscode.Range(document.positionAt(index), document.positionAt(index + link.length));
      const [command, argument] = commandFor(root, address, Number(place));
      if (argument instanceof vscode.Uri) return { range, target: argument };
      const target = vscode.Uri.from({
        scheme: 'command',
        path: command,
        query: encodeURIComponent(JSON.stringify([argument])),
      });
      return { range, target, tooltip: t`Open this turn` };
    });
  },
});

/** The editor for the made-up files that the preview links to. It follows the link, and closes. */
const inPreview = (stores: WorkspaceStores): vscode.CustomReadonlyEditorProvider => ({
  openCustomDocument: (uri) => ({ uri, dispose: () => undefined }),
  resolveCustomEditor({ uri }, panel) {
    const follow = async (): Promise<void> => {
      const { diary, address, place } = linkBehind(uri);
      const root = await ownerOf(stores, diary);
      if (root !== undefined) await vscode.commands.executeCommand(...commandFor(root, address, place));
      else void vscode.window.showInformationMessage(t`Open this diary's project to follow its links.`);
    };
    // The editor reports an error if the panel closes before this function has returned.
    void follow().finally(() => void panel.dispose());
  },
});

/** Makes each `turn 3` in a diary open that turn, in the text editor and in the Markdown preview. */
export const registerDiaryLinks = (stores: WorkspaceStores): vscode.Disposable =>
  vscode.Disposable.from(
    vscode.languages.registerDocumentLinkProvider({ pattern: '**/backfill/diary.md' }, inTextEditor(stores)),
    vscode.window.registerCustomEditorProvider('sessionKeeper.diaryLink', inPreview(stores)),
  );
