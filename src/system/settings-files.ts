import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs';
import { MIB } from '../core/sizes';
import { decodeText, notUtf8, readBytes, realPathOf, statOf, unlessMissing } from './files';
import { writeAtomically } from './writing';

// Settings files of the user's own, which may well be links into a dotfiles folder.

const MAX_BYTES = 4 * MIB;
const BOM = Buffer.from('\ufeff');

/** `undefined` if there is no such file. A link that leads nowhere is an error. */
export function readSettingsText(file: string): string | undefined {
  const bytes = unlessMissing(() => readBytes(realPathOf(file), MAX_BYTES));
  return bytes && decodeText(bytes);
}

/** Replaces the file atomically, keeping its mode, its owner and its byte order mark. A missing one starts empty. */
export function editSettingsText(file: string, edit: (text: string) => string): void {
  const real = realPathOf(file);
  const stats = statOf(real);
  const bytes = stats ? readBytes(real, MAX_BYTES) : Buffer.alloc(0);
  // A rename would replace even a file that its owner has made read-only.
  if (stats) fs.accessSync(real, fs.constants.W_OK);
  if (!isUtf8(bytes)) throw notUtf8(real);
  const mark = bytes.subarray(0, BOM.length).equals(BOM) ? '\ufeff' : '';
  writeAtomically(real, mark + edit(decodeText(bytes)), stats);
}
