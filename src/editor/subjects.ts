import * as z from 'zod/mini';

/** A tree node, or the same fields from a keybinding or another extension. */
const subjectSchema = z.object({
  root: z.string(),
  /** A row of the project's timeline can stand for several stores. */
  roots: z.optional(z.array(z.string())),
  /** Only a row of the sidebar has one. */
  key: z.optional(z.string()),
  id: z.optional(z.string()),
  turn: z.optional(z.number()),
  /** Limits that a prune uses in place of the saved ones. */
  limits: z.optional(z.record(z.string(), z.unknown())),
  /** Pinning what is at risk reaches beyond this workspace. */
  inAllProjects: z.optional(z.boolean()),
  batch: z.optional(z.string()),
  generation: z.optional(z.number()),
  isEarlier: z.optional(z.boolean()),
  /** What Reveal shows. */
  row: z.optional(z.object({ path: z.string() })),
});
export type Subject = z.infer<typeof subjectSchema>;

/** VS Code passes the clicked row, then the whole selection. */
export function subjectsOf([clicked, selection]: unknown[]): Subject[] {
  const given: unknown[] = Array.isArray(selection) && selection.includes(clicked) ? selection : [clicked];
  return given.flatMap((each) => subjectSchema.safeParse(each).data ?? []);
}

export const namesStores = ({ root, roots }: Subject): boolean => root !== '' || roots !== undefined;

export const rootOf = (given: unknown): string | undefined => subjectSchema.safeParse(given).data?.root;
