import { volumeOf } from '../../system/disk';
import { statOf } from '../../system/files';
import type { HomeContext, Target } from '../context';
import { knownIdentities } from './store-records';

/** Returns a target for each known store, with the settings that its own window last had. */
export function knownTargets({ caller, dataFolder }: HomeContext): Target[] {
  return knownIdentities(dataFolder)
    .filter(({ left, store }) => !left || !statOf(store.root))
    .map(({ store, editor }) => ({
      ...caller,
      store,
      ...(editor ? { frontEnd: 'editor', ...editor } : { frontEnd: 'cli', limits: {}, trusted: true }),
    }));
}

/** A store that is gone counts as being on the volume of its archive. */
export async function storesOnVolume(home: HomeContext, { volume }: { volume: string }): Promise<Target[]> {
  const targets = knownTargets(home);
  const volumes = await Promise.all(
    targets.map(({ store }) => volumeOf(statOf(store.root) ? store.root : home.dataFolder)),
  );
  return targets.filter((_, position) => volumes[position]?.id === volume);
}
