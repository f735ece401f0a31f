import { t } from '@vscode/l10n';
import { isLow } from '../advice';
import { totalBytes } from '../items';
import { formatSize, type DiskSpace } from '../sizes';
import { sentences } from '../text';
import { bar, link, sized, table, text } from './page-parts';
import { describeDisk, formatCount } from './words';

// The part of the Storage Overview that is about the whole machine, as HTML.

const LARGEST_SHOWN = 10;

export interface StoreShare {
  root: string;
  name: string;
  /** Empty for our data folder. */
  owner: string;
  /** `null` until it is measured, or if it cannot be. */
  bytes: number | null;
  disk: (DiskSpace & { id: string }) | null;
  available: boolean;
}

function nameCell({ root, name, owner }: StoreShare, shown: string | undefined): string {
  return owner === ''
    ? `${text(name)} ${link('reveal-data', { reveal: root }, t`Reveal`, `aria-label="${text(t`Reveal ${name}`)}"`)}`
    : `${link(`store-${root}`, { store: root }, name, `aria-pressed="${String(root === shown)}"`)} <span class="dim">${text(owner === name ? '' : owner)}</span>`;
}

function diskHtml(here: StoreShare[], shown: string | undefined, showsAll: boolean): string {
  const [{ disk, root } = { disk: null, root: '' }, all] = [here[0], totalBytes(here)];
  const share = (bytes: number | null): string => {
    if (!disk?.totalBytes || bytes === null) return '';
    const percent = (100 * bytes) / disk.totalBytes;
    return percent < 0.1 ? t`under 0.1%` : `${percent.toFixed(1)}%`;
  };
  const row = (first: string, bytes: number | null): string[] => [
    first,
    sized(bytes, bar(all, ['kept', bytes ?? 0])),
    share(bytes),
  ];
  const rest = showsAll ? [] : here.slice(LARGEST_SHOWN).filter((store) => store.root !== shown);
  const rows = here.filter((store) => !rest.includes(store)).map((store) => row(nameCell(store, shown), store.bytes));
  if (rest.length > 0)
    rows.push(
      row(link(`more-${disk?.id ?? ''}`, { action: 'more' }, t`${formatCount(rest.length)} more`), totalBytes(rest)),
    );
  const stores = table([t`Store`, t`Size`, t`Of the disk`], rows);
  if (!disk) return `<p>${t`This disk cannot be measured.`}</p>${stores}`;
  const summary = sentences(
    isLow(disk) ? t`The disk is low: ${describeDisk(disk)}.` : `${describeDisk(disk)}.`,
    here.some(({ bytes }) => bytes === null)
      ? t`Agent history takes at least ${formatSize(all)} of it.`
      : t`Agent history takes ${formatSize(all)} of it.`,
    link(`free-${disk.id}`, { free: root }, t`Free Up Space…`),
  );
  const gauge = bar(
    disk.totalBytes,
    ['track', disk.totalBytes],
    ['used', disk.totalBytes - disk.freeBytes],
    ['kept', all],
  );
  return `<p${isLow(disk) ? ' class="warning"' : ''}>${summary}</p><div class="gauge">${gauge}</div>${stores}`;
}

/** The disk with the largest store comes first. `shown` is the store whose details follow. */
export function disksHtml(stores: readonly StoreShare[], shown: string | undefined, showsAll: boolean): string {
  const present = stores.filter(({ available }) => available).sort((a, b) => (b.bytes ?? -1) - (a.bytes ?? -1));
  const disks = [...new Set(present.map(({ disk }) => disk?.id))].map((id) =>
    diskHtml(
      present.filter(({ disk }) => disk?.id === id),
      shown,
      showsAll,
    ),
  );
  const missing = stores
    .filter(({ available }) => !available)
    .map(
      ({ root, name }) =>
        `<p>${text(t`${name} is unavailable.`)} ${link(`drop-${root}`, { drop: root }, t`Remove from List`)}</p>`,
    );
  return [...disks, ...missing].join('');
}

export const machineHtml = ({ keepsAll, timer }: { keepsAll: boolean; timer: string }): string =>
  `<p>${link('find', { action: 'find' }, t`Find Projects…`)}</p>
  <dl><dt>${t`Keep everything on this machine`}</dt><dd>${keepsAll ? t`On` : t`Off`}</dd><dt>${t`Timer`}</dt><dd>${text(timer)}</dd></dl>`;
