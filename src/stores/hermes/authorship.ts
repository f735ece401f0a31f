import { t } from '@vscode/l10n';
import * as z from 'zod';
import type { Entry } from '../../core/transcript/model';
import { parseJson } from '../../system/files';

// Hermes stores much of its own text in the user's role, often in one row with what the user typed. It tells them
// apart by fixed wording, and so do we. Its part becomes an untrusted note, so that backfill skips the replies to it.

/** What a row says about itself. Older builds have neither mark. */
export interface Marks {
  displayKind: string | null;
  isSummary: boolean;
}

/** How the messages that Hermes writes begin. */
const OPENINGS = [
  /\[(System|SYSTEM|System note|Runtime note):/,
  /\[IMPORTANT: (The user has |The "|Background |\d+ background |Watch |MCP |You are running )/,
  /\[(CONTEXT (COMPACTION|SUMMARY)|PRIOR CONTEXT|STILL IN PROGRESS|ASYNC DELEGATION)/,
  /\[(Your active task list|Planning state preserved|Continuing toward |Note: model was just switched)/,
  /\[(\/learn\] The user wants|The user (attached|sent) an? |User attached (file|image|PDF): |If you need a closer look)/,
  /--- (Attached Context|Context Warnings) ---|<memory-context>|Cronjob Response:/,
  /Continue from the compressed conversation context above\./,
  /You've reached the maximum number of tool-calling iterations/,
  /You just executed tool calls but returned an empty response/,
  /Your previous turn indicated a tool call but none was included/,
];
const ANY_OPENING = `(?:${OPENINGS.map(({ source }) => source).join('|')})`;
const INJECTED = new RegExp(`^\\s*${ANY_OPENING}`);
const APPENDED = new RegExp(`\\n\\n${ANY_OPENING}`);
/** Lines that Hermes puts before the next prompt. One that ends in a colon introduces more of its own text. */
const PREFACE = /^(\[(System:|System note:|Note: model was just switched)[^\n]*[^:\n]\]\n\n)+/;
/** What Hermes says of attachments, before the prompt. A picture's description may hold anything, so the last end counts. */
const ATTACHMENTS =
  /^(\[The user (attached|sent) an image[^]*image_url: .*\]\n*)?(\[(User attached \w+:|The user sent (a document:|an audio|a video|a voice message:)).*\](\n+|$))*/;
const LEARN = /^(\[\/learn\] [^]*?\nTHE REQUEST:\n)([^]*)(\n\nThe request is open-ended[^]*)/;
/** Hermes' own request, for a `/learn` without one. */
const LEARN_DEFAULT = 'the workflow we just went through in this conversation';
const STEER = /^\[OUT-OF-BAND USER MESSAGE[^\]]*\]([^]*?)(?:\[\/OUT-OF-BAND USER MESSAGE\]|$)/;
/** Any other kind marks a row as Hermes' own. */
const TYPED_KINDS = [null, '', 'steer', 'skill_invocation'];

const SUMMARY = /^\[CONTEXT (COMPACTION|SUMMARY)/;
const SUMMARY_END = '--- END OF CONTEXT SUMMARY';
const SUMMARY_AFTER_MESSAGE = /^\[PRIOR CONTEXT[^\]]*\]([^]*?)\[END OF PRIOR CONTEXT[^\]]*\]([^]*)/;

const SKILL = /^\[(?:IMPORTANT|SYSTEM): The (user has invoked the )?"([^"\n]*)"([^\n]*)/;
const SKILL_INSTRUCTION = '\nThe user has provided the following instruction alongside the skill invocation:';
const SKILL_FOLDER = '\n[Skill directory: ';
const BUNDLE_INSTRUCTION = '\nUser instruction: ';
const BUNDLE_SKILLS = '\n\n[Loaded as part of the ';
/** What follows a skill's body: where its folder is, then perhaps its settings, a setup note and its files. */
const SKILL_FOOTER =
  /^[^]*?using the absolute path\.(\s*\[Skill config[^]*?\n\])?(\s*\[Skill setup note:.*)?(\s*\[This skill has supporting files[^]*?\nLoad any of these.*)?/;

export const isInjected = (text: string): boolean => INJECTED.test(text);

const note = (label: string, text: string): Entry[] =>
  text.trim() === '' ? [] : [{ kind: 'note', label, text: text.trim(), untrusted: true }];
const added = (text: string): Entry[] => note(t`Added by Hermes`, text);

/** The text of a row in the user's role. It gives one prompt at most. */
export const entriesOfUser = (text: string, marks: Marks): Entry[] =>
  aroundSummary(text, marks, (carried) =>
    // A summary is hidden, but the message that it carries is not.
    marks.displayKind === 'hidden' || TYPED_KINDS.includes(marks.displayKind) ? typedIn(carried) : added(carried),
  ) ?? (TYPED_KINDS.includes(marks.displayKind) ? typedIn(text, marks.displayKind) : added(text));

/** The text of a row in the agent's role, which a summary takes where the roles must alternate. */
export function entriesOfAgent(text: string, marks: Marks): Entry[] {
  const reply = (said: string): Entry[] => (said ? [{ kind: 'reply', text: said }] : []);
  return aroundSummary(text, marks, reply) ?? (marks.displayKind === 'hidden' ? added(text) : reply(text));
}

/** `undefined` if the row is no summary. A summary may share its row with a message, before or after it. */
function aroundSummary(text: string, { isSummary }: Marks, read: (carried: string) => Entry[]): Entry[] | undefined {
  const summary = (part: string): Entry[] => note(t`Summary of earlier turns`, part);
  const message = (part: string): Entry[] => (part.trim() === '' ? [] : read(part.trim()));
  const [, before, after = ''] = SUMMARY_AFTER_MESSAGE.exec(text.trimStart()) ?? [];
  if (before !== undefined) return [...message(before), ...summary(after)];
  if (!isSummary && !SUMMARY.test(text.trimStart())) return undefined;
  // The last mark counts, since a summary may quote an earlier one.
  const end = text.lastIndexOf(SUMMARY_END);
  return end < 0 ? summary(text) : [...summary(text.slice(0, end)), ...message(text.slice(end).replace(/.*/, ''))];
}

function typedIn(whole: string, displayKind: string | null = null): Entry[] {
  const notes = PREFACE.exec(whole)?.[0] ?? '';
  const preface = notes + (ATTACHMENTS.exec(whole.slice(notes.length))?.[0] ?? '');
  const text = whole.slice(preface.length);
  if (preface && text.trim() === '') return added(preface);
  // A skill turn in wording that we do not know is all Hermes', unless it is just the command as typed.
  const isUnknown = displayKind === 'skill_invocation' && !text.startsWith('/');
  const wrapped = aroundSkill(text.trimStart()) ?? insideLearn(text.trimStart()) ?? insideSteer(text.trimStart());
  return [...added(preface), ...(wrapped ?? (isUnknown ? added(text) : prompt(text)))];
}

function insideLearn(text: string): Entry[] | undefined {
  const [, before, request = '', after = ''] = LEARN.exec(text) ?? [];
  if (before === undefined) return undefined;
  return request.startsWith(LEARN_DEFAULT)
    ? [...added(text), ...prompt('/learn')]
    : [...added(before + after), ...prompt(request.trim(), '/learn')];
}

const clarifiedSchema = z.object({ user_response: z.string(), choices_offered: z.array(z.unknown()).nullish() });
/** What Hermes answers for a user who did not. */
const NO_ANSWER = /^($|The user did not provide|\[(user did not respond|clarify prompt|oneshot mode))/;

/** What the user typed at a question from Hermes. A choice that they only picked is in the model's words. */
export function answerIn(toolName: string | null, output: string): Entry[] {
  const result = toolName === 'clarify' ? clarifiedSchema.safeParse(parseJson(output)).data : undefined;
  if (!result || NO_ANSWER.test(result.user_response) || result.choices_offered?.includes(result.user_response))
    return [];
  // The agent goes on from what it had read before it asked, so the answer makes no reply trustworthy.
  return [{ kind: 'prompt', label: t`answer`, text: result.user_response, isAutomatic: true }];
}

/** `undefined` unless the user sent it while the agent was working. */
function insideSteer(text: string): Entry[] | undefined {
  const [whole, typed = ''] = STEER.exec(text) ?? [];
  return whole === undefined ? undefined : [...prompt(typed.trim(), t`mid-turn`), ...added(text.slice(whole.length))];
}

/** The user's words end where Hermes has appended something, such as a file that they mentioned. */
function prompt(text: string, label?: string): Entry[] {
  if (isInjected(text)) return added(text);
  const end = APPENDED.exec(text)?.index ?? text.length;
  return [
    { kind: 'prompt', ...(label !== undefined && { label }), text: text.slice(0, end) },
    ...added(text.slice(end)),
  ];
}

/** `undefined` if it is no skill turn. A skill that was called without an instruction has its command as the prompt. */
function aroundSkill(text: string): Entry[] | undefined {
  const [opening, isCalled, name = '', rest = ''] = SKILL.exec(text) ?? [];
  if (opening === undefined || !rest.includes(' skill')) return undefined;
  const command = name.startsWith('/') ? name : `/${name}`;
  const span = !isCalled ? afterFooter(text) : rest.includes('skill bundle,') ? beforeSkills(text) : afterSkill(text);
  const [cut, start, end] = span ?? [text.length, text.length, text.length];
  const body = note(t`Skill ${command}`, text.slice(0, cut) + text.slice(end));
  const typed = text.slice(start, end).trim();
  if (typed !== '') return [...body, ...prompt(typed, isCalled && command)];
  return isCalled ? [...body, { kind: 'prompt', text: command }] : body;
}

/** Where the sentence that introduces the user's words begins, and where those begin and end. */
type Span = [cut: number, start: number, end: number];

/** A skill's body may quote the sentence, but the real one comes last, and after the footer. */
function afterSkill(text: string): Span | undefined {
  const at = text.lastIndexOf(SKILL_INSTRUCTION);
  return at > text.lastIndexOf(SKILL_FOLDER) ? [at, at + SKILL_INSTRUCTION.length, text.length] : undefined;
}

function beforeSkills(text: string): Span | undefined {
  const [at, end] = [text.indexOf(BUNDLE_INSTRUCTION), text.indexOf(BUNDLE_SKILLS)];
  return at >= 0 && at < end ? [at, at + BUNDLE_INSTRUCTION.length, end] : undefined;
}

/** A skill that a channel loads by itself has no sentence before the user's words. */
function afterFooter(text: string): Span | undefined {
  const at = text.lastIndexOf(SKILL_FOLDER);
  const footer = at < 0 ? undefined : SKILL_FOOTER.exec(text.slice(at))?.[0];
  return footer === undefined ? undefined : [at + footer.length, at + footer.length, text.length];
}
