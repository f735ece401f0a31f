import { GENERATED, secretsInCode } from './code-values';
import { IS_PARTICLES, IS_WORDS, KEY_WORDS, PASSWORD_WORDS } from './secret-labels';
import { unescaped } from './unescaping';

// A secret is masked whole: even its ends help an attacker. Every repeat is bounded or cannot backtrack, so the time
// is linear in the text. The patterns are our own: most of Secretlint's want a key's exact length, and miss one that was cut.

const MASK = '***';

const CREDENTIAL = `api[_ -]?key|(?:access|account|private|secret|signing|encryption|master|license|auth)[_-]?key|token|secret|pass(?:word|wd|phrase)|[_.]pass|pwd|jwt|cookie|credentials?|signature|cvv|cvc|card[_ -]?number|${PASSWORD_WORDS}`;
/** A credential's name before its value. Not "tokens", which is usually a count. */
const CREDENTIAL_NAME = String.raw`(?:${CREDENTIAL})(?:(?<!token)s|\d|[_-]?(?:base(?:64)?|b64|hex|value))?`;
/** `STORAGE_KEY` opens nothing, and `TOKEN_EXPIRY` is no token. */
const EVERYDAY_KEYS = '(?:STORAGE|CACHE|SORT|PRIMARY|FOREIGN|PARTITION)_';
const ABOUT_IT = '[A-Z_]{0,20}_(?:EXPIR|TTL|LIMIT|LENGTH|COUNT|FILE|PATH)';
const QUOTED = String.raw`"(?:[^"\\\n]|\\.){0,8192}"|\\"[^"\n]{0,8192}"|'[^'\n]{0,8192}'|\x60[^\x60\n]{1,8192}\x60|[“„«‘「『【][^“”«»’」』】\n]{1,256}[“”»’」』】]`;
/** An ampersand ends a value only if another URL or form parameter follows. Chinese and Japanese end it with no space. */
const VALUE = String.raw`${QUOTED}|\[[^[\]]{0,8192}\]\S*|(?:\\ ?|[^\s&\\，。；、]+|&(?![\w.-]{1,64}=)){1,9999}`;
/** From a name to its value, through the quotes, emphasis, type or line break, also of a diff, that may stand between them. */
const ASSIGNS = String.raw`[\\"'\x60*\]”»」】]{0,3}[ \t]{0,40}(?:: ?\w{1,20} =|:=|=>|!?={1,3}(?!=)|:(?![:?])|：)(?:\*\*(?= ))?[ \t]{0,40}(?:(?:[|>][+-]?)?\n[+-]?[ \t]{1,40})?`;
/** Long, and with a digit, unlike a word. */
const RANDOM = String.raw`(?=[^\s\d]{0,64}\d)(?!\d{1,9}[,;)}])[!-~]{12,}`;
/** Unlike a word in any language: quoted, or in ASCII with a digit or a symbol inside. */
const NO_WORD = String.raw`${QUOTED}|(?=[!-~]{0,64}(?:\d|[!#$%&*+@^_]\w))[!-~]{6,}`;
/** From a label in prose to its value: "Passwort für die Datenbank: …", "la clave es …", "пароль …". */
const LEADS_TO = String.raw`(?:[^\n.,;:=，。；]{0,40}?(?:${ASSIGNS}| (?:${IS_WORDS}) |(?:${IS_PARTICLES}) ?)| )`;

