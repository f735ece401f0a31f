import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { cancellation } from '../../core/errors';
import { MIB } from '../../core/sizes';
import type { Cursor, Entry } from '../../core/transcript/model';
import type { TranscriptState } from '../../keeper/transcripts/state';
import type { Outline, TranscriptPage, TranscriptRef } from '../../keeper/transcripts/transcripts';
import type { StoreHandle } from '../handles';
import { Queue } from '../queue';
import { workspacePaths } from '../ui/workbench';
import { Finder } from './finder';
import { actionsHtml, nothingHtml, noticeOf, pagerHtml } from './frame';
import type { MOVES, Place, ToPage } from './page-messages';

/** The pages of a log up to this size are counted before it is shown, since that is quick. */
const QUICK_LOG_BYTES = 8 * MIB;

export interface Found {
  cursor: Cursor;
  words: string[];
}

/** One open session: which page of it is shown, what is marked, and what has become of it since. */
export class Reading {
  place: Place = { at: 0, turn: 0, isAtEnd: false };
  state: TranscriptState | undefined;
  private from: Cursor | undefined;
  private page: TranscriptPage | undefined;
  private outline: Outline | undefined;
  /** The state's stamp when the outline was last brought up to date. */
  private stamp: string | undefined;
  private wasTrimmed = false;
  private finder: Finder | undefined;
  /** Pages load one after another, so that a write to the log cannot undo a click on Next. */
  private readonly loads = new Queue();
  private readonly closed = new AbortController();

  constructor(
    readonly store: StoreHandle,
    public ref: TranscriptRef,
    private found: Found | undefined,
    private readonly post: (message: ToPage) => void,
  ) {}

  get title(): string {
    return (this.outline ?? this.page)?.title ?? '';
  }

  async start(): Promise<void> {
    const page = await this.load(this.found?.cursor);
    if (page.bytes > QUICK_LOG_BYTES) return;
    this.outline = await this.store.call('transcriptOutline', this.ref, this.closed);
    if (this.found) await this.load(this.pageOf(this.found.cursor));
  }

  /** Fills a page that is new, or that the editor has loaded again. */
  showAll(): void {
    this.setFinder('');
    this.showPage({ isNew: true, scroll: 'top', found: this.found?.cursor.offset });
  }

  move(to: (typeof MOVES)[number]): Promise<void> {
    return this.loads.add(async () => {
      const pages = this.outline?.pages ?? [];
      const previous = pages.findLast(({ offset }) => offset < this.offset);
      await this.load({ first: undefined, previous, next: this.page?.next ?? this.from, last: pages.at(-1) }[to]);
      this.showPage({ scroll: 'top' });
    });
  }

  /** Marks the text on this page at once, and goes to its first match when the whole session has been searched. */
  async find(text: string): Promise<void> {
    const finder = this.setFinder(text);
    this.found = undefined;
    await this.loads.add(async () => {
      if (this.finder !== finder) return;
      await this.load(this.from);
      this.showPage();
    });
    await finder?.search(this.store, this.ref);
    if (this.finder === finder) await this.step(1);
  }

  step(by: 1 | -1): Promise<void> {
    return this.loads.add(async () => {
      const { cursor, number = 0 } = this.finder?.step(by, this.place.at) ?? {};
      const match = cursor && { at: cursor.offset, number };
      const isOnPage =
        !cursor || (cursor.offset >= this.offset && cursor.offset < (this.page?.next?.offset ?? Infinity));
      if (isOnPage) this.show({ match });
      else await this.load(this.pageOf(cursor)).then(() => this.showPage({ scroll: 'top', match }));
    });
  }

  /** Catches up with the session, reading only what is new. Says whether the session is changing. */
  async follow(): Promise<boolean> {
    const state = await this.store.call('transcriptState', this.ref, this.closed);
    const wasRestored = this.ref.generation != null && this.state?.restores && state.place === 'store';
    this.state = state;
    if (wasRestored) {
      this.ref = { id: this.ref.id };
      return this.follow();
    }
    this.show();
    if (state.stamp === null || state.stamp === this.stamp) return false;

    const [earlier, isFirst] = [this.outline, this.stamp === undefined];
    const outline = await this.store.call('transcriptOutline', { ...this.ref, earlier }, this.closed);
    if (outline.isRewritten) this.wasTrimmed = outline.bytes < (earlier?.bytes ?? 0);
    await this.loads.add(() => this.adopt(outline));
    this.stamp = state.stamp;
    if (this.finder?.isReady) await this.finder.search(this.store, this.ref, outline.isRewritten);
    this.show();
    return !isFirst || state.isGrowing;
  }

  /** The whole of an entry on this page, in the passage at `at`. */
  entry(at: number, entry: number): Promise<Entry> {
    const cursor = this.page?.cursors.find(({ offset }) => offset === at);
    if (!cursor) throw cancellation();
    const request = { ...this.ref, cursor, entry };
    return this.store.callWithProgress(t`Reading the transcript`, 'wholeEntry', request, this.closed.signal);
  }

  close(): void {
    this.closed.abort();
  }

  private get offset(): number {
    return this.from?.offset ?? 0;
  }

  /** Shows the reader's place in a log that has changed. */
  private async adopt(outline: Outline): Promise<void> {
    this.outline = outline;
    const isLast = !this.page?.next;
    if (!isLast && !outline.isRewritten) return;
    let from = this.from;
    const last = outline.pages.at(-1);
    const staysAtEnd = isLast && this.place.isAtEnd;
    if (outline.isRewritten) {
      this.found = undefined;
      const request = { ...this.ref, turn: this.place.turn };
      const cursor = last && !staysAtEnd ? await this.store.call('cursorOfTurn', request, this.closed) : null;
      from = staysAtEnd ? last : cursor ? this.pageOf(cursor) : undefined;
    }
    const turnsPage = staysAtEnd && (last?.offset ?? 0) > (from?.offset ?? 0);
    await this.load(turnsPage ? last : from, true);
    this.showPage({ scroll: turnsPage ? 'end' : undefined });
  }

  private setFinder(text: string): Finder | undefined {
    this.finder?.stop();
    return (this.finder = text.trim() ? new Finder(text, this.closed.signal) : undefined);
  }

  private pageOf(cursor: Cursor): Cursor | undefined {
    return this.outline ? this.outline.pages.findLast(({ offset }) => offset <= cursor.offset) : cursor;
  }

  private async load(from: Cursor | undefined, isUnasked = false): Promise<TranscriptPage> {
    const { store, finder, found, closed } = this;
    const sought = finder ? { text: finder.text } : found && { words: found.words, at: found.cursor.offset };
    const request = { ...this.ref, from, sought, folders: workspacePaths() };
    this.page = await (isUnasked
      ? store.call('transcriptPage', request, closed)
      : store.callWithProgress(t`Opening the transcript`, 'transcriptPage', request, closed.signal));
    this.from = from;
    return this.page;
  }

  private showPage(message: ToPage = {}): void {
    this.show({ ...message, html: this.page?.html || nothingHtml() });
  }

  private show(message: ToPage = {}): void {
    const { state, page, outline } = this;
    const parts = {
      header: (outline ?? page)?.headerHtml ?? '',
      actions: state ? actionsHtml(state, vscode.workspace.isTrusted) : '',
      notice: state ? noticeOf(state, this.wasTrimmed) : '',
      pager: state?.stamp === null ? '' : pagerHtml(this.offset, Boolean(page?.next), outline?.pages),
      count: this.finder?.label ?? '',
    };
    this.post({ ...message, parts, isGone: state?.stamp === null });
  }
}
