import { homedir } from 'node:os';
import * as path from 'node:path';
import { errorCode } from '../../core/errors';
import { commandLine, quoted } from '../../core/shell';
import { realPathOf, statOf } from '../../system/files';
import type { Found } from '../files/layout';
import { USUAL_NAME } from './locator';
import { isLocal } from './retention';

/** It starts in the session's project, since Claude Code works wherever it is started. */
export function resumeCommand(root: string, { id, description: { project } }: Found): string | null {
  const shell = process.platform === 'win32' ? 'powershell' : 'posix';
  // Naming the usual folder would make Claude Code look for its login in another place.
  const isUsual = !process.env.CLAUDE_CONFIG_DIR && root === realPathOf(path.join(homedir(), USUAL_NAME));
  try {
    const resume = isUsual
      ? `claude --resume ${id}`
      : commandLine({ env: { CLAUDE_CONFIG_DIR: root }, program: 'claude', args: ['--resume', id] }, shell);
    if (project === null || !isLocal(project) || !statOf(realPathOf(project))?.isDirectory()) return resume;
    return shell === 'posix'
      ? `cd ${quoted(project, shell)} && ${resume}`
      : `cd -LiteralPath ${quoted(project, shell)}; ${resume}`;
  } catch (error) {
    if (errorCode(error) === 'unquotable') return null;
    throw error;
  }
}
