import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { DAY } from '../../core/times';
import { dayCount } from '../../core/wording/words';
import { parseJson } from '../../system/files';
import { isLocal } from '../../system/probes';
import { readSettingsText } from '../../system/settings-files';
import type { Found, Standing } from '../files/layout';
import type { Note, Store } from '../store';
import { USUAL_NAME } from './locator';

const DEFAULT_DAYS = 30;
const WARNING_MS = 7 * DAY;
const SETTINGS = 'settings.json';
/** Never 0, which looks like "off" but stops earlier versions from saving sessions at all. */
const LONG_LIMIT = '"cleanupPeriodDays": 36500';
const settingsSchema = z.object({ cleanupPeriodDays: z.number().positive().optional() });

/** `days` is `null` if Claude Code rejects the file or the value. It then skips its cleanup. */
interface Limit {
  days: number | null;
  file: string;
  project?: string;
}

/** `undefined` if the file sets none. Nothing else in it is kept. */
function limitIn(file: string, project?: string): Limit | undefined {
  try {
    const text = readSettingsText(file)?.trim();
    const days = text ? settingsSchema.parse(parseJson(text)).cleanupPeriodDays : undefined;
    return days === undefined ? undefined : { days, file, project };
  } catch (error) {
    // A file that we may not open says nothing, since Claude Code may well be able to read it.
    return error instanceof z.ZodError ? { days: null, file, project } : undefined;
  }
}

function managedFile(): string {
  const usual: Partial<Record<NodeJS.Platform, string>> = {
    darwin: '/Library/Application Support/ClaudeCode',
    win32: 'C:\\Program Files\\ClaudeCode',
  };
  const given = process.env.SESSION_KEEPER_CLAUDE_MANAGED_DIR?.trim();
  return path.join(given || (usual[process.platform] ?? '/etc/claude-code'), 'managed-settings.json');
}

/** Each start of Claude Code cleans up all projects, by the limit that holds where it started. So the lowest one counts. */
export class Retention {
  private readonly limits: Limit[];
  private readonly lowest: (Limit & { days: number }) | undefined;

  constructor(root: string, projects: readonly (string | null | undefined)[]) {
    const managed = limitIn(managedFile());
    const userFile = path.join(root, SETTINGS);
    const limitOf = (project: string): Limit | [] =>
      limitIn(path.join(project, USUAL_NAME, 'settings.local.json'), project) ??
      limitIn(path.join(project, USUAL_NAME, SETTINGS), project) ??
      [];
    this.limits = managed
      ? [managed]
      : [
          limitIn(userFile) ?? { days: DEFAULT_DAYS, file: userFile },
          ...[...new Set(projects.flatMap((project) => project ?? []))].filter(isLocal).sort().flatMap(limitOf),
        ];
    [this.lowest] = this.limits
      .flatMap(({ days, ...limit }) => (days === null ? [] : { days, ...limit }))
      .sort((a, b) => a.days - b.days);
  }

  /** Claude Code goes by the log's modification time alone, and spares a session that is open. */
  of({ logModifiedAt, description }: Found, isOpen: boolean, now: number): Pick<Standing, 'deletesAt' | 'risk'> {
    if (!this.lowest || logModifiedAt === null || description.neverExpires) return { deletesAt: null, risk: null };
    const { days, project } = this.lowest;
    const deletesAt = Math.round(logModifiedAt + days * DAY);
    // A limit can be so large that no date can express it.
    if (Number.isNaN(new Date(deletesAt).getTime())) return { deletesAt: null, risk: null };
    if (isOpen || deletesAt - now > WARNING_MS) return { deletesAt, risk: null };
    const risk =
      project === undefined
        ? t`sessions go ${dayCount(days)} after their last use`
        : t`the settings of ${project} make all sessions go ${dayCount(days)} after their last use`;
    return { deletesAt, risk };
  }

  /** For how long Claude Code may still use a file that it deletes by age. */
  get longestDays(): number {
    return Math.max(...this.limits.map(({ days }) => days ?? Infinity));
  }

  get notes(): Note[] {
    const rejected = new Set(this.limits.flatMap(({ days, file }) => (days === null ? file : [])));
    const notes = [...rejected].map((file) => ({
      text: t`A settings file of Claude Code is not valid`,
      detail: t`${file} is not valid JSON, or its cleanupPeriodDays is not a number above 0. Claude Code skips its cleanup where that file applies, until it is corrected. To keep sessions, set ${LONG_LIMIT}.`,
    }));
    if (this.lowest?.project === undefined) return notes;
    const { days, file, project } = this.lowest;
    const lowered = {
      text: t`The project ${path.basename(project)} limits all sessions to ${dayCount(days)}`,
      detail: t`When Claude Code starts in ${project}, it deletes the older sessions of every project. The limit is cleanupPeriodDays in ${file}.`,
    };
    return [lowered, ...notes];
  }
}

export const retentionHint = (root: string): Store['retentionHint'] => ({
  text: t`Claude Code keeps sessions for longer with this line in its settings, unless a project sets a lower limit.`,
  line: LONG_LIMIT,
  file: path.join(root, SETTINGS),
});
