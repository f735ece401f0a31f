import { existsSync, statSync } from 'node:fs';
import * as path from 'node:path';

export const isInContainer = (): boolean => ['/.dockerenv', '/run/.containerenv'].some((sign) => existsSync(sign));

const deviceOf = (folder: string): number =>
  existsSync(folder) ? statSync(folder).dev : deviceOf(path.dirname(folder));

/** Whether a folder, which need not exist yet, lies in a container's own files and on no volume. */
export const goesWithContainer = (folder: string): boolean => isInContainer() && deviceOf(folder) === deviceOf('/');
