import { randomBytes, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { writeFile } from './scratch';

// The places where users report gigabytes, each at the largest size reported, scaled down.

const DAY = 86_400_000;

/** A file of noise. The folders above it get its date too, up to `depth` of them. */
export function heap(file: string, bytes: number, { daysOld = 10, depth = 1 } = {}): string {
  const then = new Date(Date.now() - daysOld * DAY);
  writeFile(file, randomBytes(bytes), then.getTime());
  for (let folder = file; depth-- > 0;) fs.utimesSync((folder = path.dirname(folder)), then, then);
  return file;
}

export interface Homes {
  /** It holds `.claude`, `.codex` and `.cache`. */
  home: string;
  /** The parent of Claude Code's temporary folder. */
  temporary: string;
  /** A session of Claude Code's that has ended. */
  session: string;
}

export const taskOutputOf = ({ temporary, session }: Omit<Homes, 'home'>, name = 'b1'): string =>
  path.join(temporary, `claude-${process.getuid!()}`, '-shop', session, 'tasks', `${name}.output`);

/** Writes all but the sessions' logs. A gigabyte becomes `scale` bytes. */
export function fillReportedPlaces(homes: Homes, scale: number) {
  const { home, session } = homes;
  const put = (name: string, gigabytes: number) => heap(path.resolve(home, name), gigabytes * scale);
  return {
    output: put(taskOutputOf(homes), 1400),
    mcp: put('.cache/claude-cli-nodejs/-shop/mcp-logs-pump/2026-01-05.jsonl', 242),
    debug: put(`.claude/debug/${session}.txt`, 200),
    claudeClone: put('.claude/plugins/cache/temp_git_1767600000000_abc/pack', 8),
    rewind: put(`.claude/file-history/${session}/0a1b@v1`, 300),
    codexClone: put(`.codex/.tmp/marketplaces/.staging/marketplace-upgrade-${randomUUID()}/pack`, 1024),
    terminalLog: put('.codex/log/codex-tui.log', 50),
    logDatabase: put('.codex/logs_1.sqlite-wal', 30),
    worktree: put('.codex/worktrees/a1/shop/build.bin', 20),
  };
}

/** Texts that together are this large, and of which nine tenths are one picture again and again. */
export function repeatedPictures(bytes: number): string[] {
  const picture = randomBytes(Math.round((bytes / 10) * 0.75)).toString('base64');
  return Array.from({ length: 10 }, () => `data:image/png;base64,${picture}`);
}
