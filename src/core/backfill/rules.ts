import { t } from '@vscode/l10n';
import { oneLine } from '../text';
import { formatCount } from '../wording/words';
import { claimKey } from './scoring';
import { maskSecrets } from './secrets';

// VT Code gives a rules file to the model as it is, so a Markdown escape would arrive as a backslash. It obeys only two
// marks, also in inline code: `<!--` hides all up to `-->`, and a word that starts with `@` imports a file.

/** Puts a backtick in front of each word that starts with `@`. Inside code, that takes a second span. */
function withoutImports(text: string): string {
  let open = '';
  return text.replace(/(`+)|(^|\s)(@[^\s`]*)/g, (_, ticks: string | undefined, space: string, word: string) => {
    if (ticks === undefined) return open ? open + space + open + word : space + word.replace(/^.*[^.,;:!?]/, '`$&`');
    if (open === '' || open === ticks) open = open === '' ? ticks : '';
    return ticks;
  });
}

export const asRule = (text: string): string => `- ${withoutImports(oneLine(text)).replaceAll('<!--', '<! --')}`;

export const rulesIn = (text: string): string[] => text.split('\n').filter((row) => row.startsWith('- '));

/** The same for a rule however it was escaped or masked, by this release or an earlier one. */
export const ruleKey = (rule: string): string =>
  claimKey(maskSecrets(rule.replace(/[\\`]/g, '').replaceAll('<! --', '<!--')));

/** Release 0.1.0 wrote rules with Markdown escapes. */
const asEscapedRule = (text: string): string => `- ${oneLine(text).replace(/(\\*)([<[@])/g, '$1$1\\$2')}`;
const unescapedText = (rule: string): string =>
  rule.slice(2).replace(/(?<!\\)(\\+)([<[@])/g, (_, slashes: string, mark: string) => {
    return slashes.slice(0, Math.floor(slashes.length / 2)) + mark;
  });

/** Rewrites the escaped rules that are known to be ours, or that open a comment. The user's own lines stay. */
export function withMendedRules(file: string, memories: readonly string[]): string {
  const ours = new Set(memories.map(asEscapedRule));
  return file.replace(/^- .*/gm, (rule) =>
    ours.has(rule) || rule.includes('\\<!--') ? asRule(unescapedText(rule)) : rule,
  );
}

/** Whether a rule added at the end would be hidden. Fenced code opens no comment. */
export function endsInComment(file: string): boolean {
  let [inCode, inComment] = [false, false];
  for (const row of file.split('\n')) {
    if (!inComment && /^\s*(```|~~~)/.test(row)) inCode = !inCode;
    else if (!inCode) for (const [mark] of row.matchAll(/<!--|-->/g)) inComment = mark === '<!--';
  }
  return inComment;
}

/** How much of its instruction files an agent reads, and how much of that the files other than ours take. */
export interface InstructionSpace {
  limitBytes: number;
  othersBytes: number;
  /** The agent's setting for the limit. */
  setting: string;
  /** Set if the agent reads our file only once `file` has this line. */
  missingImport: { why: string; file: string; line: string } | null;
}

const NEARLY_FULL = 0.9;

export function spaceWarning(owner: string, space: InstructionSpace, rulesBytes: number): string | null {
  const total = space.othersBytes + rulesBytes;
  if (total <= NEARLY_FULL * space.limitBytes) return null;
  const [used, limit] = [formatCount(total), formatCount(space.limitBytes)];
  return total > space.limitBytes
    ? t`${owner} reads only ${limit} bytes of instructions, and its instruction files come to ${used} with these rules. It will not see the last rules. Shorten the files, or raise ${space.setting}.`
    : t`${owner} reads only ${limit} bytes of instructions, and its instruction files come to ${used} with these rules. Little room is left for more.`;
}
