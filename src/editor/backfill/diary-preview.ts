import type MarkdownIt from 'markdown-it';
import * as vscode from 'vscode';
import { dayByDay, isDiary } from '../../core/backfill/diary';
import { QUOTE_LINK } from '../../core/backfill/links';

// The Markdown preview follows no `command:` or `file:` link and no scheme of ours, and `vscode:` only on the desktop.
// It does open a relative link everywhere. So each link becomes the path of a made-up file beside the diary, and
// package.json names an editor of ours for such files.

const previewLink = (_link: string, label: string, address: string, place: string): string =>
  `[${label}](${Buffer.from(address).toString('base64url')}/${place}/source.session-keeper-link)`;

export function linkBehind(file: vscode.Uri): { diary: vscode.Uri; address: string; place: number } {
  const [address = '', place] = file.path.split('/').slice(-3);
  return {
    diary: vscode.Uri.joinPath(file, '../../../diary.md'),
    address: Buffer.from(address, 'base64url').toString(),
    place: Number(place),
  };
}

/** The Markdown preview calls this with its parser. It changes how a diary is shown, and never the file. */
export function extendMarkdownIt<Parser extends InstanceType<typeof MarkdownIt>>(parser: Parser): Parser {
  parser.core.ruler.before('block', 'session-keeper-diary', (state) => {
    if (!state.inlineMode && isDiary(state.src)) state.src = dayByDay(state.src).replace(QUOTE_LINK, previewLink);
  });
  return parser;
}

export async function showDiary(file: string): Promise<void> {
  const uri = vscode.Uri.file(file);
  // The user may have turned the built-in preview off.
  await vscode.commands
    .executeCommand('markdown.showPreview', uri)
    .then(undefined, () => vscode.window.showTextDocument(uri));
}

/** The preview follows changes to its file, but goes on showing one that was deleted. Only its label names the file. */
export async function closeDiary(): Promise<void> {
  const showsDiary = ({ input, label }: vscode.Tab): boolean =>
    input instanceof vscode.TabInputWebview &&
    input.viewType.endsWith('markdown.preview') &&
    /\bdiary\.md\b/.test(label);
  await vscode.window.tabGroups.close(vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.filter(showsDiary)));
}
