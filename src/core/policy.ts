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
