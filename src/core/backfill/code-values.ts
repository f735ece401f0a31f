// In code, what follows `token =` mostly says where the secret comes from, and is none itself. In doubt it counts as a
// secret: `password: swordfish` may be a variable, or a line of YAML.

/** How much of its line is looked at, on either side of a value's beginning. */
const REACH = 300;

/** Letters, with no more digits than `sha256` or `b64encode` have. */
const NAME = String.raw`[A-Za-z_$][A-Za-z_]{0,60}(?:(?:2|8|16|32|64|256|512)[A-Za-z_]{0,30})?`;
const PATH = String.raw`[&*!]?${NAME}(?:(?:[?!]?\.|::|->)${NAME}){0,8}`;
const ENDS = String.raw`(?=[,;:)\]}>"'\x60.!?]{0,6}(?:\s|\\n|$)|[,;)}]+["'])`;

const KEYWORDS =
  'await|new|async|function|lambda|raise|return|throw|yield|if|null|nil|None|undefined|[Tt]rue|[Ff]alse|[Ss]tring|&?str|bytes|int|number|bool|boolean|any|unknown|Bearer';
/** A variable of a shell or a template, or a gap for the reader to fill. A default after `:-` may be a secret. */
const REFERENCE = String.raw`\$\{\{?[^}\n:"']{1,80}(?::\?[^}\n]{0,80}|:-)?\}\}?|\$[A-Z][A-Z_]{2,60}|%[A-Z_]{3,60}%|\{\{? ?${PATH} ?\}\}?|<[A-Za-z_ -]{1,40}>|\.\.\.|…|\*{2,}|\{\}?|-\}`;

const NO_VALUE = new RegExp(
  String.raw`^(?:(\\?["'\x60])(?:Bearer )?(?:${REFERENCE})?\1|(?:(?:\x60|f["'])?Bearer )?(?:${REFERENCE})(?:${ENDS}|(?=\x60))|\x60?(?:${KEYWORDS})(?:\[\])?${ENDS})`,
);
/** A call, a look-up or a type whose bracket closes, or goes on in the next line. */
const CALL = new RegExp(
  String.raw`^(?:${PATH}(?:\((?!\d{4})(?:.*\)(?![\w@#%^!])|.*[,{[]$|$)|\[.*\](?![\w@#%^!])|<${NAME}>)|\$\([a-z]+ |\(.*\) ?=>|\((?:await |process\.))`,
);
const OWNED =
  /^(?:self|this|process|import|os|env|req|res|request|response|config|settings|options|args|params|props|data|body|user)\??\.[A-Za-z_]/;
const VARIABLE = new RegExp(`^${PATH}${ENDS}`);
const NAMES_A_CREDENTIAL = /(?:key|token|secret|password|credential|cookie|signature)s?$/i;
const AFTER_PASSWORD = /pass\w{0,6}\W{1,6}$/i;
const DECLARED = /(?:\b(?:const|let|var|val) (?:mut )?|\b(?:self|this)\.)[\w$]+(?:: ?\w+)? ={1,3} $/;

function isVariable(before: string, value: string): boolean {
  const name = VARIABLE.exec(value)?.[0];
  if (name === undefined) return false;
  if (DECLARED.test(before) || OWNED.test(name)) return true;
  if (!NAMES_A_CREDENTIAL.test(name)) return false;
  // People do choose passwords such as `my_secret`.
  if (AFTER_PASSWORD.test(before) && !/\.|^(?:(?:new|old|hashed|plain)_?)?password$/i.test(name)) return false;
  // `TOKEN=my_token` and `Token=my_token;` are settings.
  const after = value.slice(name.length);
  return /^(?:[,)}]| \})/.test(after) || / ={1,3} $/.test(before) || (before.endsWith(' ') && after.startsWith(';'));
}

/** A string in an expression, as in `hash("hunter2")`, that is neither a word nor the name of a variable. */
const LITERAL = /(?<=(["']))(?![A-Z][A-Z\d]*_[A-Z\d_]+\\?\1|utf-?8)(?=[^\s"']*\d)[^\s"'\\]{6,}(?=\\?\1)/g;
/** Letters and digits in turn, as no name in code has them. */
export const GENERATED = String.raw`(?=(?:[\w+/-]{0,30}?\d[A-Za-z]){2})[\w+/=-]{12,}`;
const GENERATED_RUNS = new RegExp(GENERATED, 'g');
/** In `DB_PASSWORD=…`, `user:…` and a cookie, brackets and dots are part of the value. */
const IS_SETTING = /(?:[A-Z\d]=|\w:|[Cc]ookie: )$/;
/** A password can be any word, as in `SecretStr("swordfish")`, unless that names where to find it. */
const FIRST_ARGUMENT = /(?<=\(\\?(["']))(?![^"']*(?:pass|pwd))[^\s"'\\]{4,}(?=\\?\1)/gi;
/** The last resort in `process.env.SECRET || "swordfish"` and `getenv("SECRET", "swordfish")`. */
const FALLBACK = /(?<=(?:\|\||\?\?| or|\(["']\w{1,60}["'],) ?\\?(["']))[^"'\\]+(?=\\?\1)/g;

/**
 * `undefined` if what begins at `start` may be a secret. If it is code, the spans of the strings in it that may be one.
 */
export function secretsInCode(text: string, start: number): [start: number, end: number][] | undefined {
  const before = text.slice(Math.max(0, start - REACH), start);
  const [value = ''] = text.slice(start, start + REACH).split(/\r?\n/, 1);
  const isInAddress = /\w:$/.test(before);
  const mayBeExpression = !IS_SETTING.test(before) || value.startsWith('$(');
  const isCode =
    NO_VALUE.test(isInAddress ? value.replace('@', ' ') : value) ||
    (mayBeExpression && (CALL.test(value) || isVariable(before, value)));
  if (!isCode) return undefined;
  const [statement = ''] = value.split(/;|\\n|, ?["']?\w+["']?[:=]/, 1);
  return [LITERAL, FALLBACK, GENERATED_RUNS, ...(AFTER_PASSWORD.test(before) ? [FIRST_ARGUMENT] : [])].flatMap(
    (pattern) =>
      Array.from(statement.matchAll(pattern), ({ index, 0: { length } }): [number, number] => [
        start + index,
        start + index + length,
      ]),
  );
}
