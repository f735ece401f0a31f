import * as fs from 'node:fs';

/** Damages a file as a failing disk does: its size and its date stay. */
export function flipByte(file: string): void {
  const [{ atime, mtime }, bytes] = [fs.statSync(file), fs.readFileSync(file)];
  bytes[bytes.length >> 1] ^= 0xff;
  fs.writeFileSync(file, bytes);
  fs.utimesSync(file, atime, mtime);
}
