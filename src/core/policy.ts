/** A store's limits by name. `null` is no limit, and a smaller number always removes more. */
export type Policy = Readonly<Record<string, number | null>>;

/** Limits as a person gave them, in settings or flags, not yet checked. */
export type PolicyInput = Readonly<Record<string, unknown>>;

export type SessionLimits = {
  maxSessions: number | null;
  maxAgeDays: number | null;
  /** In bytes. */
  maxSize: number | null;
};

export type LeftoverLimits = {
  /** How long a file is kept after its session is gone. */
  orphanGraceHours: number;
  /** How old a temporary file must be before it is removed. */
  staleMinutes: number;
};

/** Each limit at the more generous of its two values. */
export function loosest(a: Policy, b: Policy): Policy {
  const looser = (x: number | null, y: number | null): number | null =>
    x === null || y === null ? null : Math.max(x, y);
  return Object.fromEntries(Object.keys(a).map((name) => [name, looser(a[name] ?? null, b[name] ?? null)]));
}

/** Whether `policy` could remove something that `approved` would not. A limit that `approved` lacks is no limit. */
export const isTighter = (policy: Policy, approved: Policy): boolean =>
  Object.entries(policy).some(([name, value]) => (value ?? Infinity) < (approved[name] ?? Infinity));

export const isSamePolicy = (a: Policy, b: Policy): boolean => !isTighter(a, b) && !isTighter(b, a);

export const hasSessionLimit = ({ maxSessions, maxAgeDays, maxSize }: Policy): boolean =>
  (maxSessions ?? maxAgeDays ?? maxSize ?? null) !== null;
