import { t } from '@vscode/l10n';
import { KeeperError, unlessItFails } from '../../core/errors';
import { firstTitle } from '../../core/titles';
import type { Description } from '../files/description';
import type { SessionFiles } from '../files/measuring';
import { readEnds } from './ends';
import { ID, logsOf, type LogIndex } from './logs';
import type { Header } from './records';

/** How many forks of forks are followed for a title. It also ends a circle. */
const MOST_ANCESTORS = 8;

export function describeSession(
  root: string,
  files: SessionFiles,
  { parts }: LogIndex,
  placeOf: (name: string) => string,
): Description {
  const all = logsOf(files).map((log) => readEnds(root, { ...log, name: placeOf(log.name) }));
  const headers = all.flatMap(({ header }) => header ?? []);
  const [first] = headers;
  const needs = [...new Set(headers.flatMap((header) => needsOf(header, parts)))].filter((id) => id !== files.id);
  const place = all.findLast((ends) => ends.place)?.place;
  const isCounted = all.every(({ turns }) => turns !== null);
  return {
    title:
      firstTitle(all.at(-1)?.name) ??
      inheritedTitle(root, first, parts) ??
      all.find(({ title }) => title)?.title ??
      null,
    project: place?.project ?? first?.project ?? null,
    placedAt: place?.at ?? null,
    turns: isCounted ? all.reduce((sum, { turns }) => sum + (turns ?? 0), 0) : null,
    startedAt: first?.startedAt ?? null,
    updatedAt: all.at(-1)?.lastAt ?? null,
    holdsWork: needs.length > 0 || all.some(({ isEmpty }) => !isEmpty),
    parentId: first?.parentId ?? null,
    isFork: first?.forkOf !== undefined && !first.isSubagent,
    needs,
    distrust: first?.isSubagent ? 'subagent' : null,
    problem:
      headers.length < all.length
        ? t`The first line of its log is damaged, or in an unknown format.`
        : (all.find(({ damage }) => damage)?.damage ?? null),
  };
}

/** While the log that it points into is away, its id could be a session's, or that of a revert of the session that was forked. */
function needsOf({ base, forkOf = '' }: Header, parts: LogIndex['parts']): string[] {
  if (base === undefined) return [];
  const holder = parts.get(base)?.id;
  return holder === undefined ? [base, forkOf].filter((id) => ID.test(id)) : [holder];
}

/** Codex lists a fork under the first prompt of the conversation that it continues. */
function inheritedTitle(root: string, header: Header | undefined, parts: LogIndex['parts']): string | undefined {
  let title: string | undefined;
  for (let step = 0, base = header?.base; step < MOST_ANCESTORS; step++) {
    const log = parts.get(base ?? '');
    // The log's own session shows why it cannot be read.
    const ends = log && unlessItFails(() => readEnds(root, log));
    if (!ends) break;
    [title, base] = [ends.title ?? title, ends.header?.base];
  }
  return title;
}

/** A log that we cannot read may be a fork of any other, and removing that one would break it. */
export function unknownNeeds(root: string, unreadable: SessionFiles[], { strangers }: LogIndex): Error | undefined {
  const name =
    strangers[0] ??
    unreadable.flatMap(logsOf).find((log) => unlessItFails(() => readEnds(root, log))?.mayNeedAny ?? true)?.name;
  if (name === undefined) return undefined;
  return new KeeperError(
    'unknown-needs',
    t`Nothing is removed while ${name} cannot be read, since it may continue another session. Repair it, or move it out of ${root}.`,
  );
}
