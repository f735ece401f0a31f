import { escapeBrackets } from '../text';
// How a quote in the diary names where it came from.

export const SCHEME = 'session-keeper:';

export const isFileSource = (source: string): boolean => source.startsWith('file:///');

/** Without the turn or line. */
export const addressOf = (source: string): string =>
  escapeBrackets(isFileSource(source) ? source : SCHEME + encodeURIComponent(source));

/** Group 1 is the label, 2 the session's id, encoded, and 3 the turn. */
export const TURN_LINK = /(?<!\\)\[([^[\]\n]+)\]\(session-keeper:([^\s#()]+)#(\d+)\)/g;
