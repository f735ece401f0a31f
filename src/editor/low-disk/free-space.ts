import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { chooseOffers, findOffers, type Offer } from './offers';
import { confirmAndRun, reviewOffers } from './steps';
import { showingOwnerCommands } from '../maintenance/owner-commands';
import { callWithProgress } from '../ui/progress';
import type { Invocation } from '../invocation';

export async function freeUpSpace(invocation: Invocation): Promise<void> {
  const { client, store, messages } = invocation;
  const disk = await store.measureDisk();
  if (!disk) throw new KeeperError('no-disk', t`The disk of ${store.ref.root} cannot be measured.`);
  const closers: (() => Promise<unknown>)[] = [];
  await client.keepAlive(async () => {
    try {
      const offers = await chooseOffers(await findOffers(invocation, disk), disk);
      const isHanded = ({ found, source }: Offer): boolean => !found.features.removes && source === 'sessions';
      const steps = await reviewOffers(
        offers.filter((offer) => !isHanded(offer)),
        closers,
      );
      if (steps.length > 0) await confirmAndRun(invocation, steps);
      const subject = { of: 'policy', sessions: true, leftovers: false } as const;
      for (const { store: theirs } of offers.filter(isHanded))
        await showingOwnerCommands(messages, () =>
          callWithProgress(theirs, t`Reading ${theirs.ref.name}`, 'openPreview', subject),
        );
    } finally {
      await Promise.all(closers.map((close) => close()));
    }
  });
}
