import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { hasSessionLimit } from '../../core/policy';
import { formatSize, GIB } from '../../core/sizes';
import { dayCount, sessionCount } from '../../core/wording/words';
import type { Features } from '../../keeper/records/features';
import type { Overview } from '../../keeper/views/overview';
import type { SettingsField } from '../../stores/abilities';
import { openSettings, saveLimits } from '../settings';
import { StoreModel, type StoreHandle } from '../stores/store-model';
import type { Messages } from '../ui/messages';
import { withoutIcons } from '../ui/plain-text';

export function changeLimits(
  store: StoreHandle,
  { configures, settingsFile, spansProjects }: Features,
): Thenable<unknown> {
  const { ref } = store;
  // These ignore the general settings, and editing those would affect other stores.
  if (spansProjects || (store instanceof StoreModel && store.place.sandbox))
    return vscode.commands.executeCommand('sessionKeeper.showStorage', { root: ref.root });
  if (configures) return vscode.commands.executeCommand('sessionKeeper.configureRetention', { root: ref.root });
  return settingsFile === null
    ? openSettings()
    : vscode.commands.executeCommand('vscode.open', vscode.Uri.file(settingsFile));
}

/** A store that spans projects has no limit until the user chooses one. Returns whether pruning can go ahead. */
export async function ensureLimit({ store, overview }: { store: StoreHandle; overview: Overview }): Promise<boolean> {
  const { features, policy, blocked, owner } = overview;
  if (!features.spansProjects || blocked !== null || hasSessionLimit(policy)) return true;
  const choices: { label: string; description?: string; limits?: Record<string, number> }[] = [
    ...[365, 90, 30].map((days) => ({ label: t`Keep the last ${dayCount(days)}`, limits: { maxAgeDays: days } })),
    { label: t`Keep the newest ${sessionCount(100)} of each project`, limits: { maxSessions: 100 } },
    { label: t`Keep up to ${formatSize(GIB)} for each project`, limits: { maxSize: GIB } },
    { label: t`Try Other Limits…`, description: t`In the Storage Overview` },
  ];
  const choice = await vscode.window.showQuickPick(choices, {
    title: t`${owner} has no limit yet`,
    placeHolder: t`Choose one. It applies to each project, and a preview comes next`,
  });
  if (choice?.limits) await saveLimits(choice.limits, store.ref, undefined);
  else if (choice) await changeLimits(store, features);
  return choice?.limits !== undefined;
}

async function askFor({ label, value, minimum = 0 }: SettingsField, owner: string): Promise<unknown> {
  if (typeof value === 'boolean') return !value;
  return vscode.window.showInputBox({
    ignoreFocusOut: true,
    title: label,
    value: String(value),
    prompt: t`${owner}'s own cleanup follows this limit too, and it has no trash.`,
    validateInput: (text) =>
      /^\s*\d{1,6}\s*$/.test(text) && Number(text) >= minimum ? null : t`Give a whole number, at least ${minimum}.`,
  });
}

export async function configureRetention(store: StoreModel, owner: string, messages: Messages): Promise<void> {
  let { file, fields } = await store.call('configure', {});
  for (;;) {
    const items = fields.map((field) => ({
      label: field.label,
      description: typeof field.value === 'boolean' ? (field.value ? t`On` : t`Off`) : String(field.value),
      field,
    }));
    const picked = await vscode.window.showQuickPick(items, {
      title: t`Retention of ${owner}`,
      placeHolder: withoutIcons(t`Saved in ${file}`),
    });
    if (!picked) return;
    const value = await askFor(picked.field, owner);
    const detail = t`${owner}'s own cleanup will then permanently delete what is past these limits.`;
    if (value === undefined || (value === true && !(await messages.confirm(t`Turn on retention?`, detail, t`Turn On`))))
      continue;
    ({ file, fields } = await store.call('configure', { changes: { [picked.field.key]: value } }));
    store.refreshSoon(0);
  }
}
