import type { Document } from '../views/documents';
import type { IndexRow } from './shard';

/** Reasoning is left out: it is long, and mostly restates the rest. */
export async function* rowsOf(document: Document): AsyncGenerator<IndexRow> {
  for await (const { turn, cursor, entries } of document.open().read()) {
    const columns: [string[], string[], string[]] = [[], [], []];
    for (const { kind, label, text, output } of entries) {
      if (kind === 'prompt') columns[0].push(text);
      else if (kind === 'reply') columns[1].push(text);
      else if (kind !== 'reasoning')
        columns[2].push([kind === 'tool' && label, text, output].filter(Boolean).join(' '));
    }
    const texts = columns.map((parts) => parts.join('\n')) as IndexRow['texts'];
    if (texts.some(Boolean)) yield { turn, cursor, texts };
  }
}
