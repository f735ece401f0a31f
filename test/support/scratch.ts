import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { setTimeout } from 'node:timers/promises';

export const PROJECT = path.resolve(__dirname, '../..');

const made: string[] = [];

export function scratchFolder(): string {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'session-keeper-')));
  made.push(folder);
  return folder;
}

/** Whether a path is a scratch folder, or lies in one. */
export function isScratch(folder: string): boolean {
  return path.relative(fs.realpathSync(tmpdir()), folder).startsWith('session-keeper-');
}

export function removeScratchFolders(): void {
  for (const folder of made.splice(0)) fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}

/** These `crontab`, `codex` and `claude` hide the real ones. The tests of the timer get past theirs through `cron.ts`. */
const GUARDED_PATH = [path.join(__dirname, 'no-crontab'), path.join(__dirname, 'no-agents'), process.env.PATH].join(
  path.delimiter,
);

/** Variables that keep a process away from the real home, data folder, crontab and VT Code state. */
export function scratchEnvironment(home: string): Record<string, string> {
  return {
    PATH: GUARDED_PATH,
    // Without this the editor takes its PATH from a login shell, and finds the real crontab.
    VSCODE_CLI: '1',
    HOME: home,
    USERPROFILE: home,
    APPDATA: path.join(home, 'appdata'),
    XDG_CONFIG_HOME: path.join(home, '.config'),
    XDG_DATA_HOME: path.join(home, '.local/share'),
    XDG_STATE_HOME: path.join(home, '.local/state'),
    SESSION_KEEPER_HOME: path.join(home, 'data'),
    SESSION_KEEPER_MANAGED_DIR: path.join(home, 'etc'),
    SESSION_KEEPER_CLAUDE_MANAGED_DIR: path.join(home, 'etc/claude-code'),
    CLAUDE_CONFIG_DIR: '',
    CLAUDE_CODE_TMPDIR: path.join(home, 'tmp'),
    XDG_CACHE_HOME: path.join(home, '.cache'),
    CODEX_HOME: '',
    HERMES_HOME: '',
    HERMES_MANAGED_DIR: path.join(home, 'etc/hermes'),
    OPENCLAW_HOME: '',
    OPENCLAW_STATE_DIR: '',
    OPENHUMAN_WORKSPACE: '',
    VTCODE_HOME: '',
    VTCODE_CONFIG: '',
    VT_SESSION_DIR: path.join(home, 'resume'),
  };
}

/** Every entry under a folder with its mode and content, to compare before and after. */
export function snapshot(folder: string, ignore = /^$/): Record<string, string> {
  const entries: Record<string, string> = {};
  const visit = (relative: string): void => {
    const file = path.join(folder, relative);
    if (relative && ignore.test(relative)) return;
    const stats = fs.lstatSync(file);
    if (stats.isDirectory()) {
      entries[relative] = `folder ${stats.mode}`;
      for (const name of fs.readdirSync(file)) visit(path.join(relative, name));
    } else if (stats.isFile()) {
      entries[relative] =
        `${stats.mode} ${stats.mtimeMs} ${createHash('sha1').update(fs.readFileSync(file)).digest('hex')}`;
    } else {
      entries[relative] = stats.isSymbolicLink() ? `link ${fs.readlinkSync(file)}` : 'special';
    }
  };
  visit('');
  return entries;
}

export function bytesUnder(target: string): number {
  const stats = fs.lstatSync(target);
  if (!stats.isDirectory()) return stats.size;
  return fs.readdirSync(target).reduce((sum, name) => sum + bytesUnder(path.join(target, name)), 0);
}

export const readJson = (file: string) => JSON.parse(fs.readFileSync(file, 'utf8'));

export function writeFile(file: string, content: string | Buffer, modifiedAt?: number): string {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
  if (modifiedAt !== undefined) fs.utimesSync(file, modifiedAt / 1000, modifiedAt / 1000);
  return file;
}

/** Waits until `check` returns something truthy without throwing. */
export async function eventually<T>(check: () => T | Promise<T>, timeoutMs = 30_000): Promise<NonNullable<T>> {
  const giveUpAt = Date.now() + timeoutMs;
  for (;;) {
    let failure: unknown = new Error(`Never became true: ${check}`);
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      failure = error;
    }
    if (Date.now() > giveUpAt) throw failure;
    await setTimeout(50);
  }
}
