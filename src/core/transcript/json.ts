import { timeOrNull } from '../times';
import type { Header, Passage } from './model';

/** One object, written as it is read. A long turn comes in several passages, which are joined here. */
export async function* transcriptJson(
  { totals, startedAt, updatedAt, ...header }: Header,
  passages: AsyncIterable<Passage>,
): AsyncGenerator<string> {
  const { turns: turnCount, ...sums } = totals ?? {};
  const opening = {
    ...header,
    startedAt: timeOrNull(startedAt),
    updatedAt: timeOrNull(updatedAt),
    turnCount,
    ...sums,
    turns: [],
  };
  yield JSON.stringify(opening).slice(0, -2);

  let open: { turn: number; entries: number } | undefined;
  for await (const { turn, opensTurn, startedAt: turnStart, entries } of passages) {
    if (!opensTurn && entries.length === 0) continue;
    if (open?.turn !== turn) {
      yield (open ? ']},' : '') + JSON.stringify({ turn, startedAt: timeOrNull(turnStart), entries: [] }).slice(0, -2);
      open = { turn, entries: 0 };
    }
    const current = open;
    yield entries.map((entry) => (current.entries++ > 0 ? ',' : '') + JSON.stringify(entry)).join('');
  }
  yield `${open ? ']}' : ''}]}\n`;
}
