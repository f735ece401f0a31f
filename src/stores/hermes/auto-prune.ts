import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { snoozeEndOf } from '../../core/advice';
import { KeeperError } from '../../core/errors';
import { KIB } from '../../core/sizes';
import { sentences } from '../../core/text';
import { DAY, HOUR } from '../../core/times';
import { dayCount } from '../../core/wording/words';
import { removeFile } from '../../system/entries';
import { peekJson } from '../../system/files';
import { editSettingsText } from '../../system/settings-files';
import { writeAtomically } from '../../system/writing';
import type { AutoPrune, OwnAutoPrune } from '../abilities';
import type { Recall } from '../learning';
import type { Habits } from './census';
import { managedFile, type HermesConfig } from './config';
import { withAutoPrune } from './config-edit';
import { pinWarning } from './warnings';

const snoozeSchema = z.object({ snoozed_until: z.number().max(8e12) });

/** Hermes prunes when it starts, and one process can go on beginning conversations for days. */
const LONGEST_PROCESS_MS = 7 * DAY;

/** Uses Hermes' own setting and snooze file, so that the user is not asked twice. */
export class HermesAutoPrune implements OwnAutoPrune {
  private readonly snoozeFile: string;

  constructor(
    home: string,
    private readonly config: HermesConfig,
    private readonly habits: (recall?: Recall) => Habits,
  ) {
    this.snoozeFile = path.join(home, '.auto_prune_prompt.json');
  }

  read(now: number, recall?: Recall): AutoPrune {
    const until = 1000 * (snoozeSchema.safeParse(peekJson(this.snoozeFile, 64 * KIB)).data?.snoozed_until ?? 0);
    return { ...this.setting(recall), snoozedUntil: snoozeEndOf(until, now) };
  }

  /**
   * Some later builds prune when the key is absent, and only their runs tell them apart. We take it to be on until Hermes has
   * been started well after the next run was due, without making one.
   */
  private setting(recall?: Recall): Omit<AutoPrune, 'snoozedUntil'> {
    const configured = this.config.autoPrune();
    const { runs, build } = this.habits(recall);
    if (!configured.undecided || !runs || build.prunesByStart) return configured;
    const on = runs.startedAt <= runs.prunedAt + this.config.hoursBetweenPrunes() * HOUR + LONGEST_PROCESS_MS;
    return { ...configured, on, undecided: !on, ranAt: runs.prunedAt };
  }

  save(on: boolean): void {
    this.assertNotManaged();
    editSettingsText(this.config.file, (text) => withAutoPrune(text, on, this.config.file));
    removeFile(this.snoozeFile);
  }

  snooze(until: number): void {
    this.assertNotManaged();
    writeAtomically(this.snoozeFile, JSON.stringify({ snoozed_until: until / 1000 }));
  }

  describe(recall?: Recall): string {
    const { build } = this.habits(recall);
    const days = this.config.daysOfAutoPrune(build);
    if (days === null) return t`Hermes' auto-prune deletes nothing, since sessions.retention_days is not a number.`;
    const age = dayCount(Math.max(0, days));
    return build.prunesByStart
      ? sentences(
          t`With auto-prune on, this build of Hermes deletes ended sessions that began over ${age} ago, even ones used today.`,
          t`It does so at its start and at most daily, with no undo. It has no pins, so only a copy keeps a session.`,
        )
      : sentences(
          t`With auto-prune on, Hermes deletes ended sessions idle for over ${age}, at its start and at most daily, with no undo.`,
          build.hasPins && t`Open ones stay, and those pinned in Hermes itself.`,
          pinWarning(build),
          t`Some builds also delete the old parts of a compressed conversation that is pinned or still in use.`,
        );
  }

  private assertNotManaged(): void {
    if (this.config.autoPrune().origin === 'administrator')
      throw new KeeperError('managed', t`An administrator controls Hermes' auto-prune, in ${managedFile()}.`);
  }
}
