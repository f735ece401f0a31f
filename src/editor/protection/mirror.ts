import { t } from '@vscode/l10n';
import { sentences } from '../../core/text';
import { describeMirror, describeMirrorOff } from '../../core/wording/mirror';
import { assertTrusted, type Services } from '../invocation';
import { folderUnlessGiven } from '../ui/picks';

export async function chooseMirror(services: Services, given?: unknown): Promise<void> {
  const { keeper, messages } = services;
  assertTrusted();
  const folder = await folderUnlessGiven(given, t`Choose a second place for the archive`, t`Choose`);
  const detail = sentences(
    t`Every copy in the archive also goes to ${folder}, from now on.`,
    t`Copies there are not encrypted: whoever can read that folder can read your conversations.`,
  );
  await messages.confirm(t`Keep the archive in a second place?`, detail, t`Copy There`);
  await keeper.call('setMirror', { folder });
  await updateMirror(services);
}

export async function updateMirror({ keeper, messages, verdicts }: Services): Promise<void> {
  const status = await keeper
    .callWithProgress(t`Copying to the second place`, 'mirrorAll', { converts: true })
    .finally(() => verdicts.refresh());
  if (status.available && status.failure === null) messages.info(describeMirror(status));
  else messages.warn(describeMirror(status));
}

export async function turnOffMirror({ keeper, messages }: Services): Promise<void> {
  assertTrusted();
  const former = await keeper.call('setMirror', { folder: null });
  messages.info(former === null ? t`There is no second place.` : describeMirrorOff(former));
}
