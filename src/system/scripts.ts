import * as fs from 'node:fs';
import * as path from 'node:path';
import { quoted, unquotable } from '../core/shell';
import { readTextOrNothing, statOf } from './files';
import { isWindows } from './windows';
import { writeAtomically } from './writing';

// The small scripts that start our command line: sh scripts, or batch files on Windows.

const SIGNATURE = 'Written by Session Keeper, which may replace it.';
const MAX_SCRIPT_BYTES = 1 << 16;

export const scriptIn = (folder: string, name: string): string => path.join(folder, isWindows ? `${name}.cmd` : name);

function inBatch(word: string): string {
  if (/["\p{Cc}]/u.test(word)) throw unquotable(word);
  return `"${word.replaceAll('%', '%%')}"`;
}

const inSh = (word: string): string => quoted(word, 'posix');

interface Script {
  /** If the program is gone, `fallback` is looked for on PATH. A relative entry there never leads into the project. */
  program: string;
  fallback?: string;
  /** The script's own arguments follow these. */
  args?: string[];
  variables?: Record<string, string>;
  /** Variables that are set only if the caller has not set them. */
  defaults?: Record<string, string>;
}

const shText = ({ program, fallback, args = [], variables = {}, defaults = {} }: Script): string =>
  [
    '#!/bin/sh',
    `# ${SIGNATURE}`,
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${inSh(value)}`),
    ...Object.entries(defaults).map(([name, value]) => `[ -n "$${name}" ] || export ${name}=${inSh(value)}`),
    `program=${inSh(program)}`,
    ...(fallback
      ? [`[ -x "$program" ] || program=/$(cd / && command -v ${fallback}) || program=/usr/bin/${fallback}`]
      : []),
    ['exec "$program"', ...args.map(inSh), '"$@"\n'].join(' '),
  ].join('\n');

function batchText({ program, fallback, args = [], variables = {}, defaults = {} }: Script): string {
  const body = [
    `rem ${SIGNATURE}`,
    'setlocal',
    ...Object.entries(variables).map(([name, value]) => `set ${inBatch(`${name}=${value}`)}`),
    ...Object.entries(defaults).map(([name, value]) => `if not defined ${name} set ${inBatch(`${name}=${value}`)}`),
    `set ${inBatch(`program=${program}`)}`,
    ...(fallback
      ? [
          'pushd "%SystemRoot%"',
          `if not exist "%program%" for %%p in (${fallback}.exe) do set "program=%%~$PATH:p"`,
          'popd',
        ]
      : []),
    ['"%program%"', ...args.map(inBatch), '%*\r\n'].join(' '),
  ].join('\r\n');
  // A batch file is read in the console's code page. Windows would look for a bare `chcp` in the working folder first.
  const useUtf8 = '"%SystemRoot%\\System32\\chcp.com" 65001 >nul\r\n';
  return `@echo off\r\n${/\P{ASCII}/u.test(body) ? useUtf8 : ''}${body}`;
}

export const scriptText = isWindows ? batchText : shText;

export function writeScript(file: string, text: string): void {
  if (isOurScript(file) && readTextOrNothing(file, MAX_SCRIPT_BYTES) === text) return;
  const { uid, gid } = fs.statSync(path.dirname(file));
  writeAtomically(file, text, { mode: 0o700, uid, gid });
}

export function isOurScript(file: string): boolean {
  const stats = statOf(file);
  if (!stats?.isFile() || stats.size > MAX_SCRIPT_BYTES) return false;
  return readTextOrNothing(file, MAX_SCRIPT_BYTES).includes(SIGNATURE);
}
