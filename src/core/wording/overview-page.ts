import { t } from '@vscode/l10n';
import { describeOwnRules } from '../advice';
import { escapeHtml } from '../html';
import { countsAny, type KindCounts, type Plan, type SessionKind } from '../items';
import type { Policy } from '../policy';
import { formatSize, GIB, MIB } from '../sizes';
import { sentences } from '../text';
import { bar, link, sized, table, text } from './page-parts';
import { countOf, dayCount, describeKinds, describeOutOfReach, formatAge, formatCount, sessionCount } from './words';

// The part of the Storage Overview that is about one store, as HTML.

/** In days, where each band ends. One more band holds sessions without a date. */
export const AGE_BOUNDS = [1, 7, 30, 90, Infinity];

interface Revealable {
  label: string;
  bytes: number;
  path: string;
}

export interface Storage extends Pick<Plan, 'sizeOutOfReach'> {
  sessionKind: SessionKind;
  isDatabase: boolean;
  prunesByOwnRules?: boolean;
  removes: boolean;
  reads: boolean;
  policy: Policy;
  policyText: string;
  cautions: string[];
  /** `path` is what Reveal shows. `items` are listed one by one, as worktrees are. */
  categories: (Revealable & { why: string; items: Revealable[] })[];
  ages: { count: number; bytes: number; dueCount: number; dueBytes: number }[];
  largest: {
    id: string;
    title: string;
    bytes: number | null;
    updatedAt: number | null;
    due: boolean;
    pinned: boolean;
  }[];
  going: { counts: KindCounts; bytes: number };
  reclaimed: { sweeps: number; sweptBytes: number; freedBytes: number };
  /** The store's status. `null` while limits are only being tried, which do not change it. */
  facts: [label: string, value: string][] | null;
  /** The journal's latest entries. */
  history: { heading: string; lines: string[] }[];
}

export function categoriesHtml({ categories }: Storage): string {
  const most = categories[0]?.bytes ?? 0;
  const row = ({ label, bytes, path }: Revealable, why: string, look = ''): string[] => [
    `<span class="${look}">${text(label)} ${link(`reveal-${label}-${path}`, { reveal: path }, t`Reveal`, `aria-label="${text(t`Reveal ${label}`)}"`)}</span>`,
    sized(bytes, bar(most, ['kept', bytes])),
    `<span class="dim">${text(why)}</span>`,
  ];
  const rows = categories.flatMap((category) => [
    row(category, category.why),
    ...category.items.map((item) => row(item, '', 'item')),
  ]);
  return table([t`Category`, t`Size`, t`When it goes`], rows);
}

export function agesHtml({ ages, sessionKind }: Storage): string {
  const labels = [t`Under a day`, t`1 to 7 days`, t`7 to 30 days`, t`30 to 90 days`, t`Over 90 days`, t`No date`];
  const most = Math.max(...ages.map(({ bytes }) => bytes));
  const rows = ages.flatMap(({ count, bytes, dueCount, dueBytes }, band) => {
    const going =
      countOf(sessionKind, count) +
      (dueCount === 0 ? '' : `, <span class="going">${t`${formatCount(dueCount)} would go`}</span>`);
    return count === 0
      ? []
      : [[labels[band] ?? '', sized(bytes, bar(most, ['kept', bytes], ['due', dueBytes])), going]];
  });
  return rows.length === 0 ? `<p class="dim">${t`There are none.`}</p>` : table([t`Age`, t`Size`, t`Count`], rows);
}

export function largestHtml({ largest, reads }: Storage, now: number): string {
  const rows = largest.map(({ id, title, bytes, updatedAt, due, pinned }) => [
    reads ? link(`session-${id}`, { session: id }, title) : text(title),
    sized(bytes, bar(largest[0]?.bytes ?? 0, [due ? 'due' : 'kept', bytes ?? 0])),
    formatAge(updatedAt, now) + (pinned ? `, ${t`pinned`}` : due ? `, <span class="going">${t`would go`}</span>` : ''),
  ]);
  return rows.length === 0 ? `<p class="dim">${t`There are none.`}</p>` : table([t`Title`, t`Size`, t`Age`], rows);
}

export function outcomeHtml(storage: Storage): string {
  const { going, isDatabase, removes, cautions } = storage;
  if (storage.prunesByOwnRules) return text(describeOwnRules());
  const [what, size] = [describeKinds(going.counts), formatSize(going.bytes)];
  const frees = !isDatabase
    ? t`That frees ${size} once the trash is emptied.`
    : !removes
      ? t`That frees about ${size} after compacting.`
      : t`That frees about ${size} after compacting and emptying the trash.`;
  const verdict = countsAny(going.counts)
    ? `<b>${t`A prune would remove ${what}.`}</b> ${frees}`
    : `<b>${t`A prune would remove nothing.`}</b>`;
  return `${verdict} ${text(sentences(describeOutOfReach(storage), ...cautions))}`;
}

export function reclaimedHtml({ reclaimed: { sweeps, sweptBytes, freedBytes } }: Storage): string {
  const swept =
    sweeps === 0
      ? t`Auto-prune has not run yet.`
      : t`Auto-prune has run ${sweeps === 1 ? t`once` : t`${formatCount(sweeps)} times`}. The runs in the history moved ${formatSize(sweptBytes)} to the trash.`;
  return `${swept} ${t`Permanent deletion, expiry and compacting have freed ${formatSize(freedBytes)}.`}`;
}

export const factsHtml = (facts: readonly [string, string][]): string =>
  `<dl>${facts.map(([label, value]) => `<dt>${text(label)}</dt><dd>${text(value)}</dd>`).join('')}</dl>`;

export function historyHtml({ history }: Storage): string {
  if (history.length === 0) return `<p class="dim">${t`Nothing has been removed or restored yet.`}</p>`;
  const entries = history.map(
    ({ heading, lines }) =>
      `<details><summary id="entry-${text(heading)}">${text(heading)}</summary><pre>${escapeHtml(lines.join('\n'))}</pre></details>`,
  );
  return `${entries.join('')}<p><button class="link" id="journal" data-action="journal">${t`Open the whole history`}</button></p>`;
}

const sliders = () => [
  {
    name: 'maxSessions',
    label: t`Keep at most`,
    say: sessionCount,
    steps: [1, 5, 10, 20, 50, 100, 200, 500, 1000, 5000],
  },
  { name: 'maxAgeDays', label: t`Keep for`, say: dayCount, steps: [1, 3, 7, 14, 30, 60, 90, 180, 365] },
  {
    name: 'maxSize',
    label: t`Take at most`,
    say: formatSize,
    steps: [MIB, 10 * MIB, 50 * MIB, 100 * MIB, 500 * MIB, GIB, 2 * GIB, 5 * GIB, 20 * GIB],
  },
];

/** Each slider ends at no limit, which in our settings is 0. */
export function slidersHtml(policy: Policy): string {
  return sliders()
    .map(({ name, label, say, steps }) => {
      const current = policy[name] ?? 0;
      const values = [...[...new Set([...steps, current])].filter(Boolean).sort((a, b) => a - b), 0];
      const stops = values.map((value) => ({ value, text: value === 0 ? t`No limit` : say(value) }));
      const said = stops[values.indexOf(current)]?.text ?? '';
      return `<label for="${name}">${label}</label>
      <input type="range" id="${name}" min="0" max="${values.length - 1}" value="${values.indexOf(current)}" aria-valuetext="${said}" data-stops="${escapeHtml(JSON.stringify(stops))}">
      <span class="value" aria-hidden="true">${said}</span>`;
    })
    .join('');
}
