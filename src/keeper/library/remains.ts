import type { Remains } from '../../stores/abilities';
import type { Context } from '../records/context';
import { machineFile } from '../records/machine-record';
import { removalTimes } from './resume-only';

/** The agent's prompt history outlives whatever the user removes. Those sessions must not come back from it. */
function isWanted({ dataFolder, records }: Context): (remains: Remains) => boolean {
  const [forgotten, removed] = [new Set(machineFile(dataFolder).peek()?.forgotten), removalTimes(records)];
  return ({ id, sessionId }) => [id, sessionId].every((each) => !forgotten.has(each) && !removed.get(each));
}

/** What the store has left of the sessions whose logs the agent has deleted. */
export const remainsIn = (context: Context): Remains[] =>
  context.store.transcripts?.remains?.list().filter(isWanted(context)) ?? [];

export function remainsOf(context: Context, id: string): Remains | undefined {
  const remains = context.store.transcripts?.remains?.find(id);
  return remains && isWanted(context)(remains) ? remains : undefined;
}
