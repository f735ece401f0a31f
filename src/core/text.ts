// Control characters, line breaks and the marks that reorder text on screen.
const UNPRINTABLE = /[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu;

/** Stored text as one harmless line, cut between characters. */
export function oneLine(text: string, maxLength = Infinity): string {
  const line = text.replace(UNPRINTABLE, ' ').trim();
  if (line.length <= maxLength) return line;
  return `${line.slice(0, maxLength - 1).replace(/[\ud800-\udbff]$| +$/, '')}…`;
}
