import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KeeperError } from '../core/errors';
import type { LeftoverLimits, PolicyInput, SessionLimits } from '../core/policy';
import { parseSize } from '../core/sizes';

/** In days, this still gives a date with a four-digit year. */
const MAX_DURATION = 1_000_000;

interface Limit<T = number | null> {
  schema: z.ZodType<T>;
  expected: () => string;
}

const wholeNumber = z.union([z.number(), z.string().trim().regex(/^\d+$/).transform(Number)]).pipe(z.int().min(0));
const sizeText = z.string().transform((text) => (text.trim() === '' ? 0 : parseSize(text)));
const zeroIsNone = (value: number | null): number | null => (value === 0 ? null : value);

export const countLimit: Limit = {
  schema: wholeNumber.nullable().transform(zeroIsNone),
  expected: () => t`a whole number, or 0 for no limit`,
};

export const wholeOrNone: Limit = { schema: wholeNumber.nullable(), expected: () => t`a whole number` };

export const atLeast = (minimum: number): Limit<number> => ({
  schema: wholeNumber.refine((value) => value >= minimum && value <= MAX_DURATION),
  expected: () => t`a whole number from ${minimum} to ${MAX_DURATION}`,
});

export const atLeastOrNone = (minimum: number): Limit => ({
  schema: wholeNumber.pipe(z.int().min(minimum)).nullable(),
  expected: () => t`a whole number, at least ${minimum}`,
});

export const toggle: Limit<boolean> = { schema: z.boolean(), expected: () => t`true or false` };

export const sizeLimit: Limit = {
  schema: z.union([z.number(), sizeText]).pipe(z.int().min(0)).nullable().transform(zeroIsNone),
  expected: () => t`a size with a unit, such as 500MB or 2GB, or 0 for no limit`,
};

export function readLimit<T>(input: PolicyInput, name: string, limit: Limit<T>, fallback: T): T {
  const given = input[name];
  if (given === undefined) return fallback;
  const parsed = limit.schema.safeParse(given);
  if (parsed.success) return parsed.data;
  throw new KeeperError('invalid-policy', t`${name} is ${JSON.stringify(given)}, but must be ${limit.expected()}.`);
}

/** Refuses limits that this store lacks, since the user may be relying on them. */
export function onlyLimits(input: PolicyInput, names: readonly string[], owner: string): void {
  const other = Object.keys(input).find((name) => !names.includes(name));
  if (other !== undefined) throw new KeeperError('invalid-policy', t`${owner} has no limit named ${other}.`);
}

/** The limits of a store that is made of files. Without defaults, none is set until the user chooses one. */
export const readFileLimits = (
  input: PolicyInput,
  usual: Partial<SessionLimits> = {},
): SessionLimits & LeftoverLimits => ({
  maxSessions: readLimit(input, 'maxSessions', countLimit, usual.maxSessions ?? null),
  maxAgeDays: readLimit(input, 'maxAgeDays', countLimit, usual.maxAgeDays ?? null),
  maxSize: readLimit(input, 'maxSize', sizeLimit, null),
  orphanGraceHours: readLimit(input, 'orphanGraceHours', atLeast(1), 24),
  staleMinutes: readLimit(input, 'staleMinutes', atLeast(5), 30),
});
