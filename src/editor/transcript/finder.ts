import { t } from '@vscode/l10n';
import type { Cursor } from '../../core/transcript/model';
import { formatCount } from '../../core/wording/words';
import type { Matches } from '../../keeper/transcripts/finding';
import type { TranscriptRef } from '../../keeper/transcripts/transcripts';
import type { StoreHandle } from '../handles';

const sum = (passages: Matches['passages']): number => passages.reduce((total, { count }) => total + count, 0);

/** The matches of one text in a whole session, and which of them the reader is at. */
export class Finder {
  private matches: Matches | undefined;
  private position: number | undefined;
  private readonly stopped = new AbortController();

  constructor(
    readonly text: string,
    private readonly signal: AbortSignal,
  ) {}

  get isReady(): boolean {
    return this.matches !== undefined;
  }

  get label(): string {
    if (!this.matches) return t`Searching…`;
    const count = sum(this.matches.passages);
    const total = formatCount(count) + (this.matches.isCut || this.matches.hidesSome ? '+' : '');
    if (count === 0) return t`No results`;
    return t`${this.position === undefined ? '?' : formatCount(this.position + 1)} of ${total}`;
  }

  /** Reads only what is new since the last search, unless the log `isRewritten`. */
  async search(store: StoreHandle, ref: TranscriptRef, isRewritten = false): Promise<void> {
    if (isRewritten) this.matches = this.position = undefined;
    if (this.matches?.isCut) return;
    const from = this.matches?.last;
    const signal = AbortSignal.any([this.signal, this.stopped.signal]);
    const found = await store.call('findInTranscript', { ...ref, text: this.text, from }, { signal });
    const before = this.matches?.passages.filter(({ cursor }) => cursor.offset < (from?.offset ?? 0)) ?? [];
    this.matches = { ...this.matches, ...found, passages: [...before, ...found.passages] };
  }

  /** Moves to the next or the previous match, around the ends. The first move starts from the passage at `offset`. */
  step(by: 1 | -1, offset: number): { cursor: Cursor; number: number } | undefined {
    const passages = this.matches?.passages ?? [];
    const total = sum(passages);
    if (total === 0) return undefined;
    const start = this.position ?? sum(passages.filter(({ cursor }) => cursor.offset < offset)) - Math.max(0, by);
    let number = (this.position = (start + by + total) % total);
    for (const { cursor, count } of passages) {
      if (number < count) return { cursor, number };
      number -= count;
    }
    return undefined;
  }

  stop(): void {
    this.stopped.abort();
  }
}
