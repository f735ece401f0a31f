import { oneLine } from '../../core/text';

const ZERO_WIDTH_SPACE = '\u200b';

/** Quick picks and the status bar draw `$(name)` as an icon. */
export const withoutIcons = (text: string): string => oneLine(text).replaceAll('$(', `$${ZERO_WIDTH_SPACE}(`);

/** Notifications turn `[label](command:…)` into a link that runs a command. */
export const withoutLinks = (text: string): string => oneLine(text).replaceAll('](', `]${ZERO_WIDTH_SPACE}(`);

export const facts = (...parts: (string | false | null | undefined)[]): string => parts.filter(Boolean).join(' · ');
