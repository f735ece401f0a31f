// A secret is masked whole: even its ends help an attacker. Every repeat is bounded or cannot backtrack, so the time
// is linear in the text.

export const MASK = '***';

const CREDENTIAL =
  'api[_ -]?key|access[_-]?key|private[_-]?key|secret[_-]?key|token|secret|pass(?:word|wd|phrase)|pwd|jwt|cookie|credentials?|signature|cvv|cvc|card[_-]?number';
const VALUE = String.raw`"(?:[^"\\\n]|\\.){0,8192}"|'[^'\n]{0,8192}'|[^\s&]+`;

const VENDORS = [
  String.raw`(?:sk|pk|rk)[-_](?:live|test)_\w{8,}`,
  String.raw`(?:sk[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|gsk_|AIza|pplx-|pypi-|xai-|whsec_)[\w-]{10,}`,
  String.raw`(?:npm|hf)_[A-Za-z\d]{10,}`,
  String.raw`ya29\.[\w.-]{10,}`,
  String.raw`(?:AKIA|ASIA)[A-Z\d]{12,}`,
  String.raw`eyJ[\w-]{5,2048}\.[\w-]{5,8192}\.[\w-]*`,
  String.raw`(?:bot)?\d{6,12}:[\w-]{20,}`,
  String.raw`https://(?:hooks\.slack\.com|(?:\w{1,10}\.)?discord(?:app)?\.com/api/webhooks)/\S+`,
];

/** The first group of each, where it has one, is what stays. */
const PATTERNS = [
  /()-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[^]*?(?:-----END [A-Z ]{0,50}-----|$)/g,
  new RegExp(String.raw`()(?<![A-Za-z\d])(?:${VENDORS.join('|')})`, 'g'),
  /(\b(?:proxy-)?authorization["']?\s{0,4}[:=]\s{0,4}["']?(?:(?:basic|bearer|bot|digest|token) )?)[^\s"']+/gi,
  /(\b(?:set-)?cookie: ?)[^\n"']+/gi,
  /(\bbearer\s{1,4})[\w.~+/=-]{18,}/gi,
  /(:\/\/[^\s/:@]{0,128}:)[^\s/]{1,256}(?=@)/g,
  new RegExp(String.raw`((?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|_PASS)["']?[ \t]{0,4}[:=][ \t]{0,4})(?:${VALUE})`, 'g'),
  new RegExp(String.raw`((?:${CREDENTIAL})\\?["']?[ \t]{0,4}(?::=|=>|[:=])[ \t]{0,4})(?:${VALUE})`, 'gi'),
  new RegExp(String.raw`(--[\w-]{0,30}(?:${CREDENTIAL}) +)(?!-)(?:${VALUE})`, 'gi'),
  /([?&](?:key|sig|auth|code|pass)=)[^\s&]+/gi,
  /(\bcurl\b[^\n]{0,200}? (?:-u|--user) ["']?[^\s:]{1,128}:)\S+/g,
  new RegExp(String.raw`(\bpass(?:word|phrase)(?: (?:for|of|to|on) [\w .-]{1,40}?)? (?:is|was):? +)(?:${VALUE})`, 'gi'),
  // In prose, a word after "token is" is a secret only if it looks like one.
  new RegExp(String.raw`((?:${CREDENTIAL}|\bkey)(?: is| was)?:? +)(?=[^\s\d]{0,64}\d)[^\s]{12,}`, 'gi'),
  // An AWS secret has no prefix, only its length. A git hash has the same, but one case.
  /()(?<![\w/+=])(?=[\w/+]{0,39}[a-z])(?=[\w/+]{0,39}[A-Z])(?=[\w/+]{0,39}\d)[A-Za-z\d/+]{40}(?![\w/+])/g,
];

export const maskSecrets = (text: string): string =>
  PATTERNS.reduce((masked, pattern) => masked.replace(pattern, `$1${MASK}`), text);
