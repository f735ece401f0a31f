import * as path from 'node:path';
import { t } from '@vscode/l10n';
import type { Document } from 'yaml';
import * as z from 'zod';
import { errorSentence } from '../../core/errors';
import { readEnvFile } from '../../system/env-file';
import { parsePythonYaml, unreadableYaml } from '../../system/python-yaml';
import { readSettingsText } from '../../system/settings-files';
import type { AutoPrune, OwnSettings } from '../abilities';
import { anyFields } from '../fields';
import { CONFIG } from './locator';
import type { Build } from './schema';

export const DEFAULT_RETENTION_DAYS = 90;
const DEFAULT_INTERVAL_HOURS = 24;

const configSchema = z.looseObject({ sessions: anyFields.nullish() }).nullable();
type Section = Record<string, unknown>;

export const managedFile = (): string => path.join(process.env.HERMES_MANAGED_DIR?.trim() || '/etc/hermes', CONFIG);

export function parseConfig(text: string, file: string): { document: Document; data: z.infer<typeof configSchema> } {
  const yaml = parsePythonYaml(text, file);
  const { success, data } = configSchema.safeParse(yaml.data);
  if (!success) throw unreadableYaml(file, t`the file or its "sessions" section is not a mapping`);
  return { ...yaml, data };
}

const sectionOf = (file: string): Section => parseConfig(readSettingsText(file) ?? '', file).data?.sessions ?? {};

/** One profile's `sessions:` settings. The administrator's settings override them. */
export class HermesConfig implements OwnSettings {
  readonly file: string;

  constructor(private readonly home: string) {
    this.file = path.join(home, CONFIG);
  }

  read(): ReturnType<OwnSettings['read']> {
    const { value, origin, problem } = this.setting('retention_days');
    const days = wholeNumber(value);
    const isUsable = value == null || (days !== null && typeof value !== 'boolean');
    const file = origin === 'administrator' ? managedFile() : this.file;
    const invalid = t`sessions.retention_days in ${file} is ${JSON.stringify(value)}, but must be a whole number of days.`;
    return {
      limits: { retentionDays: days ?? DEFAULT_RETENTION_DAYS },
      problem: problem ?? (isUsable ? null : invalid),
    };
  }

  autoPrune(): Omit<AutoPrune, 'snoozedUntil'> {
    const { value, origin, problem } = this.setting('auto_prune');
    // As in Python, any non-empty text counts as on, even "false".
    const on = typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : Boolean(value);
    const isKnown = problem === null || (origin === 'administrator' && value !== undefined);
    return { on, origin, undecided: origin === 'default' && isKnown, ...(!isKnown && { problem }) };
  }

  /** A build that prunes by start has no fallback: it takes a negative number as it is, and on no number deletes nothing. */
  daysOfAutoPrune({ prunesByStart }: Build): number | null {
    const { value } = this.setting('retention_days');
    return prunesByStart && value !== undefined ? integer(value) : (wholeNumber(value) ?? DEFAULT_RETENTION_DAYS);
  }

  hoursBetweenPrunes(): number {
    return wholeNumber(this.setting('min_interval_hours').value) ?? DEFAULT_INTERVAL_HOURS;
  }

  private setting(key: string): { value: unknown; origin: AutoPrune['origin']; problem: string | null } {
    let [managed, own, problem]: [Section, Section, string | null] = [{}, {}, null];
    try {
      managed = sectionOf(managedFile());
    } catch {
      // Hermes ignores a malformed layer too.
    }
    const origin = (): AutoPrune['origin'] => (key in managed ? 'administrator' : key in own ? 'user' : 'default');
    try {
      own = sectionOf(this.file);
    } catch (error) {
      problem = errorSentence(error);
    }
    try {
      return { value: this.expand({ ...own, ...managed }[key]), origin: origin(), problem };
    } catch (error) {
      return { value: undefined, origin: origin(), problem: errorSentence(error) };
    }
  }

  /** `.env` holds secrets, so it is read only when a value asks for a variable. */
  private expand(value: unknown): unknown {
    if (typeof value !== 'string' || !value.includes('${')) return value;
    const variables = new Map([...Object.entries(process.env), ...readEnvFile(path.join(this.home, '.env'))]);
    return value.replace(/\$\{(?:env:)?([^}]+)\}/g, (written, name: string) => variables.get(name) ?? written);
  }
}

/** Hermes' own reading: integer text is accepted, a fraction is cut off, and a boolean is 0 or 1. */
function integer(value: unknown): number | null {
  const isNumeric =
    typeof value === 'string' ? /^\s*[+-]?\d+\s*$/.test(value) : ['number', 'boolean'].includes(typeof value);
  const whole = Math.trunc(Number(isNumeric ? value : NaN));
  return Number.isSafeInteger(whole) ? whole : null;
}

function wholeNumber(value: unknown): number | null {
  const whole = integer(value);
  return whole !== null && whole >= 0 ? Math.abs(whole) : null;
}
