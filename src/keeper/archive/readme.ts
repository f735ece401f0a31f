export const README_FILE = 'README.txt';

/** It lies in each archive, so that its copies can be had back when this program is long gone. */
export const README = String.raw`Session Keeper's archive of one store, version 2
================================================

No file here ever changes. Each is compressed with brotli, and its name ends in the
SHA-256 of its content, or in the first 16 digits of that.

parts/<hash>               Bytes of sessions' files. Copies share them.
copies/<id>@<time>-<hash>  One session at one time, in milliseconds since 1970.

A copy begins with a line of JSON: its "label", the hashes of its "parts", and the number
of its "entries". A line follows for each entry: [path, mode, time, spans]. A folder has
null for spans. A file is its spans in order, each [number of the part, first byte, length].
The part whose hash is empty is the rest of the copy itself, after those lines.

To get a copy back with Node alone, save the lines below as restore.js, and run:

    node restore.js copies/<name> <a new folder>

// restore.js
const fs = require('fs'), path = require('path'), zlib = require('zlib'), crypto = require('crypto');
const [copy, out] = process.argv.slice(2);
const open = (file) => {
  const bytes = zlib.brotliDecompressSync(fs.readFileSync(file));
  const hash = crypto.createHash('sha256').update(bytes).digest('hex');
  if (!hash.startsWith(file.match(/[0-9a-f]+$/)[0])) throw new Error(file + ' is damaged');
  return bytes;
};
let rest = open(copy);
const line = () => {
  const text = rest.subarray(0, rest.indexOf(10) + 1);
  rest = rest.subarray(text.length);
  return JSON.parse(text);
};
const { parts, entries } = line();
const all = Array.from({ length: entries }, line);
fs.mkdirSync(out);
for (const [name, mode, time, spans] of all) {
  const file = path.join(out, name);
  fs.mkdirSync(spans ? path.dirname(file) : file, { recursive: true });
  if (!spans) continue;
  fs.writeFileSync(file, '');
  for (const [part, from, length] of spans) {
    const bytes = parts[part] ? open(path.join(copy, '../../parts', parts[part])) : rest;
    fs.appendFileSync(file, bytes.subarray(from, from + length));
  }
  fs.utimesSync(file, time / 1000, time / 1000);
  fs.chmodSync(file, mode);
}
`;
