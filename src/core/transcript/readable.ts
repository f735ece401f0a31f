import { withoutEscapes, withoutTerminalCodes } from '../text';
import { withChangesByFile } from './changes';
import type { Entry, Passage } from './model';

/** A line of compact JSON, as tools give their results. Indented JSON is more likely a file, and stays as it is. */
const JSON_LINE = /^\[?\{ ?"[\w-]+" ?:.*/gm;
/** The repeat is lazy, since a greedy one overflows the stack on megabytes. */
const JSON_IN_STRING = /"\[?\{ ?\\".*?(?:(?<!\\)(?=")|$)/g;

const readable = (text: string): string =>
  withoutTerminalCodes(
    text.replace(JSON_LINE, (line) =>
      withoutEscapes(line.replace(JSON_IN_STRING, (inner) => inner.replace(/\\(["\\])/g, '$1'))),
    ),
  );

const readableEntry = (entry: Entry): Entry =>
  entry.kind === 'tool' && entry.output ? { ...entry, output: readable(entry.output) } : entry;

/** Gives tools' output as a person would see it, without colour codes and JSON's escapes, and changes file by file. */
export const readablePassage = (passage: Passage): Passage => ({
  ...passage,
  entries: withChangesByFile(passage.entries).map(readableEntry),
});
