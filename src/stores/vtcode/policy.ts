import { t } from '@vscode/l10n';
import type { PolicyInput, SessionLimits } from '../../core/policy';
import { formatSize } from '../../core/sizes';
import { dayCount, sessionCount } from '../../core/words';
import { countLimit, readLimit, sizeLimit } from '../limits';

export function parsePolicy(input: PolicyInput): SessionLimits {
  return {
    maxSessions: readLimit(input, 'maxSessions', countLimit, 50),
    maxAgeDays: readLimit(input, 'maxAgeDays', countLimit, 30),
    maxSize: readLimit(input, 'maxSize', sizeLimit, null),
  };
}

export function describePolicy({ maxSessions, maxAgeDays, maxSize }: SessionLimits): string {
  const limits = [
    maxSessions && sessionCount(maxSessions),
    maxAgeDays && dayCount(maxAgeDays),
    maxSize && formatSize(maxSize),
  ].filter(Boolean);
  return limits.length > 0 ? t`keep at most ${limits.join(', ')}` : t`no limits`;
}
