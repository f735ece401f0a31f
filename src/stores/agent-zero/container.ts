import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { statOf } from '../../system/files';

// Agent Zero names a history after its workspace's path inside the container, where the host's folder is /a0/usr.

export const USR = '/a0/usr';
const INSTALL = '/a0';
const MAX_LINKS = 40;

const isUnder = (file: string, folder: string): boolean => file === folder || file.startsWith(`${folder}/`);
const slashed = (file: string): string => file.replaceAll('\\', '/');

export const tidy = (written: string): string => path.posix.normalize(slashed(written.trim())).replace(/(?<=.)\/$/, '');

export const idOf = (containerPath: string): string =>
  createHash('sha256').update(containerPath).digest('hex').slice(0, 32);

/** A host may have changed a name's Unicode form, so each form counts. */
export const idsOf = (containerPath: string): string[] =>
  [containerPath, containerPath.normalize('NFC'), containerPath.normalize('NFD')].map((form) => idOf(tidy(form)));

export class Container {
  constructor(readonly usr: string) {}

  /** A source checkout's settings and links hold host paths, and a relative setting starts at the install folder. */
  pathOf(written: string): string {
    const [file, usr] = [tidy(written), slashed(this.usr)];
    if (isUnder(file, usr)) return USR + file.slice(usr.length);
    return /^(\/|~|[a-z]:)/i.test(file) ? file : path.posix.join(INSTALL, file);
  }

  /** Follows links as the container would. `dangles` if a link's target is not on the host. */
  resolve(containerPath: string): { path: string; isFolder: boolean; dangles: boolean } {
    let current = containerPath;
    for (let links = 0; links < MAX_LINKS; links++) {
      const link = isUnder(current, USR) ? this.firstLinkIn(current) : undefined;
      if (link) {
        const target = slashed(fs.readlinkSync(this.hostPathOf(link.path)));
        const absolute = /^(\/|[a-z]:)/i.test(target) ? this.pathOf(target) : path.posix.join(link.path, '..', target);
        current = tidy(path.posix.join(absolute, link.rest));
        continue;
      }
      const stats = fs.statSync(this.hostPathOf(current), { throwIfNoEntry: false });
      return {
        path: isUnder(current, INSTALL) ? current : containerPath,
        isFolder: stats?.isDirectory() ?? false,
        dangles: !stats && this.isLink(containerPath),
      };
    }
    return { path: containerPath, isFolder: false, dangles: true };
  }

  hostPathOf(containerPath: string): string {
    return isUnder(containerPath, INSTALL)
      ? path.join(this.usr, path.posix.relative(USR, containerPath))
      : containerPath;
  }

  /** Whether its last part is a link, wherever the parts before it lead. */
  private isLink(containerPath: string): boolean {
    const parent = path.posix.dirname(containerPath);
    if (!isUnder(parent, USR)) return false;
    const host = path.join(this.hostPathOf(this.resolve(parent).path), path.posix.basename(containerPath));
    return statOf(host)?.isSymbolicLink() ?? false;
  }

  private firstLinkIn(containerPath: string): { path: string; rest: string } | undefined {
    const names = containerPath.slice(USR.length).split('/').filter(Boolean);
    for (const depth of names.keys()) {
      const prefix = [USR, ...names.slice(0, depth + 1)].join('/');
      if (statOf(this.hostPathOf(prefix))?.isSymbolicLink())
        return { path: prefix, rest: names.slice(depth + 1).join('/') };
    }
    return undefined;
  }
}
