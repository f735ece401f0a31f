import { t } from '@vscode/l10n';
import { KeeperError } from './errors';
import { oneLine } from './text';

export interface Invocation {
  env: Record<string, string>;
  program: string;
  args: string[];
}

export type Shell = 'posix' | 'powershell';

export const USUAL_SHELL: Shell = process.platform === 'win32' ? 'powershell' : 'posix';

const PLAIN = /^[\w@+./:-]+$/;

const quoters: Record<Shell, (word: string) => string> = {
  // Backslashes and `!` go outside the quotes, where fish and csh read them as sh does.
  posix: (word) => (PLAIN.test(word) ? word : `'${word.replace(/['\\!]/g, (mark) => `'\\${mark}'`)}'`),
  // PowerShell takes typographic quotes for plain ones.
  powershell: (word) => `'${word.replace(/['\u2018-\u201b]/g, '$&$&')}'`,
};

export const unquotable = (word: string): KeeperError =>
  new KeeperError('unquotable', t`"${oneLine(word)}" contains a character that cannot be typed safely.`);

/** A terminal acts on some characters by itself, and PowerShell before 7.3 passes a double quote on unescaped. */
export const canBeQuoted = (word: string, shell: Shell): boolean =>
  !/[\p{Cc}\u2028-\u202e\u2066-\u2069]/u.test(word) && (shell === 'posix' || !word.includes('"'));

/** Text that a shell reads as exactly this word. */
export function quoted(word: string, shell: Shell): string {
  if (!canBeQuoted(word, shell)) throw unquotable(word);
  return quoters[shell](word);
}

/** One line that a shell reads as exactly this invocation. */
export function commandLine({ env, program, args }: Invocation, shell: Shell): string {
  const quote = (word: string): string => quoted(word, shell);
  const start = /^[a-z.-]+$/.test(program) ? program : (shell === 'powershell' ? '& ' : '') + quote(program);
  const words = [start, ...args.map((arg) => (/^(--?)?[a-z][a-z-]*$/.test(arg) ? arg : quote(arg)))].join(' ');
  const variables = Object.entries(env).map(([name, value]) => `${name}=${quote(value)}`);
  if (shell === 'powershell') return [...variables.map((variable) => `$env:${variable}`), words].join('; ');
  return variables.length === 0 ? words : ['env', ...variables, words].join(' ');
}

export const inFolder = (folder: string, line: string, shell: Shell): string =>
  shell === 'posix' ? `cd ${quoted(folder, shell)} && ${line}` : `cd -LiteralPath ${quoted(folder, shell)}; ${line}`;
