import * as fs from 'node:fs';
import { statOf, type FileFacts } from './files';
import { openLinuxListing } from './listing-linux';

export interface Listed {
  name: string;
  isFolder: boolean;
  /** Of a file or a link, where the listing came by them. */
  facts?: FileFacts;
}

/** A faster way to the same answers. At any failure it gives `undefined`, and Node's own call then names the cause. */
export interface QuickListing {
  list(folder: string): Listed[] | undefined;
  factsOf(file: string): FileFacts | undefined;
}

let quick: QuickListing | null | undefined;

function quickListing(): QuickListing | null {
  if (quick === undefined) quick = process.platform === 'linux' ? openLinuxListing() : null;
  return quick;
}

export const listFolder = (folder: string): Listed[] =>
  quickListing()?.list(folder) ??
  fs.readdirSync(folder, { withFileTypes: true }).map((entry) => ({ name: entry.name, isFolder: entry.isDirectory() }));

/** As `statOf`, and faster where the file is there. */
export const factsOf = (file: string): FileFacts | undefined => quickListing()?.factsOf(file) ?? statOf(file);
