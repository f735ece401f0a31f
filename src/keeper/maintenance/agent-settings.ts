import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import type { SettingsField } from '../../stores/abilities';
import type { Context } from '../records/context';
import { assertWritable, withStoreLock } from '../records/locking';

/** Applies any `changes` to the agent's own retention settings, and returns those settings. */
export async function configure(
  context: Context,
  { changes = {} }: { changes?: Record<string, unknown> },
): Promise<{ file: string; fields: SettingsField[] }> {
  const { ownSettings, owner } = context.store;
  if (!ownSettings?.fields) throw new KeeperError('unsupported', t`The limits for ${owner} are not edited here.`);
  if (Object.keys(changes).length > 0) {
    assertWritable(context);
    await withStoreLock(context, () => ownSettings.save?.(changes));
  }
  return { file: ownSettings.file, fields: ownSettings.fields() };
}
