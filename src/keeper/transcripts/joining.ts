import type { Reader } from '../../stores/abilities';

/**
 * Reads several states of one log as one, each up to the turn at which the next begins. A position counts on from the
 * ends of the logs before it.
 */
export function joinReaders(logs: readonly { firstTurn: number; reader: Reader }[]): Reader {
  let end = 0;
  const stretches = logs.map(({ reader }, place) => {
    const start = end;
    end += reader.end;
    return { reader, start, endsAtTurn: logs[place + 1]?.firstTurn ?? Infinity };
  });
  const stretchesFrom = (position: number) =>
    stretches.slice(stretches.findLastIndex(({ start }) => start <= position));
  const [latest] = stretchesFrom(end) as [(typeof stretches)[number]];
  return {
    end,
    bytes: end,
    facts: () => latest.reader.facts(),
    async *read(from) {
      for (const { reader, start, endsAtTurn } of stretchesFrom(from?.offset ?? 0))
        for await (const passage of reader.read(
          from && from.offset >= start ? { ...from, offset: from.offset - start } : undefined,
        )) {
          // What only its resume file holds comes at a log's end, and the next log has it too.
          if (passage.turn >= endsAtTurn || (reader !== latest.reader && passage.cursor.offset >= reader.end)) break;
          const entries = passage.entries.map((entry) =>
            entry.rawAt === undefined ? entry : { ...entry, rawAt: entry.rawAt + start },
          );
          yield { ...passage, entries, cursor: { ...passage.cursor, offset: passage.cursor.offset + start } };
        }
    },
    raw(at) {
      const [{ reader, start } = latest] = stretchesFrom(at);
      return reader.raw(at - start);
    },
  };
}
