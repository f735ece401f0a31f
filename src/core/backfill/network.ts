import { KIB } from '../sizes';
import type { Entry } from '../transcript/model';

// A wrong yes costs one turn's replies, and a wrong no can make a stranger's text a rule. So this errs towards yes,
// and looks for words instead of parsing a shell's syntax.

/** A longer command is a script, which could do anything. */
const MAX_COMMAND_LENGTH = 8 * KIB;

/** Another agent counts, since what it read is not in this session. */
const NETWORK_TOOL =
  /(^|[\W_])(web|fetch|browser?|mcp|https?|url|crawl|scrape|download|curl|(sub)?agent|delegate)($|[\W_])|web(search|fetch)/i;
/** These store their arguments and run nothing, so an address in them is only text. */
const WRITING_TOOL = /^(apply_patch|patch|(write|edit|create)(_file)?|unified_file|task_tracker|todo)$/i;

/** Names that are no ordinary words, and so count wherever they stand. */
const PROGRAMS =
  'curl|curlie|wget2?|aria2c|httpie|lynx|w3m|elinks|yt-dlp|ssh|sshpass|scp|sftp|lftp|rclone|ncat|netcat|socat|telnet|websocat|grpcurl|whois|nslookup|s_client|glab|gcloud|gsutil|kubectl|iwr|irm|invoke-(?:webrequest|restmethod)|start-bitstransfer';
/** Names that count only where a command starts. */
const SHORT_PROGRAMS = 'https?|xhs?|links|fetch|nc|ftp|dig|gh|aws|az';
const COMMAND_START = String.raw`(?:^|[;|&({\x60"']|: |/bin/|\b(?:sudo|xargs|exec|env|time|then|do|timeout \w{1,9}) | -\w{0,3}c |\w=\S{0,80} ) {0,9}`;
/** Programs that do use the network, but only for some of their jobs. */
const SUBCOMMANDS = {
  'git|hg|svn': 'clone|fetch|pull|ls-remote|submodule|remote (?:update|show)',
  gh: 'api|issue|pr|repo|release|run|gist|search',
  'docker|podman': 'pull|search',
  'npm|pnpm|yarn|bun|pip3?|uv|cargo|go|gem|brew|apt|apt-get': 'install|i|ci|add|get|update|download|view|info|search',
};
const OPTIONS = String.raw`(?: +-\S{1,200}(?: +[^\s-]\S{0,200})?){0,4}`;

const named = (names: string): string => String.raw`(?<![\w.-])(?:${names})(?:\.exe)?(?![\w./-])`;

const NETWORK_CALL = new RegExp(
  [
    String.raw`\w(?<!\bfile)://`,
    String.raw`^action: web\b`,
    named(PROGRAMS),
    String.raw`(?=(?:${SHORT_PROGRAMS})(?:\.exe)?\s)(?<=${COMMAND_START})`,
    ...Object.entries(SUBCOMMANDS).map(([names, jobs]) => `${named(names)}${OPTIONS} +${named(jobs)}`),
    String.raw`${named('rsync')}[^\n]{0,200}\w:`,
    // A script's address may be in a variable.
    String.raw`\b(?:urlopen|urllib|httpx|aiohttp|webclient|net::http|lwp::)|\b(?:fetch|(?:requests|axios|https?)\.(?:get|post|request))\(|/dev/(?:tcp|udp)/`,
  ].join('|'),
  'im',
);

/** Nested arguments are shown as JSON. This turns `["git","pull"]` and `"cd a\ncurl"` back into words and lines. */
const asTyped = (text: string): string =>
  text
    .replace(/\\{0,8}", ?\\{0,8}"|\\\n|\t/g, ' ')
    .replace(/\\{1,8}(?<!\b[A-Z]:\\\S{0,80})[nrt]/g, '\n')
    .replace(/\\{1,8}\//g, '/');

const isNetworkTool = (name: string): boolean => NETWORK_TOOL.test(name.replace(/([a-z])([A-Z])/g, '$1_$2'));

/** Whether this is a call whose result someone else may have written. */
export function isFromNetwork(entry: Entry): boolean {
  const { kind, label = '', text, untrusted } = entry;
  if (kind !== 'tool') return false;
  if (untrusted === true || isNetworkTool(label)) return true;
  if (WRITING_TOOL.test(label)) return false;
  return text.length > MAX_COMMAND_LENGTH || NETWORK_CALL.test(asTyped(text));
}
