import { homedir } from 'node:os';
import * as path from 'node:path';
import type { Invocation } from '../../core/shell';
import { realPathOf } from '../../system/files';
import { USUAL_NAME } from './locator';

export function resumeCommand(root: string, id: string): Invocation {
  // Naming the usual folder would make Claude Code look for its login in another place.
  const isUsual = !process.env.CLAUDE_CONFIG_DIR && root === realPathOf(path.join(homedir(), USUAL_NAME));
  return { env: isUsual ? {} : { CLAUDE_CONFIG_DIR: root }, program: 'claude', args: ['--resume', id] };
}