const VENDORS = [
  String.raw`(?:sk|pk|rk)[-_](?:live|test)_\w{8,}`,
  String.raw`(?:sk[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|gsk_|AIza|pplx-|nvapi-|pypi-|xai-|whsec_)[\w-]{10,}`,
  String.raw`(?:do[opr]_v1_|shp(?:at|ca|pa|ss)_|hv[sbr]\.|GOCSPX-|tvly-|lin_api_|dckr_pat_|figd_|glsa_|AGE-SECRET-KEY-)[\w-]{16,}`,
  String.raw`(?:npm|hf|r8|sbp|ntn)_[A-Za-z\d]{10,}`,
  String.raw`vc[piark]_[A-Za-z\d]{20,}|dapi[\da-f]{32}[\w-]*|(?:glc_|ops_ey)[A-Za-z\d+/=]{32,}`,
  String.raw`ya29\.[\w.-]{10,}`,
  String.raw`SG\.[\w-]{16,64}\.[\w-]{16,}`,
  String.raw`(?:AKIA|ASIA)[A-Z\d]{12,}`,
  String.raw`(?<!-)eyJ[\w-]{5,8192}\.[\w-]{5,}\.[\w-]*`,
  String.raw`(?:bot)?\d{6,12}:[\w-]{20,}`,
  String.raw`https://(?:hooks\.slack\.com|(?:\w{1,10}\.)?discord(?:app)?\.com/api/webhooks)/\S+`,
];

