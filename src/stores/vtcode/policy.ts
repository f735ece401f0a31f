import { t } from '@vscode/l10n';
import type { LeftoverLimits, PolicyInput, SessionLimits } from '../../core/policy';
import { describeLimits } from '../../core/wording/words';
import { atLeast, countLimit, readLimit, sizeLimit } from '../limits';

export function parsePolicy(input: PolicyInput): SessionLimits & LeftoverLimits {
  return {
    maxSessions: readLimit(input, 'maxSessions', countLimit, 50),
    maxAgeDays: readLimit(input, 'maxAgeDays', countLimit, 30),
    maxSize: readLimit(input, 'maxSize', sizeLimit, null),
    orphanGraceHours: readLimit(input, 'orphanGraceHours', atLeast(1), 24),
    staleMinutes: readLimit(input, 'staleMinutes', atLeast(5), 30),
  };
}

export const describePolicy = (limits: SessionLimits): string =>
  describeLimits(limits, t`keep every session that is not empty`);
