import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { unlessItFails } from '../../core/errors';
import { DAY, daysAfter } from '../../core/times';
import { dayCount } from '../../core/wording/words';
import { workTreeOf } from '../../system/git';
import { isWindows } from '../../system/windows';
import type { Standing } from '../files/layout';
import type { Scanned } from '../files/measuring';
import type { Note, Store } from '../store';
import { USUAL_NAME } from './locator';
import { LOCAL_SETTINGS, managedSettings, SETTINGS, settingsIn, type Settings } from './settings';

const DEFAULT_DAYS = 30;
const WARNING_MS = 7 * DAY;
/** Never 0, which looks like "off" but stops earlier versions from saving sessions at all. */
const LONG_LIMIT = '"cleanupPeriodDays": 36500';
/** The first versions that read the local settings at a repository's root, and that spare the desktop app's sessions. */
const SINCE = { repositoryRoot: '2.1.211', desktop: '2.1.248' };

/** Without `days`, Claude Code skips its cleanup, or we cannot tell what it does. */
type Limit = Settings & { project?: string };

const decides = (settings: Settings | undefined): settings is Settings =>
  (settings?.days ?? settings?.doubt ?? settings?.isInvalid) !== undefined;

/** `localeCompare` can do this, but takes 10 ms to load its tables. */
const padded = (version: string): string => version.replace(/\d+/g, (number) => number.padStart(9, '0'));
const isBefore = (version: string, other: string): boolean => padded(version) < padded(other);

/** The versions that last wrote a log here. The desktop app has its own copy of Claude Code. */
export function versionsInUse(sessions: readonly Scanned[]): string[] {
  const latestFirst = sessions
    .filter(({ description }) => description.version !== undefined)
    .map(({ description }) => description)
    .sort((a, b) => (b.updatedAt ?? 0) - (a.updatedAt ?? 0));
  return [true, false].flatMap((isDesktop) => latestFirst.find((each) => each.isDesktop === isDesktop)?.version ?? []);
}

function limitOfProject(project: string, readsRoot: boolean): Limit | [] {
  const files = [LOCAL_SETTINGS, SETTINGS].map((name) => path.join(project, USUAL_NAME, name));
  // Reading the project's own settings meets any error again.
  const top = readsRoot ? unlessItFails(() => workTreeOf(project)) : undefined;
  if (top !== undefined && top !== project) files.unshift(path.join(top, USUAL_NAME, LOCAL_SETTINGS));
  const found = files.map((file) => settingsIn(file)).find(decides);
  return found ? { ...found, project } : [];
}

/** Each start of Claude Code cleans up all projects, by the limit that holds where it started. So the lowest one counts. */
export class Retention {
  private readonly limits: Limit[];
  private readonly lowest: (Limit & { days: number }) | undefined;
  private readonly doubtful: Limit[];
  /** The desktop app's sessions stay for at least this long. */
  private readonly desktopDays: number;

  constructor(root: string, projects: readonly string[], versions: readonly string[] = []) {
    const hasCome = (since: string): boolean => !versions.some((version) => isBefore(version, since));
    const userFile = path.join(root, SETTINGS);
    const [managed, user] = [managedSettings(root), settingsIn(userFile)];
    this.limits = decides(managed)
      ? [managed]
      : [
          decides(user) ? user : { days: DEFAULT_DAYS, place: userFile },
          ...projects.flatMap((folder) => limitOfProject(folder, !isWindows && hasCome(SINCE.repositoryRoot))),
        ];
    this.doubtful = this.limits.filter(({ doubt }) => doubt !== undefined);
    [this.lowest] = this.limits
      .flatMap(({ days, ...limit }) => (days === undefined ? [] : { days, ...limit }))
      .sort((a, b) => a.days - b.days);
    const set = managed?.desktopDays ?? user?.desktopDays ?? 0;
    const maySpare = !decides(managed) && user?.doubt === undefined && hasCome(SINCE.desktop);
    this.desktopDays = !maySpare ? 0 : set > 0 ? set : Infinity;
  }

  /** Claude Code goes by the log's modification time alone, and spares a session that is open. */
  of({ logModifiedAt, description }: Scanned, isOpen: boolean, now: number): Pick<Standing, 'deletesAt' | 'risk'> {
    const leastDays = description.isDesktop ? this.desktopDays : 0;
    if (logModifiedAt === null || leastDays === Infinity) return {};
    const [unknown] = this.doubtful;
    if (unknown)
      return isOpen ? {} : { risk: t`the limit in ${unknown.place} is unknown, so that can happen at any start` };
    if (!this.lowest) return {};
    const [days, { project }] = [Math.max(this.lowest.days, leastDays), this.lowest];
    const deletesAt = daysAfter(logModifiedAt, days);
    if (isOpen || deletesAt === null || deletesAt - now > WARNING_MS) return { deletesAt };
    const risk =
      project === undefined || days === leastDays
        ? t`sessions go ${dayCount(days)} after their last use`
        : t`the settings of ${project} make all sessions go ${dayCount(days)} after their last use`;
    return { deletesAt, risk };
  }

  /** For how long Claude Code may still use a file that it deletes by age. */
  get longestDays(): number {
    return Math.max(...this.limits.map(({ days }) => days ?? Infinity));
  }

  get notes(): Note[] {
    const rejected = new Set(this.limits.flatMap(({ isInvalid, place }) => (isInvalid ? place : [])));
    const notes = [
      ...this.doubtful.slice(0, 1).map(({ place, doubt = '' }) => ({
        text: t`Claude Code's limit is unknown`,
        detail: t`Every session without a copy counts as at risk, since ${place} does not tell it. ${doubt}`,
      })),
      ...[...rejected].map((file) => ({
        text: t`A settings file of Claude Code is not valid`,
        detail: t`${file} is not valid JSON, or its cleanupPeriodDays is not a number above 0. Claude Code skips its cleanup where that file applies, until it is corrected. To keep sessions, set ${LONG_LIMIT}.`,
      })),
    ];
    if (this.lowest?.project === undefined) return notes;
    const { days, place, project } = this.lowest;
    const lowered = {
      text: t`The project ${path.basename(project)} limits all sessions to ${dayCount(days)}`,
      detail: t`When Claude Code starts in ${project}, it deletes the older sessions of every project. The limit is cleanupPeriodDays in ${place}.`,
    };
    return [lowered, ...notes];
  }
}

export const retentionHint = (root: string): Store['retentionHint'] => ({
  text: t`Claude Code keeps sessions for longer with this line in its settings, unless a project sets a lower limit.`,
  line: LONG_LIMIT,
  file: path.join(root, SETTINGS),
});
