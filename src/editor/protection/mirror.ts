import { t } from '@vscode/l10n';
import { sentences } from '../../core/text';
import { describeMirror, describeMirrorOff } from '../../core/wording/mirror';
import { assertTrusted, type Services } from '../invocation';
import { callerFromSettings } from '../settings';
import { pickFolder } from '../ui/folder-pick';
import { withProgress } from '../ui/progress';

export async function chooseMirror(services: Services, given?: unknown): Promise<void> {
  const { client, messages } = services;
  assertTrusted();
  const folder = await pickFolder(t`Choose a second place for the archive`, t`Choose`, given);
  const detail = sentences(
    t`Every copy in the archive also goes to ${folder}, from now on.`,
    t`Copies there are not encrypted: whoever can read that folder can read your conversations.`,
  );
  if (!(await messages.confirm(t`Keep the archive in a second place?`, detail, t`Copy There`))) return;
  await client.call('setMirror', callerFromSettings(), { folder });
  await updateMirror(services);
}

export async function updateMirror({ client, messages, verdicts }: Services): Promise<void> {
  const status = await withProgress(t`Copying to the second place`, (options) =>
    client.call('mirrorAll', callerFromSettings(), { converts: true }, options),
  ).finally(() => verdicts.refresh());
  if (status.available && status.failure === null) messages.info(describeMirror(status));
  else messages.warn(describeMirror(status));
}

export async function turnOffMirror({ client, messages }: Services): Promise<void> {
  assertTrusted();
  const status = await client.call('mirrorStatus', callerFromSettings(), undefined);
  await client.call('setMirror', callerFromSettings(), { folder: null });
  messages.info(status.folder === null ? describeMirror(status) : describeMirrorOff(status.folder));
}
