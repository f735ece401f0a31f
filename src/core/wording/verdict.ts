import { t } from '@vscode/l10n';
import { sentences } from '../text';
import { DAY } from '../times';
import { copyCount, dayCount, formatCount, projectCount, sessionCount } from './words';

export const problemCount = (count: number): string => (count === 1 ? t`1 problem` : t`${formatCount(count)} problems`);

const labels = {
  'no-data-folder': () => t`Data folder is missing`,
  'at-risk': (count: number) => t`${sessionCount(count)} at risk`,
  'low-disk': () => t`Low disk`,
  'damaged-copy': (count: number) => t`${copyCount(count)} damaged`,
  'missing-records': () => t`Records are missing`,
  'damaged-record': () => t`A record is damaged`,
  'copy-failed': () => t`Copying failed`,
  unavailable: () => t`Keeping has stopped`,
  unreadable: () => t`Some history cannot be read`,
  'passed-over': () => t`Some history was passed over`,
  'not-searched': () => t`Some projects cannot be found`,
  'timer-broken': () => t`Timer is not working`,
  overdue: () => t`Copies are overdue`,
  'mirror-behind': () => t`Second place is behind`,
  'home-not-kept': (count: number, owner: string) =>
    count === 1 ? t`${owner} is not kept` : t`${count} agents' homes are not kept`,
  'not-kept': (count: number) => t`${sessionCount(count)} not kept`,
  'timer-off': () => t`Timer is off`,
};

/** Short enough for the status bar. */
export const labelOf = (problem: { code: keyof typeof labels; count?: number; owner?: string }): string =>
  labels[problem.code](problem.count ?? 1, problem.owner ?? '');

interface Uncopied {
  stores: readonly { name: string; owner: string; keeps: boolean }[];
  count: number;
  deletesAt: number | null;
  now: number;
}

function sessionsIn({ stores, count }: Uncopied): string {
  const { name, owner } = stores[0] ?? { name: '', owner: '' };
  const sessions = t`${sessionCount(count)} of ${owner}`;
  if (stores.length > 1) return t`${sessions} in ${projectCount(stores.length)}`;
  return name === owner ? sessions : t`${sessions} in ${name}`;
}

function whenDeleted({ stores, count, deletesAt, now }: Uncopied): string | false {
  if (deletesAt === null) return false;
  const [owner, which] = [stores[0]?.owner ?? '', count === 1 ? t`it` : t`the first`];
  if (deletesAt <= now) return t`${owner} can delete ${which} at any time.`;
  return deletesAt - now < DAY
    ? t`${owner} deletes ${which} within a day.`
    : t`${owner} deletes ${which} in ${dayCount(Math.round((deletesAt - now) / DAY))}.`;
}

export const describeAtRisk = (uncopied: Uncopied): string =>
  sentences(t`${sessionsIn(uncopied)} will soon be lost, with no good copy.`, whenDeleted(uncopied));

export const describeNotKept = (uncopied: Uncopied): string =>
  sentences(
    uncopied.stores[0]?.keeps
      ? t`The copy of ${sessionsIn(uncopied)} is overdue.`
      : t`There is no good copy of ${sessionsIn(uncopied)}, since Keep Everything is off.`,
    whenDeleted(uncopied),
  );

interface Counts {
  sessions: number;
  kept: number;
  waiting: number;
  accepted: number;
  leftAlone: number;
  checkedAt: number | null;
  now: number;
}

/** For a machine with no problem. It says "all" only if nothing at all is left out. */
export function describeKept({ sessions, kept, waiting, accepted, leftAlone, checkedAt, now }: Counts): string[] {
  const isPartial = accepted + leftAlone > 0;
  const headline =
    sessions === 0
      ? isPartial
        ? t`No sessions are kept`
        : t`No sessions to keep yet`
      : kept < sessions
        ? t`${formatCount(kept)} of ${sessionCount(sessions)} kept`
        : isPartial || kept === 1
          ? t`${sessionCount(kept)} kept`
          : t`All ${formatCount(kept)} sessions are kept`;
  const days = checkedAt === null ? null : Math.ceil((now - checkedAt) / DAY);
  const details = [
    waiting > 0 && t`${formatCount(waiting)} just changed`,
    days !== null && (days <= 1 ? t`checked today` : t`checked within ${dayCount(days)}`),
    accepted > 0 && t`${problemCount(accepted)} accepted`,
    leftAlone > 0 && (leftAlone === 1 ? t`1 agent left alone` : t`${leftAlone} agents left alone`),
  ];
  return [headline, ...details.filter((each) => each !== false)];
}