/** A pattern's first group, if it has one, is left unmasked. */
const PATTERNS = [
  /()-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[^]*?(?:-----END [A-Z ]{0,50}-----|$)/g,
  new RegExp(String.raw`()(?<![A-Za-z\d])(?:${VENDORS.join('|')})`, 'g'),
  /(\bauthorization: ?digest )[^\n]+/gi,
  /(\b(?:proxy-)?authorization["']? {0,4}[:=][ \t]{0,4}(?:\r?\n[+-]?[ \t]{1,40})?["'\x60]?(?:(?:basic|bearer|bot|digest|token|(?:api-?)?key|negotiate|ntlm|oauth) )?)[^\s"']+/gi,
  /(\b(?:set-)?cookie: ?)[^\n"']+/gi,
  /(\bbearer[\s+]{1,4})[\w.~+/=-]{18,}/gi,
  // A password may hold a slash, but digits before one are a port.
  /(:\/\/[^\s/:@]{0,128}:)(?!\d{1,5}\/)(?:(?!:\/\/)\S)+(?=@)/g,
  /(:\/\/)[\w-]{16,}(?=(?::[^\s/]*)?@)/g,
  new RegExp(
    String.raw`((?:(?<!${EVERYDAY_KEYS})KEY|(?:TOKEN|SECRET|PASSWORD)(?:(?!${ABOUT_IT})_[A-Z\d_]{1,30})?|PASSWD|_PASS)${ASSIGNS})(?:${VALUE})`,
    'g',
  ),
  // Even under an everyday name, as in `AZURE_STORAGE_KEY`.
  new RegExp(String.raw`((?:KEY|TOKEN|SECRET|PASSWORD)[A-Z\d_]{0,30}${ASSIGNS}\\?["']?)${GENERATED}`, 'g'),
  new RegExp(String.raw`(<(?:${CREDENTIAL})>|(?:${CREDENTIAL_NAME})(?::[:?]|={4,9}))${GENERATED}`, 'gi'),
  new RegExp(String.raw`(${CREDENTIAL_NAME}${ASSIGNS})(?:${VALUE})`, 'gi'),
  new RegExp(String.raw`(tokens${ASSIGNS})(?:\[\s{0,40}["'][^[\]]{0,8192}\]|${RANDOM})`, 'gi'),
  // Alone on the next line.
  new RegExp(String.raw`(${CREDENTIAL_NAME}[:=] {0,4}\r?\n)\S{1,256}(?<!:)$`, 'gim'),
  /()(?<![\w-])[2-6]\d{3}([ -])(?:\d{4}\2\d{4}\2\d{4}|\d{6}\2\d{5})(?![\w-])/g,
  new RegExp(String.raw`(--[\w-]{0,30}(?:${CREDENTIAL}) +)(?!-)(?:${VALUE})`, 'gi'),
  new RegExp(String.raw`(<(?:${CREDENTIAL})>)[^<\n]{1,8192}(?=\s{0,40}</)`, 'gi'),
  /([?&](?:key|sig|auth|code|pass)=)[^\s&]+/gi,
  /(\bcurl\b[^\n]{0,200}? (?:-u|--user) ["']?[^\s:]{1,128}:)\S+/g,
  new RegExp(
    String.raw`(\b(?:(?:mysql\w{0,8}|mariadb)\b[^\n]{0,200}? -p|(?:sshpass|docker login)\b[^\n]{0,200}? -p ?|redis-cli\b[^\n]{0,200}? -a ))(?:${VALUE})`,
    'g',
  ),
  /(\b(?:identified by|password) )'[^'\n]{1,256}'/gi,
  new RegExp(String.raw`(\bpass(?:word|phrase)(?: (?:for|of|to|on) [\w .-]{1,40}?)? (?:is|was):? +)(?:${VALUE})`, 'gi'),
  // In prose or a table, a word after "token is" is a secret only if it looks like one.
  new RegExp(String.raw`((?:${CREDENTIAL}|\bkey)(?: is| was| to| {1,40}\||\s{1,40}value)?:? +)${RANDOM}`, 'gi'),
  new RegExp(String.raw`(\b(?:auth|pass)${ASSIGNS})${RANDOM}`, 'gi'),
  new RegExp(`((?:${PASSWORD_WORDS})${LEADS_TO})(?:${NO_WORD})`, 'gi'),
  new RegExp(String.raw`((?:${KEY_WORDS})${LEADS_TO})(?=[!-~]{0,64}\d)[!-~]{7,}`, 'gi'),
  // Amid Chinese, Japanese, Korean or Thai, even plain letters stand out.
  new RegExp(
    String.raw`((?:${PASSWORD_WORDS})(?: ?(?:${IS_PARTICLES})[: ]{0,2}|(?<=[\u3040-\ud7ff])(?=[a-z]{0,64}\d)))[!-~]{4,}`,
    'gi',
  ),
  // An AWS secret has no prefix, only 40 characters. Mixed case tells it from a git hash, and a row of
  // capitalised words is a path.
  /()(?<![\w/+=])(?=[\w/+]{0,39}[a-z])(?=[\w/+]{0,39}[A-Z])(?=[\w/+]{0,39}\d)(?![\w/+]{0,28}(?:[A-Z][a-z]{3,}){4})[A-Za-z\d/+]{40}(?![\w/+])/g,
];

/** How far from its end a value is searched again. Searching all of it would not be linear. */
const OVERLAP = 300;
/** An address inside an address is escaped twice. */
const ESCAPE_LAYERS = 2;

/** All patterns see the original, and may overlap: in `secret: password: x`, one value is the name of the next. */
function secretSpans(text: string, layers = ESCAPE_LAYERS): [start: number, end: number][] {
  const spans: [number, number][] = [];
  for (const pattern of PATTERNS) {
    for (let match; (match = pattern.exec(text));) {
      const [start, end] = [match.index + (match[1]?.length ?? 0), pattern.lastIndex];
      spans.push(
        ...((start > match.index ? secretsInCode(text, start) : undefined) ?? [[start, end] as [number, number]]),
      );
      if (start > match.index) pattern.lastIndex = Math.max(start, end - OVERLAP);
    }
  }
  const plain = layers > 0 ? unescaped(text) : undefined;
  for (const [start, end] of plain ? secretSpans(plain.text, layers - 1) : [])
    spans.push([plain?.origins[start] ?? 0, plain?.origins[end] ?? text.length]);
  return spans.sort(([a], [b]) => a - b);
}

export function maskSecrets(text: string): string {
  let [masked, done] = ['', 0];
  for (const [start, end] of secretSpans(text)) {
    if (start >= done) masked += text.slice(done, start) + MASK;
    done = Math.max(done, end);
  }
  return masked + text.slice(done);
}
