import { volumeOf } from '../system/disk';
import type { HomeContext, Target } from './context';
import { knownIdentities } from './records';

/** Every store ever opened, as another window would address it: under the settings that its own last had. */
export function knownTargets({ caller, dataFolder }: HomeContext): Target[] {
  return knownIdentities(dataFolder).map(({ store, editor }) => ({
    ...caller,
    store,
    ...(editor ? { frontEnd: 'editor', ...editor } : { frontEnd: 'cli', limits: {}, trusted: true }),
  }));
}

export async function storesOnVolume(home: HomeContext, { volume }: { volume: string }): Promise<Target[]> {
  const targets = knownTargets(home);
  const volumes = await Promise.all(targets.map(({ store }) => volumeOf(store.root)));
  return targets.filter((_, position) => volumes[position]?.id === volume);
}
