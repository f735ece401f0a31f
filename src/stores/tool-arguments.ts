import { anyFields } from './fields';

export const asText = (value: unknown): string =>
  typeof value === 'string' ? value : value == null ? '' : JSON.stringify(value);
const isBlank = (value: unknown): boolean => ['', '[]', '{}', 'false', '0'].includes(asText(value));
/** The arguments that best tell calls apart are shown first. */
const LEADING_ARGUMENTS = ['action', 'pattern', 'query', 'path'];
/** Beside a command, only these say more about what it does. The rest are time limits and the like. */
const COMMAND_INPUTS = ['arguments', 'input', 'stdin', 'chars', 'script', 'code', 'url'];

/** Some models fill in every parameter of a tool, so blank ones are left out. */
export function describeArguments(given: unknown): string {
  const fields = anyFields.safeParse(given).data;
  if (!fields) return asText(given);
  const words = (names: string[]): string[] =>
    [names.map((name) => fields[name]).find((value) => !isBlank(value)) ?? []].flat().map(asText);
  const command = words(['cmd', 'command']);
  const lines = (command.length > 0 ? COMMAND_INPUTS : [...new Set([...LEADING_ARGUMENTS, ...Object.keys(fields)])])
    .filter((name) => !isBlank(fields[name]))
    .map((name) => `${name}: ${asText(fields[name])}`);
  return (command.length > 0 ? [[...command, ...words(['args', 'argv'])].join(' '), ...lines] : lines).join('\n');
}
