import { t } from '@vscode/l10n';
import { sentences } from '../text';
import { formatCount, projectCount, sessionCount } from './words';

/** Where a project of another machine lies on this one. `to` is `null` if it was not found. */
export interface Whereabouts {
  from: string;
  to: string | null;
  by: 'given' | 'earlier import' | 'remote' | 'path' | null;
}

/** What an import brought in, or would. */
export interface Imported {
  folder: string;
  /** The sessions that get a copy. */
  imported: string[];
  pins: number;
  /** The sessions that stay out, since the user has forgotten them. */
  forgotten: string[];
  projects: Whereabouts[];
  /** The agents' own folders. */
  homes: { from: string; to: string }[];
  /** What could not be read there. */
  problems: string[];
}

export const describeClue = ({ by }: Whereabouts): string =>
  by === null
    ? t`not found on this machine`
    : {
        given: t`as you said`,
        'earlier import': t`as before`,
        remote: t`same git remote`,
        path: t`same path`,
      }[by];

const pinCount = (count: number): string => (count === 1 ? t`1 pin` : t`${formatCount(count)} pins`);

export const describeArrivals = ({ imported, pins }: Imported): string =>
  pins > 0 ? t`${sessionCount(imported.length)} and ${pinCount(pins)}` : sessionCount(imported.length);

export function describeImport(result: Imported, isDone: boolean): string {
  const { imported, pins } = result;
  return sentences(
    imported.length + pins === 0
      ? t`No session or pin there is new to this machine.`
      : isDone
        ? t`Imported ${describeArrivals(result)} into the archive.`
        : t`This imports ${describeArrivals(result)} into the archive, and no approval.`,
    describeLeftOut(result),
  );
}

export function describeLeftOut({ forgotten, projects, problems }: Imported): string {
  const absent = projects.filter(({ to }) => to === null).length;
  return sentences(
    forgotten.length > 0 && t`Left out, since you have forgotten them: ${sessionCount(forgotten.length)}.`,
    absent > 0 && t`Not found here: ${projectCount(absent)}, whose sessions can still be read and searched.`,
    problems.length > 0 && t`Not all could be read. If the folder is still being synced, import it again later.`,
  );
}

/** What Restore All put back, or would. */
export interface RestoredAll {
  /** For each store that had any to restore. */
  stores: { root: string; owner: string; sessions: number; summary: string }[];
  sessions: number;
  bytes: number;
  /** Those that stay in the archive, since their project is not on this machine. */
  homeless: number;
  /** Those that stay there, since nothing can be put back into their agent. */
  onlyReadable: number;
}

export const describeUnrestored = ({ homeless, onlyReadable }: RestoredAll): string =>
  sentences(
    onlyReadable > 0 &&
      t`Left in the archive to read, since their agent cannot take them back: ${sessionCount(onlyReadable)}.`,
    homeless > 0 && t`Left in the archive, since their project is gone: ${sessionCount(homeless)}.`,
  );
