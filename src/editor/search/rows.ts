import { basename } from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import type { UnknownFilter } from '../../core/search-filters';
import { oneLine } from '../../core/text';
import { formatLocalTime } from '../../core/times';
import type { Hit } from '../../keeper/search';
import type { PassedOver } from '../../stores/store';
import { facts, withoutIcons } from '../ui/plain-text';

export type Row = vscode.QuickPickItem & {
  hit?: Hit;
  /** What choosing it adds to the query. */
  filter?: string;
  action?: 'more' | 'sample';
};

export function hitRow(hit: Hit): Row {
  const { title, snippet, owner, project, at, turn, isTakenBack, archived } = hit;
  const date = at !== null && formatLocalTime(at).slice(0, 10);
  return {
    label: `$(${archived ? 'archive' : 'comment-discussion'}) ${withoutIcons(oneLine(title, 48))}`,
    description: withoutIcons(
      facts(
        owner,
        project !== owner && project,
        date,
        turn > 0 && t`turn ${turn}`,
        isTakenBack && t`taken back`,
        archived && t`archived`,
      ),
    ),
    detail: withoutIcons(snippet),
    hit,
  };
}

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
  return filters.map(([filter, description]) => ({ label: `$(filter) ${withoutIcons(filter)}`, description, filter }));
}

export const moreRow = (): Row => ({
  label: `$(ellipsis) ${t`More sessions match`}`,
  description: t`Show all in the sidebar`,
  action: 'more',
});

export const sampleRow = (): Row => ({
  label: `$(beaker) ${t`Try With Sample Data`}`,
  detail: t`This workspace has no agent history yet.`,
  action: 'sample',
});

export const warningRow = (text: string): Row => ({ label: `$(warning) ${withoutIcons(text)}` });

export const unknownFilterRow = ({ message, advice }: UnknownFilter): Row => ({
  ...warningRow(message),
  detail: advice,
});

/** The whole path would push the cause out of the row. */
export const passedOverRow = ({ path, message }: PassedOver): Row => ({
  ...warningRow(t`Not searched: ${oneLine(basename(path))}`),
  description: withoutIcons(oneLine(path)),
  detail: withoutIcons(oneLine(message.replace(path, basename(path)))),
});
