import * as z from 'zod';

// Fields of an agent's records. One of the wrong type reads as absent, and the rest of the record still loads.

export const maybe = <T extends z.ZodType>(schema: T) => schema.optional().catch(undefined);
export const text = maybe(z.string());
export const count = z.number().min(0).default(0).catch(0);
export const anything = z.unknown().optional();
export const anyFields = z.record(z.string(), z.unknown());
