import { spawnSync } from 'node:child_process';
import { PROJECT } from './scratch';

/** Runs a command in a network that has only loopback, and exits as it does. Needs Linux. */
export function exitWithLoopbackOnly(command: string[], env: Record<string, string>): never {
  const isolate = [...(process.getuid?.() === 0 ? [] : ['--map-root-user']), '--net'];
  const { status, error } = spawnSync(
    'unshare',
    [...isolate, 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...command],
    { cwd: PROJECT, stdio: 'inherit', env: { ...process.env, ...env } },
  );
  if (error) throw error;
  process.exit(status ?? 1);
}
