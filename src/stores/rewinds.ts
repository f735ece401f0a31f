import { t } from '@vscode/l10n';
import { errorCode } from '../core/errors';
import { MIB } from '../core/sizes';
import type { Passage } from '../core/transcript/model';
import type { Reader, Rewinds } from './abilities';

// An agent's log keeps the turns that the user took back, and only a later line shows it.

/** How far around a passage the log is searched, so that one page of a huge log does not cost a reading of it all. */
const REACH = 32 * MIB;

async function* marked(passages: AsyncIterable<Passage>, rewinds: Rewinds, from: number): AsyncGenerator<Passage> {
  let searched = Math.max(0, from - REACH);
  const [runs, find] = [rewinds.linesFrom(searched)[Symbol.asyncIterator](), rewinds.newFinder()];
  let spans: { start: number; end: number }[] = [];
  try {
    for await (const passage of passages) {
      const { offset } = passage.cursor;
      while (searched < offset + REACH) {
        const run = await runs.next().catch((error: unknown) => {
          // The reading itself reports damage, once it gets there.
          if (errorCode(error) !== 'damaged') throw error;
        });
        if (!run || run.done) searched = Infinity;
        else
          for (const line of run.value) {
            const start = find(line);
            if (start !== undefined) spans.push({ start, end: line.start });
            searched = line.end;
          }
      }
      spans = spans.filter(({ end }) => end > offset);
      const span = spans.findLast(({ start }) => start <= offset);
      yield span ? takenBack(passage, span.start === offset) : passage;
    }
  } finally {
    await runs.return?.();
  }
}

function takenBack(passage: Passage, isFirst: boolean): Passage {
  const entries = passage.entries.map((entry) => ({ ...entry, isTakenBack: true }));
  const note = { kind: 'note', text: t`The conversation was later rewound to this point.` } as const;
  return { ...passage, entries: isFirst ? [note, ...entries] : entries };
}

/** Marks the turns that were taken back. */
export function withRewinds(reader: Reader): Reader {
  const { rewinds } = reader;
  if (!rewinds) return reader;
  return { ...reader, read: (from, ...rest) => marked(reader.read(from, ...rest), rewinds, from?.offset ?? 0) };
}
