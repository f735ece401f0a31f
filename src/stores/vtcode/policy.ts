import type { LeftoverLimits, PolicyInput, SessionLimits } from '../../core/policy';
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
