import { t } from '@vscode/l10n';
import { disksHtml, machineHtml, type StoreShare } from '../../core/wording/machine-page';
import { describeTimer } from '../../core/wording/timer';
import type { WorkspaceStores } from '../stores/workspace-stores';
import type { TimerWatch } from '../timer/watch';

/** The window's own stores have their present size, and all others the one that was last measured. */
function sharesOf({ all, others }: WorkspaceStores): StoreShare[] {
  const { machine } = others;
  const diskOf = (id: string | null) =>
    all.find(({ disk }) => disk?.id === id)?.disk ?? machine?.disks.find((disk) => disk.id === id) ?? null;
  const own = all.map(({ ref, overview, disk }) => {
    const inner = machine?.stores.find(({ target }) => target.store.root === ref.root)?.figures?.innerBytes ?? 0;
    const bytes = overview ? Math.max(0, overview.storeBytes - inner) : null;
    return { ...ref, disk, bytes, owner: overview?.owner ?? ref.kind, available: true };
  });
  const elsewhere = others.listed
    .filter(({ available, isMissed }) => available || isMissed)
    .map(({ target, figures, volume, ...store }) => ({
      ...store,
      root: target.store.root,
      bytes: figures?.bytes ?? null,
      disk: diskOf(volume),
    }));
  if (!machine?.data.volume) return [...own, ...elsewhere];
  const { folder: root, bytes, volume } = machine.data;
  const data = { root, name: t`Session Keeper's data folder`, owner: '', bytes, disk: diskOf(volume), available: true };
  return [...own, ...elsewhere, data];
}

export const machineRegions = (
  stores: WorkspaceStores,
  { status, trouble }: TimerWatch,
  shown: string | undefined,
  showsAll: boolean,
) => ({
  disks: disksHtml(sharesOf(stores), shown, showsAll),
  machine: machineHtml({
    keepsAll: stores.others.machine?.keepEverything ?? false,
    timer: trouble ?? describeTimer(status),
  }),
});
