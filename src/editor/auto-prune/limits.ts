import { t } from '@vscode/l10n';
import { cancellation, errorCode, errorSentence } from '../../core/errors';
import { hasSessionLimit } from '../../core/policy';
import { formatSize, GIB } from '../../core/sizes';
import { sentences } from '../../core/text';
import { dayCount, sessionCount } from '../../core/wording/words';
import type { Features } from '../../keeper/records/features';
import type { Overview } from '../../keeper/views/overview';
import type { SettingsField } from '../../stores/abilities';
import type { StoreHandle } from '../handles';
import { saveLimits } from '../settings';
import type { StoreModel } from '../stores/store-model';
import type { Messages } from '../ui/messages';
import { askForText, choose, type PickRow } from '../ui/picks';
import { openFile, openSettings, runCommand } from '../ui/workbench';

export function changeLimits(store: StoreHandle, features: Features): Thenable<unknown> {
  const { root } = store.ref;
  // These ignore the general settings, and editing those would affect other stores.
  if (features.spansProjects || store.target.sandbox) return runCommand('showStorage', { root });
  if (features.configures) return runCommand('configureRetention', { root });
  return features.settingsFile === null ? openSettings() : openFile(features.settingsFile);
}

/** A store that spans projects has no limit until the user chooses one. Returns only if pruning can go ahead. */
export async function ensureLimit({ store, overview }: { store: StoreHandle; overview: Overview }): Promise<void> {
  const { features, policy, blocked, owner } = overview;
  if (!features.spansProjects || blocked !== null || hasSessionLimit(policy)) return;
  const choices: (PickRow & { limits?: Record<string, number> })[] = [
    ...[365, 90, 30].map((days) => ({ label: t`Keep the last ${dayCount(days)}`, limits: { maxAgeDays: days } })),
    { label: t`Keep the newest ${sessionCount(100)} of each project`, limits: { maxSessions: 100 } },
    { label: t`Keep up to ${formatSize(GIB)} for each project`, limits: { maxSize: GIB } },
    { label: t`Try Other Limits…`, description: t`In the Storage Overview` },
  ];
  const placeHolder = t`Choose one. It applies to each project, and a preview comes next`;
  const { limits } = await choose(choices, { title: t`${owner} has no limit yet`, placeHolder });
  await (limits ? saveLimits(limits, store.ref, undefined) : changeLimits(store, features));
  if (!limits) throw cancellation();
}

function wantsRetention(messages: Messages, owner: string, why?: string): Promise<boolean> {
  const detail = sentences(why, t`${owner}'s own cleanup will then permanently delete what is past these limits.`);
  return messages.agrees(t`Turn on retention?`, detail, t`Turn On`);
}

/** Gives `undefined` to leave the field as it is. */
async function askFor(
  { label, value, minimum = 0 }: SettingsField,
  owner: string,
  messages: Messages,
): Promise<unknown> {
  if (value === true) return false;
  if (value === false) return (await wantsRetention(messages, owner)) || undefined;
  return askForText({
    title: label,
    value: String(value),
    prompt: t`${owner}'s own cleanup follows this limit too, and it has no trash.`,
    validateInput: (text) =>
      /^\s*\d{1,6}\s*$/.test(text) && Number(text) >= minimum ? null : t`Give a whole number, at least ${minimum}.`,
  });
}

export async function configureRetention(store: StoreModel, { owner }: Overview, messages: Messages): Promise<void> {
  for (;;) {
    const { file, fields } = await store.call('configure', {});
    const items = fields.map((field) => ({
      label: field.label,
      description: typeof field.value === 'boolean' ? (field.value ? t`On` : t`Off`) : String(field.value),
      field,
    }));
    const { field } = await choose(items, { title: t`Retention of ${owner}`, placeHolder: t`Saved in ${file}` });
    const value = await askFor(field, owner, messages);
    if (value === undefined) continue;
    const changes = { [field.key]: value };
    await store.call('configure', { changes }).catch(async (error: unknown) => {
      if (errorCode(error) !== 'retention-unknown') throw error;
      if (await wantsRetention(messages, owner, errorSentence(error)))
        await store.call('configure', { changes: { ...changes, retention_enabled: true } });
    });
    store.refreshSoon(0);
  }
}
