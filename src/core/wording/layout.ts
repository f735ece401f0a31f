import { t } from '@vscode/l10n';
import { formatCount } from './words';

/** Text in the making. A line that does not apply is `false`, `null` or `undefined`. */
export type Lines = string | false | null | undefined | readonly Lines[];

export const flatLines = (lines: Lines): string[] =>
  typeof lines === 'string' ? [lines] : lines ? lines.flatMap(flatLines) : [];

export const paragraphs = (...parts: Lines[]): string =>
  parts.flatMap((part) => flatLines(part).join('\n') || []).join('\n\n');

/** Cuts a long list short, and says how much is left out. */
export const firstFew = (lines: readonly string[], shown: number): string[] =>
  lines.length > shown ? [...lines.slice(0, shown), t`…and ${formatCount(lines.length - shown)} more`] : [...lines];
