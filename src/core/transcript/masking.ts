import { maskSecrets } from '../backfill/secrets';
import { printable } from '../text';
import type { Entry, Header } from './model';

/** Colour codes go first, since one inside a secret would hide it from the patterns but not from the reader. */
export const masked = (text: string): string => maskSecrets(printable(text));

export const holdsSecret = (text: string | null | undefined): boolean => !!text && masked(text) !== printable(text);

/** A title is usually the first prompt, so it can hold a secret too. */
export const maskedHeader = (header: Header): Header => ({ ...header, title: masked(header.title) });

export const maskedEntry = ({ kind, label, text, output, goal, ...rest }: Entry): Entry => ({
  kind,
  label: label && masked(label),
  text: masked(text),
  output: output && masked(output),
  goal: goal && masked(goal),
  ...rest,
});
