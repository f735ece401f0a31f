import * as z from 'zod';

/** A schema that many records pass through. Compiling makes it several times quicker, and waits for its first use. */
export const compiled = <T>(schema: z.ZodType<T>): z.ZodType<T> => z.lazy(() => z.compile(schema));
