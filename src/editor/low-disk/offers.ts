import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorCode, errorSentence, KeeperError } from '../../core/errors';
import { formatSize } from '../../core/sizes';
import { withDistinctNames } from '../../core/store-names';
import { sentences } from '../../core/text';
import { countOf, describeDisk, itemCount } from '../../core/wording/words';
import type { Reclaimable } from '../../keeper/low-disk/reclaimable';
import type { Volume } from '../../system/disk';
import { withoutIcons } from '../ui/plain-text';
import { callerFromSettings } from '../settings';
import { handleFor, type StoreHandle } from '../stores/store-model';
import { callWithProgress } from '../ui/progress';
import type { Invocation } from '../invocation';

/** Safest first. */
const SOURCES = ['index', 'trash', 'leftovers', 'sessions', 'archives', 'slack'] as const;

export type Source = (typeof SOURCES)[number];

export interface Offer {
  store: StoreHandle;
  found: Reclaimable;
  source: Source;
}

export async function findOffers(
  { client, stores, messages, store: from }: Invocation,
  disk: Volume,
): Promise<Offer[]> {
  // List this window's stores directly, since a full disk may have kept them out of our records. Sample stores and real
  // stores are never offered together.
  const here = stores.all.filter((store) => store.disk?.id === disk.id && store.place.sandbox === from.place.sandbox);
  const known = await client.call(
    'storesOnVolume',
    { ...callerFromSettings(), sandbox: from.place.sandbox },
    { volume: disk.id },
  );
  const targets = [
    ...here.map(({ target }) => target),
    ...known.filter(({ store }) => !here.some(({ ref }) => ref.root === store.root)),
  ];
  const refs = withDistinctNames(targets.map(({ store }) => store));
  const handles = targets.map((target, position) => ({
    ...handleFor(client, target),
    ref: refs[position] ?? target.store,
  }));
  const offers: Offer[] = [];
  for (const store of handles) {
    try {
      const found = await callWithProgress(store, t`Reading ${store.ref.name}`, 'reclaimable', undefined);
      if (found?.blocked)
        messages.warn(
          t`Sessions of ${store.ref.name} cannot be pruned now, so only its trash and archive are listed. ${found.blocked}`,
        );
      if (found)
        offers.push(...SOURCES.filter((source) => found[source].count > 0).map((source) => ({ store, found, source })));
    } catch (error) {
      if (errorCode(error) === 'cancelled') throw error;
      messages.warn(t`${store.ref.name} is left out. ${errorSentence(error)}`);
    }
  }
  if (offers.length > 0) return offers;
  throw new KeeperError(
    'nothing-to-do',
    t`Under the present limits, no agent history on this disk can be removed (${describeDisk(disk)}).`,
  );
}

export async function chooseOffers(offers: Offer[], disk: Volume): Promise<Offer[]> {
  const looks: Record<Source, (found: Reclaimable) => [label: string, detail: string]> = {
    index: () => [t`Search index`, t`Nothing is lost. The next search builds it again.`],
    trash: () => [t`Trash`, t`Items that you already removed. Once deleted, they cannot be restored.`],
    leftovers: () => [t`Unused files`, t`Old logs, tool output and files of sessions that are gone.`],
    sessions: ({ policyText, features, sessions: { withoutCopy } }) => [
      features.removes && !features.archives ? t`All that is due for pruning` : t`Sessions due for pruning`,
      sentences(
        withoutCopy > 0 && t`Work with no copy: ${countOf(features.sessionKind, withoutCopy)}.`,
        !features.removes && t`The agent's own command is typed in a terminal, for you to run.`,
        t`Policy: ${policyText}.`,
      ),
    ],
    slack: () => [
      t`Compact the database`,
      t`Nothing is lost. The database shrinks after a prune only when it is compacted.`,
    ],
    archives: () => [t`Archived sessions`, t`These are often the only copies left. You choose them one by one.`],
  };
  const items = SOURCES.flatMap((source) => offers.filter((offer) => offer.source === source)).map((offer) => {
    const { store, found, source } = offer;
    const [label, detail] = looks[source](found);
    return {
      label: source === 'slack' && found.slack.bytes === 0 ? label : `${label} · ${formatSize(found[source].bytes)}`,
      description: withoutIcons(
        source === 'slack' ? store.ref.name : `${store.ref.name} · ${itemCount(found[source].count)}`,
      ),
      detail,
      picked: source !== 'sessions' && source !== 'archives',
      offer,
    };
  });
  const chosen = await vscode.window.showQuickPick(items, {
    title: t`Free Up Space: ${describeDisk(disk)}`,
    placeHolder: t`Only permanent deletion returns space. Choose what to review`,
    canPickMany: true,
    ignoreFocusOut: true,
  });
  return chosen?.map(({ offer }) => offer) ?? [];
}
