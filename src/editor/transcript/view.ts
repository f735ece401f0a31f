import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import * as z from 'zod/mini';
import { MIB } from '../../core/sizes';
import { oneLine } from '../../core/text';
import type { Cursor } from '../../core/transcript/model';
import type { TranscriptPage, TranscriptRef } from '../../keeper/views/transcripts';
import { exportTranscript, resumeInTerminal } from './actions';
import type { Messages } from '../ui/messages';
import { callWithProgress } from '../ui/progress';
import type { Reports } from '../ui/text-documents';
import type { StoreHandle } from '../stores/store-model';
import { pageHtml, webviewOptions } from '../ui/webview-page';

/** The pages of a log up to this size are counted before it is shown, since that is quick. */
const QUICK_LOG_BYTES = 8 * MIB;

const clickSchema = z.object({ action: z.optional(z.string()), raw: z.optional(z.string()) });

export interface Found {
  cursor: Cursor;
  words: string[];
}

interface Shown {
  store: StoreHandle;
  ref: TranscriptRef;
  from: Cursor | undefined;
  page: TranscriptPage;
  outline?: { headerHtml: string; pages: Cursor[] };
}

const button = (action: string, label: string): string =>
  `<button class="link" data-action="${action}">${label}</button>`;

/** One reused panel. The worker renders each page with all stored text escaped, and the page can load nothing. */
export class TranscriptView implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private shown: Shown | undefined;
  /** The sessions of which a raw record has been opened in a tab. */
  private readonly shownRaw = new Map<string, Pick<Shown, 'store' | 'ref'>>();
  private loading = new AbortController();

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly messages: Messages,
    private readonly reports: Reports,
  ) {}

  /** A new call cancels any transcript that is still loading. */
  async open(store: StoreHandle, ref: TranscriptRef, found?: Found): Promise<void> {
    this.loading.abort();
    const { signal } = (this.loading = new AbortController());
    const load = (from?: Cursor) =>
      callWithProgress(store, t`Opening the transcript`, 'transcriptPage', { ...ref, from }, signal);
    const shown: Shown = { store, ref, from: found?.cursor, page: await load(found?.cursor) };
    const counting = store.call('transcriptOutline', ref, { signal });
    if (shown.page.bytes <= QUICK_LOG_BYTES) {
      shown.outline = await counting;
      if (found) {
        shown.from = shown.outline.pages.findLast(({ offset }) => offset <= found.cursor.offset);
        shown.page = await load(shown.from);
      }
    } else {
      counting.then((outline) => this.addOutline(shown, outline)).catch((error: unknown) => this.messages.error(error));
    }
    if (!signal.aborted) this.show(shown, found);
  }

  /** A forgotten session's text must not stay on the screen. A report of the history may hold its title. */
  closeIfShowing(ids: readonly string[]): void {
    if (this.shown && ids.includes(this.shown.ref.id)) this.dispose();
    for (const id of ids) this.shownRaw.delete(id);
    if (ids.length > 0) this.reports.closeAll();
  }

  /** For sessions that were deleted in another window, or on the command line. */
  async closeDeleted(): Promise<void> {
    for (const { store, ref } of [...this.shownRaw.values(), ...(this.shown ? [this.shown] : [])])
      if (await store.call('isDeleted', ref).catch(() => false)) this.closeIfShowing([ref.id]);
  }

  dispose(): void {
    this.panel?.dispose();
  }

  private addOutline(shown: Shown, outline: NonNullable<Shown['outline']>): void {
    shown.outline = outline;
    if (this.shown === shown)
      void this.panel?.webview.postMessage({ header: outline.headerHtml, pager: pagerHtml(shown) });
  }

  private show(shown: Shown, found?: Found): void {
    this.shown = shown;
    const { page, outline } = shown;
    const panel = (this.panel ??= this.createPanel());
    const pager = `<span class="pager">${pagerHtml(shown)}</span>`;
    const actions =
      button('export', t`Export as Markdown`) +
      (page.resumeCommand === null ? '' : button('resume', t`Resume in Terminal`));
    const body = `<header>${outline?.headerHtml ?? page.headerHtml}</header><nav>${actions}${pager}</nav>
      <main>${page.html || `<p class="nothing">${t`This session holds no conversation.`}</p>`}</main><nav>${pager}</nav>`;
    panel.title = oneLine(page.title, 30);
    panel.webview.html = pageHtml(panel.webview, this.extensionUri, 'transcript', body, {
      found: found ? `at-${found.cursor.offset}` : '',
      words: JSON.stringify(found?.words.map((word) => word.toLowerCase()) ?? []),
    });
    // Take the focus only for a search hit or a link, so that the tree keeps the keyboard.
    panel.reveal(undefined, found === undefined);
  }

  private createPanel(): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      'sessionKeeper.transcript',
      '',
      { viewColumn: vscode.ViewColumn.Active, preserveFocus: true },
      webviewOptions(this.extensionUri),
    );
    panel.webview.onDidReceiveMessage((message) =>
      this.onClick(clickSchema.safeParse(message).data ?? {}).catch((error: unknown) => this.messages.error(error)),
    );
    panel.onDidDispose(() => {
      this.loading.abort();
      this.panel = this.shown = undefined;
    });
    return panel;
  }

  private async onClick({ action, raw }: z.infer<typeof clickSchema>): Promise<void> {
    const { shown } = this;
    if (!shown) return;
    const { store, ref } = shown;
    if (raw !== undefined) {
      const text = await callWithProgress(store, t`Reading the line`, 'rawLine', { ...ref, at: Number(raw) });
      this.shownRaw.set(ref.id, { store, ref });
      await this.reports.showText(t`Raw record ${raw}`, text);
    } else if (action === 'export') {
      await exportTranscript(store, ref, this.messages);
    } else if (action === 'resume') {
      await resumeInTerminal(store, ref);
    } else if (action === 'first' || action === 'previous' || action === 'next' || action === 'last') {
      const pages = shown.outline?.pages ?? [];
      const previous = pages.findLast(({ offset }) => offset < (shown.from?.offset ?? 0));
      const from = { first: undefined, previous, next: shown.page.next ?? undefined, last: pages.at(-1) }[action];
      const page = await callWithProgress(
        store,
        t`Opening the transcript`,
        'transcriptPage',
        { ...ref, from },
        this.loading.signal,
      );
      if (this.shown === shown) this.show(Object.assign(shown, { from, page }));
    }
  }
}

function pagerHtml({ from, page, outline }: Shown): string {
  const offset = from?.offset ?? 0;
  const before = offset > 0 ? button('first', t`First`) + (outline ? button('previous', t`Previous`) : '') : '';
  const after = page.next ? button('next', t`Next`) + (outline ? button('last', t`Last`) : '') : '';
  if (!outline) return `${before}<span>${t`Counting pages…`}</span>${after}`;
  const number = 1 + outline.pages.filter((start) => start.offset <= offset).length;
  return before || after ? `${before}<span>${t`Page ${number} of ${outline.pages.length + 1}`}</span>${after}` : '';
}
