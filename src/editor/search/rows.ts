import { basename } from 'node:path';
import { t } from '@vscode/l10n';
import type { UnknownFilter } from '../../core/search-filters';
import { oneLine } from '../../core/text';
import { factsOfHit } from '../../core/wording/search';
import type { Hit } from '../../keeper/search';
import type { PassedOver } from '../../stores/store';
import type { PickRow } from '../ui/picks';
import { facts } from '../ui/plain-text';

export type Row = PickRow & {
  hit?: Hit;
  /** What choosing it adds to the query. */
  filter?: string;
  action?: 'more' | 'sample';
};

export const hitRow = (hit: Hit): Row => ({
  icon: hit.archived ? 'archive' : 'comment-discussion',
  label: oneLine(hit.title, 48),
  description: facts(...factsOfHit(hit)),
  detail: hit.snippet,
  hit,
});

export const quoted = (value: string): string => (/\s/.test(value) ? `"${value}"` : value);

/** Shown while nothing is typed, so that the filters can be discovered. */
export function filterRows(project: string | undefined): Row[] {
  const filters: [filter: string, description: string][] = [
    [project === undefined ? 'project:' : `project:${quoted(project)} `, t`One project`],
    ['is:mine ', t`Only your own words`],
    ['since:7d ', t`From an age or a day on, such as 2026-12-01`],
    ['until:yesterday ', t`Up to a day or an age`],
    ['changed:', t`Turns that changed a file`],
    ['agent:', t`One agent, such as vtcode or codex`],
  ];
  return filters.map(([filter, description]) => ({ icon: 'filter', label: filter, description, filter }));
}

export const moreRow = (): Row => ({
  icon: 'ellipsis',
  label: t`More sessions match`,
  description: t`Show all in the sidebar`,
  action: 'more',
});

export const sampleRow = (): Row => ({
  icon: 'beaker',
  label: t`Try With Sample Data`,
  detail: t`This workspace has no agent history yet.`,
  action: 'sample',
});

export const warningRow = (text: string): Row => ({ icon: 'warning', label: text });

export const unknownFilterRow = (filter: UnknownFilter): Row => ({
  ...warningRow(filter.message),
  detail: filter.advice,
});

/** The whole path would push the cause out of the row. */
export const passedOverRow = ({ path, message }: PassedOver): Row => ({
  ...warningRow(t`Not searched: ${oneLine(basename(path))}`),
  description: path,
  detail: message.replace(path, basename(path)),
});
