import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { KeeperError } from '../../core/errors';
import { oneLine } from '../../core/text';
import { MINUTE } from '../../core/times';
import { changeIn, sidesOf } from '../../core/transcript/changes';
import { entryHeading } from '../../core/transcript/model';
import type { TranscriptRef } from '../../keeper/transcripts/transcripts';
import type { StoreHandle } from '../handles';
import { Queue } from '../queue';
import { StoreModel } from '../stores/store-model';
import type { Messages } from '../ui/messages';
import type { Reports } from '../ui/text-documents';
import { pageHtml, webviewOptions } from '../ui/webview-page';
import { openFile, runCommand, workspacePaths } from '../ui/workbench';
import { frameHtml } from './frame';
import { fromPageSchema, type FromPage } from './page-messages';
import { Reading, type Found } from './reading';

/** File events can be missed, so a session that has changed lately is asked after. One that raises none always is. */
const POLL_MS = 2000;
const POLL_FOR_MS = 5 * MINUTE;

/** One reused panel. The worker renders each page with all stored text escaped, and the page can load nothing. */
export class TranscriptView implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private shown: Reading | undefined;
  private opening: Reading | undefined;
  /** The sessions of which a raw record or a whole entry has been opened in a tab. */
  private readonly shownRaw = new Map<string, Pick<Reading, 'store' | 'ref'>>();
  /** Each reading has its own, so that one which is slow to end does not hold up the next. */
  private following = new Queue();
  private poll: NodeJS.Timeout | undefined;
  private changedAt = 0;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly messages: Messages,
    private readonly reports: Reports,
  ) {}

  /** A new call cancels any transcript that is still loading. */
  async open(store: StoreHandle, ref: TranscriptRef, found?: Found): Promise<void> {
    this.opening?.close();
    const reading: Reading = new Reading(store, ref, found, (message) => {
      if (this.shown !== reading || !this.panel) return;
      this.panel.title = oneLine(reading.title, 30);
      void this.panel.webview.postMessage(message);
    });
    this.opening = reading;
    await reading.start();
    if (this.opening !== reading) return;
    this.shown?.close();
    [this.shown, this.opening, this.following] = [reading, undefined, new Queue()];
    // A new page asks for its content when it is ready.
    if (this.panel) reading.showAll();
    this.panel ??= this.createPanel(oneLine(reading.title, 30));
    // Take the focus only for a search hit or a link, so that the tree keeps the keyboard.
    this.panel.reveal(undefined, found === undefined);
    this.catchUp();
  }

  /** A forgotten session's text must not stay on the screen. A report of the history may hold its title. */
  closeIfShowing(ids: readonly string[]): void {
    if (this.shown && ids.includes(this.shown.ref.id)) this.dispose();
    for (const id of ids) this.shownRaw.delete(id);
    if (ids.length > 0) this.reports.closeAll();
  }

  /** Call when a store has changed. It closes what was deleted in another window, or on the command line. */
  async follow(): Promise<void> {
    for (const { store, ref } of [...this.shownRaw.values(), ...(this.shown ? [this.shown] : [])])
      if (await store.call('isDeleted', ref).catch(() => false)) this.closeIfShowing([ref.id]);
    if (this.panel?.visible) this.catchUp();
  }

  dispose(): void {
    this.panel?.dispose();
  }

  /** One runs, and at most one waits. */
  private catchUp(): void {
    const reading = this.shown;
    if (!reading) return;
    void this.following.request(async () => {
      // The session may move while it is read. The change that moves it brings us here again.
      if (await reading.follow().catch(this.messages.log.failure)) this.changedAt = Date.now();
      if (this.shown !== reading) return;
      clearTimeout(this.poll);
      const isWatched = reading.store instanceof StoreModel && !reading.store.place.known;
      if (Date.now() - this.changedAt < POLL_FOR_MS || (!isWatched && reading.state?.place === 'store'))
        this.poll = setTimeout(() => void this.follow(), POLL_MS);
    });
  }

  private createPanel(title: string): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      'sessionKeeper.transcript',
      title,
      { viewColumn: vscode.ViewColumn.Active, preserveFocus: true },
      // The editor's own find box sees neither folded text nor other pages.
      { ...webviewOptions(this.extensionUri), enableFindWidget: false },
    );
    panel.webview.onDidReceiveMessage(async (data) => {
      const message = fromPageSchema.safeParse(data).data;
      if (message && this.shown) await this.receive(this.shown, message).catch(this.messages.error);
    });
    panel.onDidChangeViewState(() => this.follow());
    panel.onDidDispose(() => {
      clearTimeout(this.poll);
      this.opening?.close();
      this.shown?.close();
      this.panel = this.shown = this.opening = undefined;
    });
    panel.webview.html = pageHtml(panel.webview, this.extensionUri, 'transcript', frameHtml());
    return panel;
  }

  private async receive(reading: Reading, message: FromPage): Promise<unknown> {
    const { store, ref } = reading;
    switch (message.action) {
      case 'ready': {
        reading.showAll();
        return;
      }
      case 'scrolled':
        return void (reading.place = message.place);
      case 'first':
      case 'previous':
      case 'next':
      case 'last':
        return reading.move(message.action);
      case 'find':
        return reading.find(message.text);
      case 'nextMatch':
      case 'previousMatch':
        return reading.step(message.action === 'nextMatch' ? 1 : -1);
      case 'copy':
        return vscode.env.clipboard.writeText(message.text);
      case 'raw': {
        const text = await store.callWithProgress(t`Reading the line`, 'rawLine', { ...ref, at: message.at });
        this.shownRaw.set(ref.id, { store, ref });
        return this.reports.showText(t`Raw record ${message.at}`, text);
      }
      case 'whole':
      case 'diff': {
        const entry = await reading.entry(message.at, message.entry);
        this.shownRaw.set(ref.id, { store, ref });
        if (message.action === 'diff') {
          const { file } = changeIn(entry.text.split('\n')[0] ?? '');
          return this.reports.showDiff(oneLine(path.win32.basename(file), 80), sidesOf(entry.output ?? ''));
        }
        const text = [entry.text, entry.output].filter(Boolean).join('\n\n');
        return this.reports.showText(oneLine(entryHeading(entry), 40), text);
      }
      case 'file': {
        const file = await store.call('changedFile', { ...ref, file: message.file, folders: workspacePaths() });
        if (file === null) throw new KeeperError('missing', t`That file is no longer in the workspace.`);
        return openFile(file);
      }
      default: {
        const which =
          message.action === 'restore' ? reading.state?.restores : { generation: ref.generation ?? undefined };
        await runCommand(message.action, { root: store.ref.root, id: ref.id, ...which });
        return this.follow();
      }
    }
  }
}
