import { spawn } from 'node:child_process';
import * as path from 'node:path';
import { createInterface } from 'node:readline';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KeeperError } from '../../core/errors';
import { oneLine, sentences } from '../../core/text';
import { MINUTE } from '../../core/times';
import { parseJson } from '../../system/files';
import { isWindows } from '../../system/windows';

/** Opening a session must not run the user's hooks, go on with a goal, or fetch anything. */
const QUIET = ['hooks', 'goals', 'memories', 'plugins', 'apps', 'shell_snapshot'].flatMap((feature) => [
  '-c',
  `features.${feature}=false`,
]);
const GRACE_MS = 5000;
const answerSchema = z.object({
  id: z.number(),
  method: z.undefined().optional(),
  error: z.object({ message: z.string() }).optional(),
});

export type Call = (method: string, params: object) => Promise<void>;

/** Runs Codex's own server for as long as `work` takes. Only Codex may change its logs and its database. */
export async function withAppServer<T>(program: string, home: string, work: (call: Call) => Promise<T>): Promise<T> {
  // npm installs it on Windows as a batch file, which only a shell starts.
  const shell = isWindows && !program.toLowerCase().endsWith('.exe');
  const child = spawn(shell ? `"${program}"` : program, [...QUIET, 'app-server'], {
    cwd: path.parse(home).root,
    env: { ...process.env, CODEX_HOME: home },
    shell,
    windowsHide: true,
  });
  let [said, calls] = ['', 0];
  child.stderr.on('data', (text: Buffer) => (said = (said + text.toString()).slice(-300)));
  child.on('error', ({ message }) => (said = message));
  // A server that has ended answers nothing, which the next call reports.
  child.stdin.on('error', () => undefined);
  const ended = new Promise((resolve) => child.on('close', resolve));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const stopIn = (ms: number) =>
    setTimeout(() => {
      child.kill();
      for (const stream of [child.stdin, child.stderr]) stream.destroy();
      child.stdout.push(null);
    }, ms);

  const call: Call = async (method, params) => {
    const [id, timer] = [++calls, stopIn(MINUTE)];
    child.stdin.write(`${JSON.stringify({ id, method, params })}\n`);
    try {
      for (;;) {
        const line = await Promise.race([lines.next(), ended.then(() => ({ done: true }) as const)]);
        if (line.done) {
          await ended;
          throw new KeeperError('agent-failed', sentences(t`Codex did not answer.`, oneLine(said)));
        }
        const answer = answerSchema.safeParse(parseJson(line.value)).data;
        if (answer?.id !== id) continue;
        if (answer.error) throw new KeeperError('agent-failed', t`Codex said: ${oneLine(answer.error.message, 300)}`);
        return;
      }
    } finally {
      clearTimeout(timer);
    }
  };
  try {
    const clientInfo = { name: 'session-keeper', version: '1' };
    await call('initialize', { clientInfo, capabilities: { experimentalApi: true } });
    return await work(call);
  } finally {
    child.stdin.end();
    const timer = stopIn(GRACE_MS);
    await ended;
    clearTimeout(timer);
  }
}
