import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { applyEdits, modify } from 'jsonc-parser';
import { errorSentence, KeeperError } from '../../core/errors';
import { HOUR, parseTime } from '../../core/times';
import { parseJson, statOf } from '../../system/files';
import { parsePythonYaml, unreadableYaml } from '../../system/python-yaml';
import { editSettingsText, readSettingsText } from '../../system/settings-files';
import { writeAtomically } from '../../system/writing';
import type { OwnSettings, SettingsField } from '../abilities';
import { anyFields } from '../fields';
import { atLeast, readLimit, toggle } from '../limits';
import { presetOf, readJsonObject } from './environment';
import { lastSweepAt } from './ledger';

const PLUGIN = path.join('plugins', '_time_travel');
const ENABLED = 'retention_enabled';

const NUMBERS = {
  retention_sweep_interval_hours: { usual: 6, minimum: 1, label: () => t`Auto-prune interval (hours)` },
  retention_max_age_days: {
    usual: 0,
    minimum: 0,
    label: () => t`Delete history older than (days; 0 keeps it for ever)`,
  },
  retention_orphan_grace_hours: { usual: 24, minimum: 1, label: () => t`Orphan grace period (hours)` },
  retention_stale_lock_minutes: { usual: 30, minimum: 5, label: () => t`Stale snapshot lock age (minutes)` },
};
type NumberKey = keyof typeof NUMBERS;
const NUMBER_KEYS = Object.keys(NUMBERS) as NumberKey[];

/** Agent Zero's own retention settings, read as it reads them. */
export class RetentionConfig implements OwnSettings {
  readonly file: string;
  private readonly usr: string;

  constructor(
    private readonly root: string,
    private readonly lastActivity: () => number,
  ) {
    this.usr = path.dirname(root);
    this.file = path.join(this.usr, PLUGIN, 'config.json');
  }

  read(): ReturnType<OwnSettings['read']> {
    const { enabled, numbers, problem } = this.values();
    const isOff = !enabled || this.isPluginOff();
    const limits = {
      maxAgeDays: isOff ? null : numbers.retention_max_age_days,
      orphanGraceHours: isOff ? null : numbers.retention_orphan_grace_hours,
      staleMinutes: isOff ? null : numbers.retention_stale_lock_minutes,
    };
    return {
      limits,
      problem,
      sweeps: { isOff, intervalHours: numbers.retention_sweep_interval_hours, lastAt: lastSweepAt(this.root) },
    };
  }

  fields(): SettingsField[] {
    const { enabled, numbers } = this.values();
    return [
      { key: ENABLED, label: t`Enable retention`, value: enabled },
      ...NUMBER_KEYS.map((key) => ({
        key,
        label: NUMBERS[key].label(),
        value: numbers[key],
        minimum: NUMBERS[key].minimum,
      })),
    ];
  }

  save(changes: Record<string, unknown>): void {
    const fields = this.fields();
    const checked = Object.keys(changes).map((key) => {
      const field = fields.find((each) => each.key === key);
      if (!field)
        throw new KeeperError('usage', t`"${key}" is not one of ${fields.map((each) => each.key).join(', ')}.`);
      return [
        key,
        field.minimum === undefined
          ? readLimit(changes, key, toggle, true)
          : readLimit(changes, key, atLeast(field.minimum), 0),
      ] as const;
    });
    if (readJsonObject(this.file)) {
      const set = (text: string, [key, value]: (typeof checked)[number]): string =>
        applyEdits(text, modify(text, [key], value, {}));
      editSettingsText(this.file, (text) => {
        const edited = checked.reduce(set, text);
        const saved = new Map(Object.entries(parseJson(edited) ?? {}));
        if (checked.every(([key, value]) => saved.get(key) === value)) return edited;
        throw new KeeperError('not-saved', t`${this.file} has a key twice. Remove one of them first.`);
      });
    } else {
      const given = Object.fromEntries(checked);
      // To ask for deletion by age is to ask for retention.
      if (!(ENABLED in given) && !given.retention_max_age_days) this.assertNotTurnedOff();
      // The file replaces all of the plugin's defaults, so write every value that was in force.
      const all = {
        ...this.defaults(),
        ...Object.fromEntries(fields.map(({ key, value }) => [key, value])),
        ...given,
      };
      fs.mkdirSync(path.dirname(this.file), { recursive: true });
      writeAtomically(this.file, JSON.stringify(all, null, 2));
    }
  }

  /** No file shows retention that `docker -e` turned off. But Agent Zero then goes on working, and notes no sweep. */
  private assertNotTurnedOff(): void {
    const { isOff = false, intervalHours = 0, lastAt = '' } = this.read().sweeps ?? {};
    const dueAt = (parseTime(lastAt) ?? 0) + intervalHours * HOUR;
    if (isOff || this.lastActivity() <= dueAt + HOUR) return;
    throw new KeeperError(
      'retention-unknown',
      t`Agent Zero has not cleaned up when it was due, so its container may have turned retention off. Saving a limit would turn it on, so that needs your choice (${ENABLED}).`,
    );
  }

  private isPluginOff(): boolean {
    return statOf(path.join(this.usr, PLUGIN, '.toggle-0')) !== undefined;
  }

  /** The plugin's own file can be seen only where the whole install folder is on the host. */
  private defaults(): Record<string, unknown> {
    const file = path.join(this.usr, '..', PLUGIN, 'default_config.yaml');
    const text = path.basename(this.usr) === 'usr' ? readSettingsText(file) : undefined;
    const shipped = anyFields.nullable().safeParse(parsePythonYaml(text ?? '', file).data);
    if (!shipped.success) throw unreadableYaml(file, t`it is not a mapping`);
    const presets = [ENABLED, ...NUMBER_KEYS].flatMap((key) => {
      const preset = presetOf(this.usr, `_time_travel__${key}`);
      return preset === undefined
        ? []
        : [[key, key === ENABLED ? /^(true|1|yes|on)$/i.test(preset.trim()) : preset] as const];
    });
    return { ...shipped.data, ...Object.fromEntries(presets) };
  }

  private values(): { enabled: boolean; numbers: Record<NumberKey, number>; problem: string | null } {
    let problem: string | null = null;
    let given: Record<string, unknown> = {};
    try {
      given = readJsonObject(this.file) ?? this.defaults();
    } catch (error) {
      problem = errorSentence(error);
    }
    const object = (key: string, expected: string): void => {
      problem ??= t`${key} is ${JSON.stringify(given[key])} in ${statOf(this.file) ? this.file : t`.env or the plugin's defaults`}, but must be ${expected}.`;
    };
    const numberOf = (key: NumberKey): number => {
      const value = given[key] ?? NUMBERS[key].usual;
      const isUsable = typeof value === 'number' || (typeof value === 'string' && /^\s*[+-]?\d+\s*$/.test(value));
      if (!isUsable) object(key, t`a whole number`);
      const whole = isUsable ? Math.min(Math.trunc(Number(value)), Number.MAX_SAFE_INTEGER) : NUMBERS[key].usual;
      return Math.max(NUMBERS[key].minimum, whole);
    };
    const numbers = Object.fromEntries(NUMBER_KEYS.map((key) => [key, numberOf(key)])) as Record<NumberKey, number>;
    // Agent Zero takes even the text "false" for on, which can hardly be what was meant.
    const enabled = given[ENABLED] ?? true;
    if (!['boolean', 'number'].includes(typeof enabled)) object(ENABLED, t`true or false`);
    return { enabled: Boolean(enabled), numbers, problem };
  }
}
