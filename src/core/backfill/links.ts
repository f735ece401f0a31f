import { escapeBrackets } from '../text';
import { unlessItFails } from '../errors';
// How a quote in the diary names where it came from.

export const SCHEME = 'session-keeper:';

export const isFileSource = (source: string): boolean => source.startsWith('file:///');

/** Without the turn or line. */
export const addressOf = (source: string): string =>
  escapeBrackets(isFileSource(source) ? source : SCHEME + encodeURIComponent(source));

/** The reverse of `addressOf`. `undefined` for an address that is not ours. */
export function sourceAt(address: string): string | undefined {
  if (isFileSource(address)) return address.replaceAll('%28', '(').replaceAll('%29', ')');
  return address.startsWith(SCHEME) ? unlessItFails(() => decodeURIComponent(address.slice(SCHEME.length))) : undefined;
}

/** A quote's link. Group 1 is the label, 2 the address, and 3 the turn or line. */
export const QUOTE_LINK = /(?<!\\)\[([^[\]\n]+)\]\(((?:session-keeper:|file:\/\/\/)[^\s#()]+)#L?(\d+)\)/g;
