import * as z from 'zod';

export const asText = (value: unknown): string =>
  typeof value === 'string' ? value : value == null ? '' : JSON.stringify(value);
const argumentsSchema = z.record(z.string(), z.unknown());
const isBlank = (value: unknown): boolean => ['', '[]', '{}', 'false', '0'].includes(asText(value));
/** The arguments that best tell calls apart are shown first. */
const LEADING_ARGUMENTS = ['action', 'pattern', 'query', 'path'];

/** Some models fill in every parameter of a tool, so blank ones are left out. */
export function describeArguments(given: unknown): string {
  const fields = argumentsSchema.safeParse(given).data;
  if (!fields) return asText(given);
  const command = fields.cmd ?? fields.command;
  if (!isBlank(command)) return Array.isArray(command) ? command.map(asText).join(' ') : asText(command);
  return [...new Set([...LEADING_ARGUMENTS, ...Object.keys(fields)])]
    .filter((name) => !isBlank(fields[name]))
    .map((name) => `${name}: ${asText(fields[name])}`)
    .join('\n');
}
