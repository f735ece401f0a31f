import { Command } from '@commander-js/extra-typings';
import { sentences } from '../../core/text';
import { timeOrNull } from '../../core/times';
import { describeMirror, describeMirrorOff, describeMirrorOffer, type MirrorStatus } from '../../core/wording/mirror';
import { withHome } from '../../system/probes';
import { callHome } from '../calling';
import { anywhere } from '../running';

export const mirrorJson = (status: MirrorStatus) => ({
  ...status,
  lastMirroredAt: timeOrNull(status.lastMirroredAt),
  pendingSince: timeOrNull(status.pendingSince),
});

export const mirror = new Command('mirror')
  .arguments('[folder|off]')
  .description('name a second place for the archive, such as another disk, or bring it up to date')
  .action(
    anywhere(async (run, given) => {
      const named = given === 'off' ? null : given && withHome(given);
      const former = named === undefined ? undefined : await callHome(run, 'setMirror', { folder: named });
      const status = await callHome(run, 'mirrorAll', { converts: true });
      const { folder, pending, pendingDeletions, failure } = status;
      const before = former === undefined ? folder : former;
      const isNew = folder !== null && folder !== before;
      const summary = sentences(
        folder === null && before !== null ? describeMirrorOff(before) : describeMirror(status),
        isNew && before !== null && `The copies in ${before} stay, and Forget no longer reaches them.`,
        isNew && 'Copies there are not encrypted.',
        folder === null && given === undefined && `${describeMirrorOffer()} Give its folder to this command.`,
      );
      return { json: mirrorJson(status), summary, troubled: pending > 0 || pendingDeletions || failure !== null };
    }),
  );
