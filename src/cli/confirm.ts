import { createInterface } from 'node:readline';
import { usageError } from './output';

/** The command on PATH may run on the editor's Electron, which gets no input from a Windows console. */
const isDeaf = process.platform === 'win32' && 'electron' in process.versions;

export const canAsk = (): boolean => !isDeaf && process.stdin.isTTY && process.stderr.isTTY;

/** Someone may be watching, even if they cannot answer. Unlike a script's author, they expect to be asked before a loss. */
export const isAttended = (): boolean => isDeaf || process.stderr.isTTY;

/** Anything but a yes is a no, Ctrl+C and Ctrl+D included. */
export function confirm(question: string): Promise<boolean> {
  if (!canAsk()) throw usageError(`${question} No answer can be read here, so add --yes if you agree.`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise((resolve) => {
    terminal.once('close', () => resolve(false));
    terminal.question(`${question} [y/N] `, (answer) => {
      resolve(/^y(es)?$/i.test(answer.trim()));
      terminal.close();
    });
  });
}
