import type { Command } from '@commander-js/extra-typings';
import { oneLine, sentences } from '../../core/text';
import { timeOrNull } from '../../core/times';
import { describeMirror, describeMirrorOff, describeMirrorOffer, type MirrorStatus } from '../../core/wording/mirror';
import { withHome } from '../../system/probes';
import { anywhere, callHome } from '../running';

export const mirrorJson = (status: MirrorStatus) => ({
  ...status,
  lastMirroredAt: timeOrNull(status.lastMirroredAt),
  pendingSince: timeOrNull(status.pendingSince),
});

export const mirror = (program: Command) =>
  program
    .command('mirror [folder|off]')
    .description('name a second place for the archive, such as another disk, or bring it up to date')
    .action(
      anywhere(async (run, given) => {
        const { folder: before } = await callHome(run, 'mirrorStatus', undefined);
        if (given !== undefined) await callHome(run, 'setMirror', { folder: given === 'off' ? null : withHome(given) });
        const status = await callHome(run, 'mirrorAll', { converts: true });
        const { folder, pending, pendingDeletions, failure } = status;
        const summary = sentences(
          folder === null && before !== null ? describeMirrorOff(before) : describeMirror(status),
          folder !== null &&
            before !== null &&
            folder !== before &&
            `The copies in ${before} stay, and Forget no longer reaches them.`,
          folder !== null && folder !== before && 'Copies there are not encrypted.',
          folder === null && given === undefined && `${describeMirrorOffer()} Give its folder to this command.`,
        );
        return {
          json: mirrorJson(status),
          summary: oneLine(summary),
          troubled: pending > 0 || pendingDeletions || failure !== null,
        };
      }),
    );
