import { unlessItFails } from '../errors';

/** One character, in another spelling than the patterns for secrets know. */
const DISGUISED = new RegExp(
  [
    // Percent escapes, as UTF-8 of one to three bytes.
    String.raw`%[0-7][\da-f]|%[cd][\da-f]%[89ab][\da-f]|%e[\da-f](?:%[89ab][\da-f]){2}`,
    String.raw`\\u[\da-f]{4}`,
    // Wide and fixed spaces, and full-width forms but for the marks that end a clause.
    String.raw`[\u00a0\u202f\u3000\ufe55\uff02-\uff0b\uff0d-\uff1a\uff1c-\uff1e\uff20-\uff5e]`,
  ].join('|'),
  'gi',
);

function plainCharacter(spelling: string): string {
  if (spelling.startsWith('\\')) return String.fromCharCode(parseInt(spelling.slice(2), 16));
  if (!spelling.startsWith('%')) return spelling.normalize('NFKC');
  return unlessItFails(() => decodeURIComponent(spelling)) ?? '\ufffd';
}

/** The text with one layer of escapes undone, and where each of its characters, and its end, lay in the original. */
export function unescaped(original: string): { text: string; origins: number[] } | undefined {
  const origins: number[] = [];
  let done = 0;
  const text = original.replace(DISGUISED, (spelling, at: number) => {
    while (done <= at) origins.push(done++);
    done = at + spelling.length;
    return plainCharacter(spelling);
  });
  if (done === 0) return undefined;
  while (done <= original.length) origins.push(done++);
  return { text, origins };
}
