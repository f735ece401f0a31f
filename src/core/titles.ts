import { oneLine } from './text';

/** More than a wide sidebar shows. Whoever draws a title cuts it to fit. */
export const TITLE_LENGTH = 200;
/** How many of a session's first prompts are tried for its title. */
export const OPENING_PROMPTS = 3;

const HELLO =
  /^(hi|hello|hey|hiya|howdy|yo|greetings|good (morning|afternoon|evening)|hola|hallo|bonjour|ciao|xin chào|你好|こんにちは)(?!\p{L})/iu;
const SMALL_TALK = /^(\P{L}|there|again|all|vt ?code|hermes|how are you( doing)?( today)?|are you there)*$/iu;
const OFFER_OF_HELP = /(how|what) (can|may) I (help|assist|do for)|what would you like/i;

/** "Hello there" and "Hi! How can I help?" say nothing about a session. "Hi, fix the cart" does. */
export function isGreeting(text: string): boolean {
  const line = oneLine(text.slice(0, 2 * TITLE_LENGTH));
  const rest = line.replace(HELLO, '');
  return rest !== line && (SMALL_TALK.test(rest) || OFFER_OF_HELP.test(rest));
}

/** The first of the texts that says something, as one line. */
export const firstTitle = (...texts: (string | null | undefined)[]): string | undefined =>
  texts
    .map((text) => oneLine(text?.slice(0, 20 * TITLE_LENGTH) ?? '', TITLE_LENGTH))
    .find((line) => line && !isGreeting(line));
